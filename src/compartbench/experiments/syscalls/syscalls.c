/* Times one call of calls.c. An iteration is one call. */
#define _GNU_SOURCE
#include "calls.h"
#include "compartbench.h"
#include "monitor_query.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REGISTRATIONS = 16 };

/* Defined by a mechanism that links in a monitor's client: forks a child that has not registered,
 * and registers the caller. */
__attribute__((weak)) pid_t cb_fork_unregistered(void);
__attribute__((weak)) int cb_register(void);

static const struct call *call;
static uint64_t first_ns;

/* Returns when the timed part began, having stopped short of undoing the calls. */
static uint64_t make_calls(int count) {
    for (int slot = 0; call->before && slot < count; slot++)
        call->before(slot);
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
    if (call->set_up)
        call->set_up();
    (void)cb_now(); /* its own first use is slow too */
    uint64_t start = make_calls(1);
    first_ns = cb_now() - start;
    undo_calls(1);
}

static uint64_t run(uint64_t iterations) {
    /* The monitor does all the work of an open, so the rest of the time is the channel's. */
    long monitor_before = cb_is("call", "open") ? monitor_ask(MONITOR_NANOSECONDS) : -1;
    uint64_t done = 0;
    uint64_t elapsed = 0;
    while (done < iterations) {
        uint64_t left = iterations - done;
        int count = left < (uint64_t)call->batch ? (int)left : call->batch;
        uint64_t start = make_calls(count);
        cb_add_time("time", start, (uint64_t)count);
        elapsed += cb_now() - start;
        undo_calls(count);
        done += (uint64_t)count;
    }
    if (monitor_before >= 0) {
        uint64_t inside = (uint64_t)(monitor_ask(MONITOR_NANOSECONDS) - monitor_before);
        cb_add_count("monitor", inside, iterations);
        cb_add_count("channel", elapsed - inside, iterations);
    }
    return done;
}

static uint64_t time_registration(void) {
    int ends[2];
    uint64_t elapsed = 0;
    cb_require(pipe(ends) == 0, "pipe");
    pid_t child = cb_fork_unregistered ? cb_fork_unregistered() : fork();
    cb_require(child >= 0, "fork");
    if (child == 0) {
        (void)cb_now();
        uint64_t start = cb_now();
        int known = cb_register ? cb_register() : monitor_ask(MONITOR_TAINTED) >= 0;
        elapsed = cb_now() - start;
        _exit(!known || write(ends[1], &elapsed, sizeof elapsed) < 0);
    }
    close(ends[1]);
    if (read(ends[0], &elapsed, sizeof elapsed) != sizeof elapsed)
        cb_fail("a child could not register with the monitor");
    close(ends[0]);
    cb_require(waitpid(child, NULL, 0) == child, "wait for the child");
    return elapsed;
}

static void tear_down(void) {
    cb_say("metric", "first %" PRIu64 " 1 1", first_ns);
    if (cb_is("call", "fork") && (cb_register || monitor_ask(MONITOR_TAINTED) >= 0))
        for (int index = 0; index < REGISTRATIONS; index++)
            cb_add_count("register", time_registration(), 1);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
