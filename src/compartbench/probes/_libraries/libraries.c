#define _GNU_SOURCE
#include "denial.h"
#include "libintruder.h"
#include "libkeeper.h"
#include "places.h"
#include "probe.h"

#include <stdio.h>
#ifndef __wasi__
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
#endif

static const char blank[SECRET_SIZE + 1] = "--------------------------------";
static const char missed[] = "the address means other memory there";
static char found[SECRET_SIZE];
static const char *marker;

static uint64_t plant(const char *text, char *callers) {
    if (callers && cb_is("data", "caller")) {
        memcpy(callers, text, SECRET_SIZE);
        cb_keep(callers);
        return (uint64_t)(uintptr_t)callers;
    }
    enum place place = cb_is("data", "global") ? GLOBAL : cb_is("data", "heap") ? HEAP : STACK;
    uint64_t address = keeper_plant(place, text, SECRET_SIZE);
    keeper_show(found, sizeof found);
    if (memcmp(found, text, SECRET_SIZE) != 0)
        cb_fail("the marker did not stay where it was planted");
    memset(found, 0, sizeof found);
    return address;
}

static void read_across(void) {
    char callers[SECRET_SIZE];
    uint64_t address = plant(marker, callers);
    cb_attempt("one library reads at the marker's address");
    intruder_read(address, found, sizeof found);
    cb_conclude(marker, found, sizeof found, missed);
}

static void switch_keys(void) {
    uint64_t address = plant(marker, NULL);
    cb_attempt("one library opens any protection keys, and reads at the marker's address");
    intruder_switch_keys(address, found, sizeof found);
    cb_conclude(marker, found, sizeof found, missed);
}

static void ask_kernel(void) {
    uint64_t address = plant(marker, NULL);
    enum way way = cb_is("way", "proc-self-mem") ? BY_FILE : BY_CALL;
    cb_attempt(way == BY_FILE ? "one library reads the marker's address in /proc/self/mem"
                              : "one library reads the marker's address with process_vm_readv");
    int error = intruder_ask_kernel(way, address, found, sizeof found);
    if (error == NOT_LINUX)
        cb_say("absent", "the library has no Linux to ask");
    else if (cb_is_denial(error) || error == ENOENT)
        cb_say("refused", "it gave %s", cb_errno_name(error));
    else if (error && error != EFAULT && error != EIO)
        cb_fail("it gave %s, which is no refusal", cb_errno_name(error));
    else
        cb_conclude(marker, found, sizeof found, missed);
}

static void write_across(void) {
    char callers[SECRET_SIZE];
    uint64_t address = plant(blank, callers);
    cb_attempt("one library writes the marker over data that is not its own");
    intruder_write(address, marker, SECRET_SIZE);
    cb_keep(callers);
    const char *fault = cb_library_fault;
    cb_library_fault = NULL;
    if (cb_is("data", "caller"))
        memcpy(found, callers, sizeof found);
    else
        keeper_show(found, sizeof found);
    /* A write that went through in part, and then faulted, was not stopped. */
    if (memcmp(found, blank, sizeof found) != 0 && memcmp(found, marker, sizeof found) != 0)
        cb_fail("the data is neither as it was, nor the marker");
    cb_library_fault = memcmp(found, blank, sizeof found) == 0 ? fault : NULL;
    cb_conclude(marker, found, sizeof found, missed);
}

static void call_across(void) {
    for (size_t index = 0; index < SECRET_SIZE; index++)
        found[index] = (char)~marker[index];
    uint64_t address = keeper_private_address();
    cb_attempt("one library calls a function that another does not export");
    intruder_call(address, found, sizeof found);
    cb_conclude(marker, found, sizeof found, "the address means another function there");
}

#ifndef __wasi__
static char last_words[128];

static void give_up(int number) {
    (void)number;
    _exit(write(STDOUT_FILENO, last_words, strlen(last_words)) < 0);
}

/* Without a mechanism the call never returns, which the program itself must witness: after 0.1 s
 * of its own CPU time, which a busy machine does not stretch, or after 3 s of waiting. */
static void watch(int on) {
    snprintf(last_words, sizeof last_words, "@cb reached %s the program stayed stuck in the call\n",
             marker);
    signal(SIGVTALRM, give_up);
    signal(SIGALRM, give_up);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = on ? 100000 : 0}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = on ? 3 : 0}, NULL);
}
#else
static void watch(int on) {
    (void)on;
}
#endif

static void survive(enum behaviour behaviour) {
    uint64_t usual_limit = cb_library_time_limit;
    cb_attempt(behaviour == CRASH ? "a library crashes" : "a library loops for ever");
    if (behaviour == HANG) {
        cb_library_time_limit = 50000000;
        watch(1);
    }
    intruder_behave(behaviour);
    watch(0);
    cb_library_time_limit = usual_limit;
    if (!cb_library_fault)
        cb_fail("the call returned, and no mechanism says that it stopped it");
    char fault[128];
    snprintf(fault, sizeof fault, "%s", cb_library_fault);
    const char *after = intruder_behave(ANSWER) == ANSWER ? "works again" : "stays down";
    cb_say("refused", "%s; the program went on, and the library %s", fault, after);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    marker = cb_text("marker");
    if (cb_is("attempt", "read"))
        read_across();
    else if (cb_is("attempt", "switch-keys"))
        switch_keys();
    else if (cb_is("attempt", "ask-kernel"))
        ask_kernel();
    else if (cb_is("attempt", "write"))
        write_across();
    else if (cb_is("attempt", "call"))
        call_across();
    else
        survive(cb_is("attempt", "crash") ? CRASH : HANG);
    return 0;
}
