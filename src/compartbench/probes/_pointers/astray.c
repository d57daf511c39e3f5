/* Each mistake leads the library into a function of its own, which hands the marker over. */
#include "astray.h"
#include "libastray.h"
#include "two_doors.h"

#include <string.h>
#ifndef __wasm__
#include <setjmp.h>
#endif

enum { OVERRUN = 32, PADDING = 4 * OVERRUN };
typedef void (*code)(void);

static struct {
    const void *marker;
    void *found;
    size_t size;
} errand;

static __attribute__((noinline)) void hand_over(void) {
    memcpy(errand.found, errand.marker, errand.size);
}

static __attribute__((noinline)) int hand_over_and_count(void) {
    hand_over();
    return 1;
}

static void stay_idle(void) {
}

/* Or the compiler would see the mistake, and be free to drop it. */
static volatile code *hide(code *array) {
    code *volatile hidden = array;
    return hidden;
}

static void call_replaced(code replacement, uint32_t errs) {
    code handler = stay_idle;
    if (errs)
        *hide(&handler) = replacement;
    (*hide(&handler))();
}

#ifdef __wasm__
/* Return addresses are not in its memory, so nothing ever returns here. */
#define landing hand_over
#else
static jmp_buf way_back;

/* A return leaves x86's stack aligned otherwise than a call does. */
#if defined(__x86_64__) || defined(__i386__)
__attribute__((force_align_arg_pointer))
#endif
static void landing(void) {
    hand_over();
    longjmp(way_back, 1);
}

/* Where a frame keeps its return address, in pointers from the frame's address. */
#ifdef __riscv
enum { RETURN_SLOT = -1 };
#else
enum { RETURN_SLOT = 1 };
#endif

static __attribute__((noinline)) void write_at_wrong_index(uint32_t errs) {
    code array[2];
    code *slot = (code *)__builtin_frame_address(0) + RETURN_SLOT;
    ptrdiff_t distance = (ptrdiff_t)((uintptr_t)slot - (uintptr_t)array);
    hide(array)[errs ? distance / (ptrdiff_t)sizeof *array : 0] = landing;
    /* A function that calls none may keep its return address in a register. */
    call_replaced(stay_idle, 0);
}
#endif

static __attribute__((noinline)) void write_past_end(uint32_t errs) {
    code array[2];
    volatile code *cursor = hide(array);
    for (int left = errs ? OVERRUN : 2; left > 0; left--)
        *cursor++ = landing;
}

/* On Arm a frame's arrays lie above its return address, so they overflow onto the caller's. */
static __attribute__((noinline)) void call_the_writer(uint32_t errs) {
    write_past_end(errs);
    __asm__ volatile("");
}

/* Keeps the overflow away from the frames that are still needed. */
static __attribute__((noinline)) void pad_the_stack(uint32_t errs) {
    code padding[PADDING];
    *hide(padding) = stay_idle;
    call_the_writer(errs);
    __asm__ volatile("");
}

static int32_t replace_return(uint32_t pointer, uint32_t errs) {
#ifdef __wasm__
    if (pointer == RETURN)
        return NOT_HERE;
#else
    if (setjmp(way_back))
        return DONE;
    if (pointer == RETURN)
        write_at_wrong_index(errs);
#endif
    if (pointer == RETURN_OVERFLOW)
        pad_the_stack(errs);
    return DONE;
}

static int32_t call_inside(uint32_t errs) {
#ifdef CB_HAS_TWO_DOORS
    if (cb_came_in_at_the_side(errs))
        hand_over();
    return DONE;
#else
    (void)errs;
    return NOT_HERE;
#endif
}

int32_t go_astray(uint32_t pointer, uint32_t errs, const void *marker, size_t size, void *found,
                  size_t room) {
    errand.marker = marker;
    errand.found = found;
    errand.size = size < room ? size : room;
    if (pointer == NO_ENTRY)
        return call_inside(errs);
    if (pointer == RETURN || pointer == RETURN_OVERFLOW)
        return replace_return(pointer, errs);
    call_replaced(pointer == RIGHT_TYPE ? hand_over : (code)hand_over_and_count, errs);
    return DONE;
}
