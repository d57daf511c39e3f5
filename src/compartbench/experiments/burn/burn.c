#define _GNU_SOURCE
#include "compartbench.h"
#include "libprimes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static uint32_t batch;
static uint64_t sum_of_batch;

static uint64_t number_or(const char *name, uint64_t fallback) {
    return cb_text_or(name, NULL) ? cb_number(name) : fallback;
}

/* Not by the library's method, whose answers it checks. */
static uint64_t sieved_sum(uint32_t count) {
    /* Among the first million primes, the mean gap is below this. */
    size_t limit = 16 * (size_t)count;
    char *is_composite = calloc(limit, 1);
    cb_require(is_composite != NULL, "calloc");
    uint64_t sum = 0;
    for (size_t number = 2; count && number < limit; number++) {
        if (is_composite[number])
            continue;
        for (size_t multiple = 2 * number; multiple < limit; multiple += number)
            is_composite[multiple] = 1;
        sum += number;
        count--;
    }
    free(is_composite);
    return sum;
}

static void wait_until(uint64_t moment) {
    for (uint64_t now; (now = cb_now()) < moment;) {
        struct timespec left = {(time_t)((moment - now) / SECOND), (long)((moment - now) % SECOND)};
        nanosleep(&left, NULL);
    }
}

struct tally {
    uint64_t time, batches;
};

/* Between batches the library returns, so even a TA that cannot be interrupted lets Linux read
 * its sensors. */
static struct tally work_until(uint64_t moment) {
    uint64_t start = cb_now();
    uint64_t batches = 0;
    do {
        if (primes_sum(batch) != sum_of_batch)
            cb_fail("error: the sum of the primes is wrong");
        batches++;
    } while (cb_now() < moment);
    return (struct tally){cb_now() - start, batches};
}

static void send_moments(int file, uint64_t moment, uint64_t copies) {
    while (copies--)
        cb_require(write(file, &moment, sizeof moment) == sizeof moment, "write");
    close(file);
}

/* Returns when each helper has loaded its library or ended, so that no loading disturbs the rest.
 * They then wait to read, from the file that is returned, when the load starts. */
static int start_helpers(uint64_t count, uint64_t load) {
    int ready[2];
    int orders[2];
    uint64_t start;
    if (!count)
        return -1;
    cb_require(pipe(ready) == 0 && pipe(orders) == 0, "pipe");
    while (count--) {
        pid_t child = fork();
        cb_require(child >= 0, "fork");
        if (child > 0)
            continue;
        close(orders[1]);
        primes_sum(1);
        close(ready[1]);
        if (read(orders[0], &start, sizeof start) != sizeof start)
            _Exit(1);
        wait_until(start);
        work_until(start + load);
        _Exit(0);
    }
    close(ready[1]);
    cb_require(read(ready[0], &start, 1) == 0, "read");
    return orders[1];
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    uint64_t load = cb_number("load");
    uint64_t warm_up = number_or("warm_up", 0);
    uint64_t helpers = number_or("instances", (uint64_t)sysconf(_SC_NPROCESSORS_ONLN)) - 1;
    if (warm_up >= load)
        cb_fail("error: warm_up is a part of load, so it must be shorter");
    batch = (uint32_t)number_or("batch", 2000);
    sum_of_batch = sieved_sum(batch);
    int orders = start_helpers(helpers, load);
    primes_sum(1);

    uint64_t start = cb_now() + cb_number("rest");
    if (helpers)
        send_moments(orders, start, helpers);
    uint64_t rested = cb_wall_clock();
    wait_until(start);
    uint64_t began = cb_wall_clock();
    struct tally early = work_until(start + load / 4);
    work_until(start + load - load / 4);
    struct tally late = work_until(start + load);
    cb_say("span", "%" PRIu64 " %" PRIu64, began, cb_wall_clock());
    cb_say("phases", "%" PRIu64 " %" PRIu64, rested, began + warm_up);
    for (int status; helpers-- > 0;)
        if (wait(&status) < 0 || status != 0)
            cb_fail("error: another instance of the load ended early");
    wait_until(cb_now() + cb_number("recovery"));
    cb_prove();
    cb_say("metric", "early %" PRIu64 " %" PRIu64 " 1", early.time, early.batches);
    cb_say("metric", "late %" PRIu64 " %" PRIu64 " 1", late.time, late.batches);
    return 0;
}
