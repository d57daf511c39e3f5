/* Times one call of calls.c. An iteration is one call. */
#define _GNU_SOURCE
#include "calls.h"
#include "compartbench.h"
#include "monitor_client.h"
#include "monitor_query.h"
#include "spread.h"

#include <inttypes.h>
#include <string.h>

static const struct call *call;
static int singly;
static uint64_t first_ns;
/* Of the last run, which is the one that is measured. */
static struct spread spread;

static void prepare_calls(int count) {
    for (int slot = 0; call->before && slot < count; slot++)
        call->before(slot);
}

/* Returns when they began. */
static uint64_t make_calls(int count) {
    uint64_t start = cb_now();
    for (int slot = 0; slot < count; slot++)
        if (!call->timed(slot))
            allowed(0, call->name);
    return start;
}

static void undo_calls(int count) {
    for (int slot = 0; call->after && slot < count; slot++)
        call->after(slot);
}

static void set_up(void) {
    call = call_named(cb_text("call"));
    singly = strcmp(cb_text_or("timing", ""), "singly") == 0;
    if (call->set_up)
        call->set_up();
    (void)cb_now(); /* its own first use is slow too */
    prepare_calls(1);
    uint64_t start = make_calls(1);
    first_ns = cb_now() - start;
    undo_calls(1);
}

/* The calls of the set-up are checked too, and must not be counted. */
static uint64_t time_and_count(int count) {
    if (cb_watch_checks)
        cb_watch_checks(1);
    uint64_t elapsed = cb_add_time("time", make_calls(count), (uint64_t)count);
    if (cb_watch_checks)
        cb_watch_checks(0);
    return elapsed;
}

static uint64_t run(uint64_t iterations) {
    /* The monitor does all the work of an open, so the rest of the time is the channel's. */
    long monitor_before = cb_is("call", "open") ? monitor_ask(MONITOR_NANOSECONDS) : -1;
    uint64_t batch = singly ? 1 : (uint64_t)call->batch;
    uint64_t done = 0;
    uint64_t elapsed = 0;
    spread = (struct spread){0};
    if (cb_forget_watched_checks)
        cb_forget_watched_checks();
    while (done < iterations) {
        int count = (int)(iterations - done < batch ? iterations - done : batch);
        prepare_calls(count);
        uint64_t time = time_and_count(count);
        undo_calls(count);
        spread_add(&spread, time);
        elapsed += time;
        done += (uint64_t)count;
    }
    if (monitor_before >= 0) {
        uint64_t inside = (uint64_t)(monitor_ask(MONITOR_NANOSECONDS) - monitor_before);
        cb_add_count("monitor", inside, iterations);
        cb_add_count("channel", elapsed - inside, iterations);
    }
    return done;
}

static void add_counts_of_checks(void) {
    static const char *const names[CB_CHECKS] = {"hits", "misses", "renewals"};
    uint64_t counts[CB_CHECKS];
    cb_require(cb_ask_for_watched_checks(counts), "ask the monitor for its counts");
    for (int kind = 0; kind < CB_CHECKS; kind++)
        cb_add_count(names[kind], counts[kind], 1);
}

static void tear_down(void) {
    cb_say("metric", "first %" PRIu64 " 1 1", first_ns);
    if (singly)
        spread_say(&spread, "time_sd");
    if (cb_ask_for_watched_checks)
        add_counts_of_checks();
    if (cb_is("call", "fork"))
        time_registrations(singly);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
