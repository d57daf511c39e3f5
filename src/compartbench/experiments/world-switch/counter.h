#pragma once
#include <stdint.h>

/* Linux lets a program read Arm's virtual counter. Firmware may let a TA read that, or the
 * physical one, which is the same where no hypervisor has set an offset. */
enum counter { VIRTUAL, PHYSICAL };

static inline uint64_t read_counter(enum counter counter) {
    uint64_t ticks = 0;
#ifdef __aarch64__
    if (counter == VIRTUAL)
        __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    else
        __asm__ volatile("isb; mrs %0, cntpct_el0" : "=r"(ticks) : : "memory");
#else
    (void)counter;
#endif
    return ticks;
}

static inline uint64_t counter_hertz(void) {
    uint64_t hertz = 0;
#ifdef __aarch64__
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
#endif
    return hertz;
}
