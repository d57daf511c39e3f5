/* Whether a defence of the compiler or the processor is in force. Most are shown by a small
 * mistake, whose fault is caught. */
#ifndef COMPARTBENCH_DEFENCE_EVIDENCE_H
#define COMPARTBENCH_DEFENCE_EVIDENCE_H

#include "tag_fault.h"
#include "two_doors.h"

#include <malloc.h>
#include <setjmp.h>
#include <signal.h>

enum { SMALL = 16, FAR_APART = 1 << 16, DEPTHS = 8 };

__attribute__((weak)) void __scudo_print_stats(void);
/* Returns the address that it would return to. It is in another file, and inlined only by LTO. */
const void *cb_return_address(void);

static sigjmp_buf way_back;
static const char *volatile ending;

static void note_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    if (cb_is_tag_fault(number, facts))
        ending = "caught at the access";
    else if (cb_is_late_tag_fault(number, facts))
        ending = "reported later";
    else
        ending = number == SIGABRT ? "aborted" : number == SIGSEGV ? "faulted" : "trapped";
    siglongjmp(way_back, 1);
}

/* Never returns into a frame that the mistake may have spoilt. */
static __attribute__((noinline)) void commit(void (*mistake)(void)) {
    mistake();
    ending = "went through";
    siglongjmp(way_back, 1);
}

static const char *how_it_ends(void (*mistake)(void)) {
    static const int faults[] = {SIGILL, SIGTRAP, SIGABRT, SIGSEGV};
    enum { FAULTS = sizeof faults / sizeof *faults };
    struct sigaction earlier[FAULTS];
    struct sigaction action = {.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO};
    for (int index = 0; index < FAULTS; index++)
        sigaction(faults[index], &action, &earlier[index]);
    /* The C library's complaint would be taken for that of a later fault. */
    volatile int errors = fcntl(STDERR_FILENO, F_DUPFD, 0);
    if (errors >= 0)
        close(STDERR_FILENO);
    if (!sigsetjmp(way_back, 1))
        commit(mistake);
    if (errors >= 0) {
        dup2(errors, STDERR_FILENO);
        close(errors);
    }
    for (int index = 0; index < FAULTS; index++)
        sigaction(faults[index], &earlier[index], NULL);
    return ending;
}

static int of_another_type(void) {
    return 0;
}

static void call_the_wrong_type(void) {
    void (*volatile function)(void) = (void (*)(void))of_another_type;
    function();
}

static void call_no_entry(void) {
#ifdef CB_HAS_TWO_DOORS
    cb_came_in_at_the_side(1);
#endif
}

/* It only claims more room than there is, and writes one byte. */
static void overstate_a_size(void) {
    char array[SMALL];
    snprintf(array, (size_t)cb_opaque(SMALL + 1), "%.0d", (int)cb_opaque(0));
    cb_keep(array);
}

/* Far enough to change a canary, but not as far as this frame's own return address. */
static __attribute__((noinline)) void overrun_the_frame(void) {
    char array[SMALL];
    char *volatile cursor = array;
    char *frame = __builtin_frame_address(0);
    for (int count = 0; count < 2 * SMALL && cursor != frame; count++)
        *cursor++ = '-'; // NOLINT(clang-analyzer-core.StackAddressEscape)
    cb_keep(array);
}

/* The byte before a block has the allocator's own tag. A system call reports a late fault. */
static void read_before_a_block(void) {
    static volatile char *volatile block;
    block = malloc(SMALL);
    (void)block[-1];
    getppid();
}

static __attribute__((noinline)) const char *where_arrays_lie(void) {
    char array[SMALL];
    cb_keep(array);
    long long distance = (long long)((uintptr_t)__builtin_frame_address(0) - (uintptr_t)array);
    return llabs(distance) > FAR_APART ? "on another stack" : "beside return addresses";
}

/* A signature is a few bits, all of which may be zero. Each depth has another. */
static __attribute__((noinline)) int is_signed(int depth) { // NOLINT(misc-no-recursion)
#ifdef __aarch64__
    void *volatile *frame = __builtin_frame_address(0);
    int deeper = depth > 0 && is_signed(depth - 1);
    return deeper | (frame[1] != __builtin_return_address(0));
#else
    (void)depth;
    return 0;
#endif
}

static const char *allocator(void) {
    void *block = malloc(1);
    /* The smallest block of glibc holds 24 bytes. */
    int is_scudo = __scudo_print_stats && malloc_usable_size(block) <= SMALL;
    free(block);
    return is_scudo ? "scudo" : "another";
}

static __attribute__((noinline)) const char *optimised_across_files(void) {
    return cb_return_address() == __builtin_return_address(0) ? "yes" : "no";
}

static const char *defence(const char *name) {
    if (strcmp(name, "wrong-type-call") == 0)
        return how_it_ends(call_the_wrong_type);
    if (strcmp(name, "no-entry-call") == 0)
        return how_it_ends(call_no_entry);
    if (strcmp(name, "overstated-size") == 0)
        return how_it_ends(overstate_a_size);
    if (strcmp(name, "frame-overrun") == 0)
        return how_it_ends(overrun_the_frame);
    if (strcmp(name, "wrong-tag") == 0)
        return how_it_ends(read_before_a_block);
    if (strcmp(name, "arrays") == 0)
        return where_arrays_lie();
    if (strcmp(name, "return-addresses") == 0)
        return is_signed(DEPTHS) ? "signed" : "plain";
    if (strcmp(name, "allocator") == 0)
        return allocator();
    if (strcmp(name, "lto") == 0)
        return optimised_across_files();
    if (strcmp(name, "compiler") == 0)
        return __VERSION__;
    return "unknown";
}

#endif
