/* The clock. Under gVisor, one reading of the system's can be a 17 us system call, which would
 * drown a short span. The processor's counter then stands in, scaled against that clock. */
#define _GNU_SOURCE
#include "clock.h"

#include "compartbench.h"

#include <inttypes.h>
#include <time.h>

enum { READS = 64, BATCHES = 5, SLOW_READ_NS = 500, BRACKETS = 8, SCALING_NS = 5000000 };

/* One moment, on the counter and on the system's clock. */
static struct moment {
    uint64_t ticks, ns;
} origin;
static double ns_per_tick;

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Zero where no counter is known to be readable. */
static uint64_t read_counter(void) {
    uint64_t ticks = 0;
#if defined(__linux__) && defined(__x86_64__)
    uint64_t high;
    __asm__ volatile("lfence; rdtsc" : "=a"(ticks), "=d"(high) : : "memory");
    ticks |= high << 32;
#elif defined(__linux__) && defined(__aarch64__)
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
#endif
    return ticks;
}

uint64_t cb_now(void) {
    if (ns_per_tick > 0)
        return origin.ns + (uint64_t)((double)(read_counter() - origin.ticks) * ns_per_tick);
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t cb_wall_clock(void) {
    return read_clock(CLOCK_REALTIME);
}

/* The mean of the fastest batch, which nothing interrupted. */
static double cost_of_a_reading(int reads) {
    uint64_t least = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = cb_now();
        uint64_t last = start;
        for (int read = 0; read < reads; read++)
            last = cb_now();
        if (last - start < least)
            least = last - start;
    }
    return (double)least / reads;
}

static uint64_t smallest_step(void) {
    uint64_t step = UINT64_MAX;
    uint64_t last = cb_now();
    for (int read = 0; read < READS || step == UINT64_MAX; read++) {
        uint64_t now = cb_now();
        if (now != last && now - last < step)
            step = now - last;
        last = now;
    }
    return step;
}

static struct moment read_both(void) {
    struct moment best = {0, 0};
    uint64_t narrowest = UINT64_MAX;
    for (int bracket = 0; bracket < BRACKETS; bracket++) {
        uint64_t before = read_counter();
        uint64_t ns = read_clock(CLOCK_MONOTONIC);
        uint64_t width = read_counter() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct moment){before + width / 2, ns};
        }
    }
    return best;
}

static double scale_since_origin(void) {
    struct moment now = read_both();
    return (double)(now.ns - origin.ns) / (double)(now.ticks - origin.ticks);
}

void cb_choose_clock(void) {
    if (cost_of_a_reading(BRACKETS) < SLOW_READ_NS || !read_counter())
        return;
    origin = read_both();
    while (read_clock(CLOCK_MONOTONIC) - origin.ns < SCALING_NS)
        continue;
    ns_per_tick = scale_since_origin();
}

void cb_report_clock(void) {
    if (ns_per_tick > 0) {
        double agreement = scale_since_origin() / ns_per_tick;
        if (agreement < 0.99 || agreement > 1.01)
            cb_fail("the processor's counter and the system's clock differ by over 1%%");
        cb_say("note", "timed by the processor's counter, since the system's clock is slow to read");
    }
    cb_say("clock", "%.1f %" PRIu64, cost_of_a_reading(READS), smallest_step());
}
