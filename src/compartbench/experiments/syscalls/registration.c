/* What it costs a process to make itself known to a monitor: the first time, and again. */
#define _GNU_SOURCE
#include "calls.h"
#include "monitor_client.h"
#include "monitor_query.h"
#include "spread.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 16, REPEATS = 1000 };

/* A monitor with no client library needs no registration, so an empty exchange stands for it. */
static int make_known(void) {
    return cb_register ? cb_register() : monitor_ask(MONITOR_TAINTED) >= 0;
}

/* The time comes back in memory, since a monitor may keep a child from its parent's pipes. */
static void time_new_child(uint64_t *elapsed) {
    int status;
    pid_t child = cb_fork_unregistered ? cb_fork_unregistered() : fork();
    cb_require(child >= 0, "fork");
    if (child == 0) {
        (void)cb_now();
        uint64_t start = cb_now();
        int known = make_known();
        *elapsed = cb_now() - start;
        _exit(!known);
    }
    cb_require(waitpid(child, &status, 0) == child, "wait for the child");
    if (status != 0)
        cb_fail("a child could not register with the monitor");
}

void time_registrations(int with_spread) {
    struct spread first = {0};
    struct spread again = {0};
    if (!make_known())
        return;
    uint64_t *elapsed =
        mmap(NULL, sizeof *elapsed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    cb_require(elapsed != MAP_FAILED, "mmap");
    for (int index = 0; index < CHILDREN; index++) {
        time_new_child(elapsed);
        cb_add_count("register", *elapsed, 1);
        spread_add(&first, *elapsed);
    }
    for (int index = 0; cb_register && index < REPEATS; index++) {
        uint64_t start = cb_now();
        cb_register();
        spread_add(&again, cb_add_time("register_again", start, 1));
    }
    if (with_spread) {
        spread_say(&first, "register_sd");
        spread_say(&again, "register_again_sd");
    }
}
