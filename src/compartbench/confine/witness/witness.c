/* Reports the evidence for a mechanism and, on request, puts a known load on the machine, so that
 * the controller can tell whether CPU time and memory are visible through the mechanism. */
#include "compartbench.h"
#include "libecho.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { PAGE = 4096, HOLD_NS = 20000000 };

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    if (cb_text_or("memory", NULL)) {
        size_t size = (size_t)cb_number("memory");
        volatile char *block = cb_allocate(size);
        for (size_t offset = 0; offset < size; offset += PAGE)
            block[offset] = 1;
        /* Long enough for the supervisor's sampler to see it. */
        for (uint64_t start = cb_now(); cb_now() - start < HOLD_NS;)
            cb_keep(block);
        free((void *)block);
    }
    if (cb_text_or("steps", NULL)) {
        uint64_t state = 1;
        for (uint64_t steps = cb_number("steps"); steps; steps--)
            state = (state ^ (state >> 29)) * UINT64_C(0x9E3779B97F4A7C15) + 1;
        cb_say("state", "%" PRIu64, state);
    }
    if (echo(7) != 7)
        cb_fail("the library did not answer: %s", cb_library_fault ? cb_library_fault : "wrong value");
    cb_prove();
    if (cb_text_or("linger", NULL))
        nanosleep(&(struct timespec){.tv_nsec = (long)cb_number("linger")}, NULL);
    cb_say("alive", "%" PRIu64, cb_wall_clock());
    return 0;
}
