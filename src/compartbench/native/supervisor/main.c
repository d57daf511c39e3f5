#define _GNU_SOURCE
#include "layout.h"
#include "supervisor.h"
#include "turns.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Each supervisor holds a shared lock on this file, by which the kernel can name it. */
static int open_lock(void) {
    int lock = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        die("open the workspace's lock");
    return lock;
}

void join_workspace(void) {
    struct flock shared = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (fcntl(open_lock(), F_SETLKW, &shared) < 0)
        die("lock the workspace");
}

/* Behind a link that went silent, a supervisor cannot tell that its controller has gone. */
static void stop_supervisors(void) {
    const struct timespec pause = {.tv_nsec = 5000000};
    int lock = open_lock();
    for (;;) {
        struct flock holder = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        if (fcntl(lock, F_GETLK, &holder) < 0)
            die("test the workspace's lock");
        if (holder.l_type == F_UNLCK)
            return;
        if (holder.l_pid > 0)
            kill(holder.l_pid, SIGTERM);
        nanosleep(&pause, NULL);
    }
}

static int run_round(char **ids, int announce) {
    uint64_t start = now_ns();
    uint64_t swapped = pages_swapped();
    double stolen = seconds_stolen();
    for (; *ids; ids++) {
        if (**ids == '~') {
            layout_set(*ids + 1);
            continue;
        }
        const char *group_ids = strrchr(*ids, '/');
        const struct trial *first = plan_trial(group_ids ? group_ids + 1 : *ids);
        if (announce) {
            printf("{\"begin\":%ld}\n", first->id);
            fflush(stdout);
        }
        if (!(group_ids ? turns_run(*ids) : trial_run(first)))
            return 0;
    }
    double runnable = other_runnable_tasks();
    swapped = pages_swapped() - swapped;
    printf("{\"round_ns\":%" PRIu64 ",\"runnable\":%.2f,\"swapped\":%" PRIu64
           ",\"stolen\":%.2f}\n",
           now_ns() - start, runnable, swapped, seconds_stolen() - stolen);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
    const char *option = argc > 1 ? argv[1] : "";
    if (strcmp(option, "--stop") == 0) {
        stop_supervisors();
        return 0;
    }
    if (strcmp(option, "--cores") == 0) {
        print_usable_cores();
        return 0;
    }
    /* Results wait here until the round ends, so that the controller sleeps while we measure. */
    static char held_back[1 << 16];
    setvbuf(stdout, held_back, _IOFBF, sizeof held_back);
    join_workspace();
    trial_init();
    for (char **ids; (ids = plan_next_round());)
        if (!run_round(ids, strcmp(option, "--announce") == 0))
            return 1;
    return 0;
}
