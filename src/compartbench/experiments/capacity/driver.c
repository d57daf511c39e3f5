/* driver NAME=VALUE... -- COMMAND...
 * Adds replicas until a limit is reached, logs the memory, stops them and times the wipe. */
#define _GNU_SOURCE
#include "../../native/tree.h"
#include "compartbench.h"
#include "gauge.h"
#include "replicas.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define MILLISECOND UINT64_C(1000000)
enum { MOST_ENDINGS_IN_A_ROW = 3, LOOK_EVERY_MS = 10 };

static uint64_t began, last_weight;

struct weight {
    uint64_t proportional, resident;
    int unknown;
};

static void weigh(pid_t process, pid_t parent, void *context) {
    (void)parent;
    struct weight *weight = context;
    uint64_t proportional;
    int known = tree_proportional_bytes(process, &proportional);
    uint64_t resident = tree_resident_bytes(process);
    weight->unknown |= !known && resident;
    weight->proportional += proportional;
    weight->resident += resident;
}

/* Weighing takes time in proportion to the count, so it is done only now and then. */
static struct machine log_point(uint64_t start, int weighed) {
    struct weight weight = {0};
    size_t alive = census.alive;
    if (weighed) {
        tree_visit_descendants(getpid(), weigh, &weight);
        last_weight = weight.unknown ? 0 : weight.proportional;
        replicas_wait(0);
    }
    if (replicas_grew_late())
        cb_fail("a replica grew long after it seemed ready, so its size is unknown. "
                "Say what it prints when it is ready: --param ready=TEXT");
    struct machine machine = gauge_machine();
    printf("@cb point elapsed=%" PRIu64 " started=%zu alive=%zu ready=%zu available=%" PRIu64
           " used=%" PRIu64 " swap=%" PRIu64,
           cb_now() - began, census.started, census.alive, census.ready, machine.available,
           machine.total - machine.available, machine.swap);
    if (start)
        printf(" start=%" PRIu64, start);
    if (weighed && alive == census.alive)
        printf(" rss=%" PRIu64, weight.resident);
    if (weighed && alive == census.alive && !weight.unknown)
        printf(" pss=%" PRIu64, weight.proportional);
    putchar('\n');
    return machine;
}

/* Replicas and other programs may grow meanwhile, so the wait ends where memory falls to `floor`. */
static struct machine wait_until(uint64_t time, uint64_t floor) {
    struct machine now = gauge_machine();
    for (uint64_t at = cb_now(); at < time && now.available >= floor && census.alive; at = cb_now()) {
        uint64_t left = (time - at) / MILLISECOND + 1;
        replicas_wait(left < LOOK_EVERY_MS ? (int)left : LOOK_EVERY_MS);
        now = gauge_machine();
    }
    return now;
}

/* Returns the limit that ended it. */
static const char *fill(struct machine now, uint64_t floor) {
    const uint64_t at_first = now.available;
    const uint64_t deadline = began + cb_number("deadline");
    uint64_t next_start = 0;
    size_t next_weighing = 1;
    for (int endings = 0; census.started < cb_number("count");) {
        if (cb_now() < next_start)
            now = wait_until(next_start, floor);
        /* Room for the next replica, and as much again for those that are still growing. */
        uint64_t taken = at_first > now.available ? at_first - now.available : 0;
        if (census.started && now.available < floor + 2 * (taken / census.started) + 16 * MIB)
            return "memory";
        if (gauge_short_of_processes())
            return "processes";
        if (cb_now() > deadline)
            return "time";
        uint64_t start = 0;
        next_start = cb_now() + cb_number("pace");
        enum start result = replicas_add(&start);
        if (census.started <= 1 && result != STARTED)
            cb_fail("the first replica %s. %s",
                    result == ENDED ? "ended by itself" : "did not become ready", replicas_output());
        /* Its evidence for the mechanism. */
        if (census.started == 1 && cb_is("subject", "integration"))
            fputs(replicas_output(), stdout);
        if (result == NO_PROCESS)
            return "processes";
        endings = result == ENDED ? endings + 1 : 0;
        if (result == TOO_SLOW || endings == MOST_ENDINGS_IN_A_ROW)
            return "failed starts";
        int weighed = census.started >= next_weighing;
        next_weighing = weighed ? census.started + 1 + census.started / 2 : next_weighing;
        now = log_point(start, weighed);
    }
    return "count";
}

/* The points thin out, so that hours take only hundreds. */
static void hold(uint64_t floor) {
    const uint64_t start = cb_now();
    const uint64_t end = start + cb_number("hold");
    for (uint64_t at = start; at < end && census.alive; at = cb_now()) {
        uint64_t next = at + 100 * MILLISECOND + (at - start) / 50;
        if (wait_until(next < end ? next : end, floor).available < floor) {
            cb_say("short", "of memory");
            break;
        }
        log_point(0, 0);
    }
    cb_say("held", "%" PRIu64, cb_now() - start);
}

/* What must stay available, under the stricter of the two limits. */
static uint64_t floor_of(struct machine before) {
    double of_available = (double)before.available * (1 - strtod(cb_text("memory"), NULL));
    double of_total = (double)before.total * (1 - strtod(cb_text("in_use"), NULL));
    return (uint64_t)(of_available > of_total ? of_available : of_total);
}

static void say_how_the_last_ended(void) {
    if (WIFSIGNALED(census.ending))
        cb_say("ending", "of signal %d (%s)", WTERMSIG(census.ending), strsignal(WTERMSIG(census.ending)));
    else
        cb_say("ending", "with status %d", WEXITSTATUS(census.ending));
}

/* The memory is back when nine tenths of it are. Too little cannot be told from the noise. */
static void wipe(uint64_t held_before, uint64_t held) {
    uint64_t taken = held > held_before ? held - held_before : 0;
    /* What other programs took meanwhile will not come back. */
    taken = last_weight && last_weight < taken ? last_weight : taken;
    uint64_t start = cb_now();
    replicas_kill();
    uint64_t gone = cb_now() - start;
    cb_say("gone", "%" PRIu64, gone);
    if (taken < 8 * MIB)
        return;
    while (gauge_machine().held > held - taken / 10 * 9) {
        if (cb_now() - start > 2 * gone + 1000 * MILLISECOND)
            return;
        usleep(200);
    }
    cb_say("back", "%" PRIu64, cb_now() - start);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    char **command = argv;
    while (*command && strcmp(*command, "--") != 0)
        command++;
    if (!*command)
        cb_fail("no command after --");
    *command++ = NULL;
    gauge_volunteer();
    replicas_init(command, (size_t)cb_number("count"));
    began = cb_now();
    struct machine before = log_point(0, 0);
    uint64_t floor = floor_of(before);
    cb_say("limit", "%s", fill(before, floor));
    replicas_settle();
    hold(floor);
    uint64_t held = log_point(0, 1).held;
    if (census.alive < census.started)
        say_how_the_last_ended();
    wipe(before.held, held);
    log_point(0, 0);
    return fflush(stdout) != 0;
}
