#define _GNU_SOURCE
#include "compartbench.h"

#include <inttypes.h>
#include <time.h>

/* Sandboxes restart the monotonic clock, but share this one with the supervisor. */
static uint64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

int main(int argc, char **argv) {
    uint64_t entered = wall_clock();
    cb_begin(argc, argv);
    cb_say("entered", "%" PRIu64, entered);
    cb_prove();
    cb_say("leaving", "%" PRIu64, wall_clock());
    return 0;
}
