#define _GNU_SOURCE
#include "compartbench.h"
#include "libprimes.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_INSTANCES = 16 };

static uint32_t count;
static size_t helper_count;
static struct helper {
    int orders, answers;
} helpers[MOST_INSTANCES];

static void order(const struct helper *helper, uint32_t primes) {
    cb_require(write(helper->orders, &primes, sizeof primes) == sizeof primes, "write");
}

static uint64_t answer(const struct helper *helper) {
    uint64_t sum;
    if (read(helper->answers, &sum, sizeof sum) != sizeof sum)
        cb_fail("instance %zu ended early", (size_t)(helper - helpers) + 2);
    return sum;
}

#ifdef __wasi__
static void start_helper(void) {
    cb_fail("several instances need fork");
}
#else
static void start_helper(void) {
    int orders[2];
    int answers[2];
    cb_require(pipe(orders) == 0 && pipe(answers) == 0, "pipe");
    pid_t child = fork();
    cb_require(child >= 0, "fork");
    if (child == 0) {
        close(orders[1]);
        for (size_t index = 0; index < helper_count; index++)
            close(helpers[index].orders);
        for (uint32_t primes; read(orders[0], &primes, sizeof primes) == sizeof primes;) {
            uint64_t sum = primes_sum(primes);
            cb_require(write(answers[1], &sum, sizeof sum) == sizeof sum, "write");
        }
        _Exit(0);
    }
    close(orders[0]);
    close(answers[1]);
    helpers[helper_count++] = (struct helper){.orders = orders[1], .answers = answers[0]};
}
#endif

/* Every instance has loaded its library before the clock starts. */
static void set_up(void) {
    count = (uint32_t)cb_number("count");
    while (helper_count + 1 < cb_number("instances")) {
        start_helper();
        order(&helpers[helper_count - 1], 1);
        answer(&helpers[helper_count - 1]);
    }
    primes_sum(1);
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        for (size_t index = 0; index < helper_count; index++)
            order(&helpers[index], count);
        checksum += primes_sum(count);
        for (size_t index = 0; index < helper_count; index++)
            checksum += answer(&helpers[index]);
    }
    cb_add_time("time", start, iterations);
    return checksum;
}

static void tear_down(void) {
    for (size_t index = 0; index < helper_count; index++)
        close(helpers[index].orders);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
