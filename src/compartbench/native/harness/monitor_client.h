/* What a monitor's client library may offer to a workload. Each is null where it does not. */
#ifndef COMPARTBENCH_MONITOR_CLIENT_H
#define COMPARTBENCH_MONITOR_CLIENT_H

#include <stdint.h>
#include <sys/types.h>

/* Registers the process with the monitor, unless it has registered. Gives whether it is known. */
__attribute__((weak)) int cb_register(void);
__attribute__((weak)) pid_t cb_fork_unregistered(void);

/* A check finds a grant in the caller, asks for a new one, or asks for one that has run out. */
enum cb_check { CB_HIT, CB_MISS, CB_RENEWAL, CB_CHECKS };
/* The checks that a thread makes while it is watched are counted apart. */
__attribute__((weak)) void cb_watch_checks(int is_watched);
__attribute__((weak)) void cb_forget_watched_checks(void);
/* Asks the monitor for its counts of those, so keep it off the clock. Gives whether it answered. */
__attribute__((weak)) int cb_ask_for_watched_checks(uint64_t counts[CB_CHECKS]);

/* The moments at which control changes hands in an open that misses. */
enum cb_moment {
    CB_CALLED,
    CB_REQUEST_ARRIVED,
    CB_LABEL_WANTED,
    CB_LABEL_READ,
    CB_REPLIED,
    CB_OPENING,
    CB_OPENED,
    CB_RETURNED,
    CB_MOMENTS,
};
/* The thread's next open notes them, in nanoseconds. A hit leaves the monitor's alone. */
__attribute__((weak)) void cb_time_next_open(uint64_t moments[CB_MOMENTS]);

#endif
