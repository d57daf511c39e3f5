/* The amount of work is data, so that all sides run the same code at the same addresses. */
#include "compartbench.h"

#include <stdlib.h>

enum { USUAL = 1000, PLACES = 1 << 24, BURSTS_IN_A_SAMPLE = 4 };

static uint64_t work = USUAL;
static uint64_t state = 1;
static uint32_t *next;
static uint64_t burst_every;
static uint64_t since_burst;

static void compute(uint64_t steps) {
    uint64_t value = state;
    for (; steps; steps--)
        value = value * value + 3;
    state = value;
    cb_keep(&state);
}

static void miss_the_cache(uint64_t steps) {
    uint32_t place = (uint32_t)state;
    for (; steps; steps--)
        place = next[place];
    state = place;
    cb_keep(&state);
}

/* The usual work in every iteration, and the rest of it only now and then. */
static void pay_in_bursts(void) {
    compute(USUAL);
    if (++since_burst == burst_every) {
        compute((work - USUAL) * burst_every);
        since_burst = 0;
    }
}

static void set_up(void) {
    const char *given = getenv("WORK");
    work = given ? strtoull(given, NULL, 10) : USUAL;
    if (cb_is("job", "bursts"))
        burst_every = cb_number("iterations") / BURSTS_IN_A_SAMPLE;
    if (cb_is("job", "cache")) {
        next = cb_allocate(PLACES * sizeof *next);
        for (uint32_t index = 0; index < PLACES; index++)
            next[index] = (index * 1664525U + 1013904223U) % PLACES;
    }
}

static uint64_t run(uint64_t iterations) {
    int is_bursts = cb_is("job", "bursts");
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        if (is_bursts)
            pay_in_bursts();
        else if (next)
            miss_the_cache(work);
        else
            compute(work);
    }
    cb_add_time("time", start, iterations);
    return iterations;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
