/* The part of a stand-in that reports to a built-in workload's harness. */
#define _GNU_SOURCE
#include "caller.h"
#include "compartbench.h"
#include "harness.h"

static void note_fault(const char *why) { cb_library_fault = why; }

__attribute__((constructor)) static void join(void) {
    wall_on_fault = note_fault;
    wall_time_limit = &cb_library_time_limit;
    wall_process();
    cb_add_wall(wall_process);
}
