#define _GNU_SOURCE
#include "supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

/* Supervisors share this lock, and whoever removes the workspace first takes it alone. */
static void lock_workspace(int kind) {
    int lock = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, kind) < 0)
        die("lock the workspace");
}

static int run_round(char **ids, int announce) {
    uint64_t start = now_ns();
    uint64_t swapped = pages_swapped();
    for (; *ids; ids++) {
        const struct trial *trial = plan_trial(*ids);
        if (announce) {
            printf("{\"begin\":%ld}\n", trial->id);
            fflush(stdout);
        }
        if (!trial_run(trial))
            return 0;
    }
    double runnable = other_runnable_tasks();
    swapped = pages_swapped() - swapped;
    printf("{\"round_ns\":%" PRIu64 ",\"runnable\":%.2f,\"swapped\":%" PRIu64 "}\n",
           now_ns() - start, runnable, swapped);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
    const char *option = argc > 1 ? argv[1] : "";
    if (strcmp(option, "--drain") == 0) {
        lock_workspace(LOCK_EX);
        return 0;
    }
    if (strcmp(option, "--cores") == 0) {
        print_usable_cores();
        return 0;
    }
    /* Results wait here until the round ends, so that the controller sleeps while we measure. */
    static char held_back[1 << 16];
    setvbuf(stdout, held_back, _IOFBF, sizeof held_back);
    lock_workspace(LOCK_SH);
    trial_init();
    for (char **ids; (ids = plan_next_round());)
        if (!run_round(ids, strcmp(option, "--announce") == 0))
            return 1;
    return 0;
}
