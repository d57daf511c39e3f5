/* One open of a file, timed from the application to the monitor and back. */
#define _GNU_SOURCE
#include "denial.h"
#include "monitor_client.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { WARM_UPS = 100 };

/* Each lasts from one moment to the next. */
static const char *const stages[CB_MOMENTS - 1] = {
    "request", "check", "label", "decision", "reply", "open", "finish",
};

static uint64_t time_open(int flags, uint64_t *moments) {
    static const char *const metrics[] = {"time", NULL};
    if (cb_time_next_open)
        cb_time_next_open(moments);
    uint64_t start = cb_now();
    int file = open("file", flags, 0600);
    uint64_t elapsed = cb_now() - start;
    cb_require_allowed(file >= 0, "open", metrics);
    cb_require(close(file) == 0, "close");
    return elapsed;
}

static void say_stages(const uint64_t *moments) {
    uint64_t in_monitor = moments[CB_REPLIED] - moments[CB_REQUEST_ARRIVED];
    uint64_t asking = moments[CB_OPENING] - moments[CB_CALLED];
    for (int stage = 0; stage < CB_MOMENTS - 1; stage++)
        cb_say("metric", "%s %" PRIu64 " 1 0", stages[stage], moments[stage + 1] - moments[stage]);
    cb_say("metric", "monitor %" PRIu64 " 1 0", in_monitor);
    cb_say("metric", "channel %" PRIu64 " 1 0", asking - in_monitor);
}

int main(int argc, char **argv) {
    uint64_t moments[CB_MOMENTS] = {0};
    cb_begin(argc, argv);
    time_open(O_WRONLY | O_CREAT, moments);
    for (int count = 0; count < WARM_UPS; count++)
        time_open(O_RDONLY, moments);
    uint64_t elapsed = time_open(O_RDONLY, moments);
    cb_say("metric", "time %" PRIu64 " 1 0", elapsed);
    int missed = moments[CB_REQUEST_ARRIVED] > moments[CB_CALLED];
    if (missed)
        say_stages(moments);
    cb_prove();
    return 0;
}
