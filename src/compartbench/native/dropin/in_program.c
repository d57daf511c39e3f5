/* The evidence that a built-in workload gives of its walls. */
#define _GNU_SOURCE
#include "channel.h"
#include "harness.h"

static pid_t (*walls[16])(void);
static size_t wall_count;

void cb_add_wall(pid_t (*process)(void)) {
    if (wall_count < sizeof walls / sizeof *walls)
        walls[wall_count++] = process;
}

/* Each stand-in has checked the filter of the process that it started, or stopped the program. */
const char *cb_linked_evidence(void) {
    for (size_t index = 0; index < wall_count; index++)
        if (walls[index]() == getpid())
            return "a library is in the program's own process";
    return !wall_count ? "none"
           : SPINS     ? "each library behind a stand-in, in its own filtered process, spinning"
                       : "each library behind a stand-in, in its own filtered process, sleeping";
}
