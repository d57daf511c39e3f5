#define _GNU_SOURCE
#include "compartbench.h"
#include "libprimes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BATCH = 2000, SUM_OF_BATCH = 16274627, SECOND = 1000000000 };

static void wait_until(uint64_t moment) {
    for (uint64_t now; (now = cb_now()) < moment;) {
        struct timespec left = {(time_t)((moment - now) / SECOND), (long)((moment - now) % SECOND)};
        nanosleep(&left, NULL);
    }
}

struct tally {
    uint64_t time, batches;
};

static struct tally work_until(uint64_t moment) {
    uint64_t start = cb_now();
    uint64_t batches = 0;
    do {
        if (primes_sum(BATCH) != SUM_OF_BATCH)
            cb_fail("error: the sum of the primes is wrong");
        batches++;
    } while (cb_now() < moment);
    return (struct tally){cb_now() - start, batches};
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    uint64_t start = cb_now() + cb_number("rest");
    uint64_t load = cb_number("load");
    long helpers = sysconf(_SC_NPROCESSORS_ONLN) - 1;
    for (long helper = 0; helper < helpers; helper++) {
        pid_t child = fork();
        cb_require(child >= 0, "fork");
        if (child == 0) {
            primes_sum(1);
            wait_until(start);
            work_until(start + load);
            _Exit(0);
        }
    }
    primes_sum(1);
    wait_until(start);
    uint64_t began = cb_wall_clock();
    struct tally early = work_until(start + load / 4);
    work_until(start + load - load / 4);
    struct tally late = work_until(start + load);
    cb_say("span", "%" PRIu64 " %" PRIu64, began, cb_wall_clock());
    for (int status; helpers-- > 0;)
        if (wait(&status) < 0 || status != 0)
            cb_fail("error: the load on another core ended early");
    wait_until(cb_now() + cb_number("recovery"));
    cb_prove();
    cb_say("metric", "early %" PRIu64 " %" PRIu64 " 1", early.time, early.batches);
    cb_say("metric", "late %" PRIu64 " %" PRIu64 " 1", late.time, late.batches);
    return 0;
}
