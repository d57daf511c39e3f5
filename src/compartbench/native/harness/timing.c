/* The metrics, and the life of one sample. */
#define _GNU_SOURCE
#include "clock.h"
#include "compartbench.h"
#include "pin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_METRICS = 64, MAX_SLICES = 64, WARM_UP_DIVISOR = 8 };
enum { SHORT_LOOKS = 16, MOST_DISTURBANCE = 8 };

static struct metric {
    const char *name;
    uint64_t total, operations, spans;
} metrics[MAX_METRICS];
static size_t metric_count;

/* The metrics as they stood after each turn's warm-up, and after its slice. */
static struct metric after_part[2 * MAX_SLICES][MAX_METRICS];

static struct metric *add(const char *name, uint64_t amount, uint64_t operations) {
    size_t index = 0;
    while (index < metric_count && strcmp(metrics[index].name, name) != 0)
        index++;
    if (index == MAX_METRICS)
        cb_fail("more than %d metrics", MAX_METRICS);
    if (index == metric_count)
        metrics[metric_count++] = (struct metric){.name = name};
    metrics[index].total += amount;
    metrics[index].operations += operations;
    return &metrics[index];
}

uint64_t cb_add_time(const char *metric, uint64_t start, uint64_t operations) {
    uint64_t elapsed = cb_now() - start;
    add(metric, elapsed, operations)->spans++;
    return elapsed;
}

void cb_add_count(const char *metric, uint64_t count, uint64_t operations) {
    add(metric, count, operations);
}

void cb_pin(int core) {
    const char *cores = cb_text_or("cb-cores", NULL);
    /* The supervisor has pinned the whole sandbox already. This narrows the set, and repairs it
     * after a runtime reset it; a guest kernel that numbers its cores afresh may refuse. */
    if (cores)
        (void)pin_to_cores(cores, core);
}

static double time_of_one(const struct cb_workload *workload, uint64_t iterations) {
    uint64_t start = cb_now();
    workload->run(iterations);
    return (double)(cb_now() - start) / (double)iterations;
}

/* The time of one iteration with nobody else on the core: some short look falls between two
 * interruptions. It may also only fill a buffer, so it is believed up to a point. */
static double undisturbed(const struct cb_workload *workload, uint64_t iterations, double seen) {
    double least = seen;
    for (uint64_t look = 0; look < SHORT_LOOKS && look < iterations / 2; look++) {
        double each = time_of_one(workload, 1 + iterations / SHORT_LOOKS);
        least = each < least ? each : least;
    }
    return least > seen / MOST_DISTURBANCE ? least : seen / MOST_DISTURBANCE;
}

/* The count that takes about `target` nanoseconds. On a busy machine a longer sample is more often
 * interrupted, so a count that is off would make its mechanism look faster or slower. */
static uint64_t calibrate(const struct cb_workload *workload, uint64_t target) {
    const uint64_t most = UINT64_C(1) << 40;
    workload->run(1);
    for (uint64_t iterations = 1; iterations < most; iterations *= 2) {
        double long_enough = (double)target / 4 / (double)iterations;
        double each = time_of_one(workload, iterations);
        if (each <= long_enough)
            continue;
        double again = time_of_one(workload, iterations);
        each = undisturbed(workload, iterations, again < each ? again : each);
        if (each > long_enough / 2)
            return 1 + (uint64_t)((double)target / each);
    }
    cb_fail("the workload's time does not grow with its iterations: its loop is empty");
}

/* Hands the turn on to the other mechanisms' programs, and waits until it comes back. */
static void take_turn(void) {
    char token;
    cb_say("turn", "wanted");
    if (read(STDIN_FILENO, &token, 1) != 1)
        cb_fail("its turn did not arrive on standard input");
}

static void print_parts(const char *key, size_t metric, size_t first, uint64_t slices) {
    printf("@cb %s %s", key, metrics[metric].name);
    for (size_t part = first; part < 2 * slices; part += 2) {
        struct metric before = part ? after_part[part - 1][metric] : (struct metric){0};
        struct metric now = after_part[part][metric];
        printf(" %" PRIu64 ",%" PRIu64 ",%" PRIu64, now.total - before.total,
               now.operations - before.operations, now.spans - before.spans);
    }
    putchar('\n');
}

/* The others' turns empty the caches and the branch predictor, so each turn has a warm-up. */
static uint64_t run_in_slices(const struct cb_workload *workload, uint64_t iterations,
                              uint64_t slices) {
    uint64_t checksum = 0;
    if (slices > MAX_SLICES || iterations % slices)
        cb_fail("the iterations cannot be cut into these slices");
    for (uint64_t slice = 0; slice < slices; slice++) {
        take_turn();
        workload->run(1 + iterations / slices / 4);
        memcpy(after_part[2 * slice], metrics, metric_count * sizeof *metrics);
        checksum += workload->run(iterations / slices);
        memcpy(after_part[2 * slice + 1], metrics, metric_count * sizeof *metrics);
    }
    /* So that no program ends, which may be slow, while another has a slice left. */
    take_turn();
    for (size_t index = 0; index < metric_count; index++) {
        print_parts("warm-ups", index, 0, slices);
        print_parts("slices", index, 1, slices);
    }
    return checksum;
}

/* The figures of each trial are kept. There is no warm-up, so that a slow first one shows. */
static uint64_t run_trials(const struct cb_workload *workload, uint64_t iterations, uint64_t trials) {
    uint64_t checksum = 0;
    struct metric before[MAX_METRICS] = {0};
    for (uint64_t trial = 1; trial <= trials; trial++) {
        uint64_t sum = workload->run(iterations);
        if (trial > 1 && sum != checksum)
            cb_fail("trial %" PRIu64 " has another checksum than the first", trial);
        checksum = sum;
        for (size_t index = 0; index < metric_count; index++) {
            const struct metric *now = &metrics[index];
            printf("@cb trial %" PRIu64 " %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", trial, now->name,
                   now->total - before[index].total, now->operations - before[index].operations,
                   now->spans - before[index].spans);
            before[index] = *now;
        }
    }
    return checksum;
}

/* Moves all later blocks, so that no mechanism keeps a lucky or unlucky alignment. */
static void shift_heap(void) {
    if (cb_text_or("cb-shift", NULL))
        cb_keep(cb_allocate((size_t)cb_number("cb-shift")));
}

int cb_main(int argc, char **argv, const struct cb_workload *workload) {
    cb_begin(argc, argv);
    shift_heap();
    cb_pin(0);
    cb_choose_clock();
    if (workload->set_up)
        workload->set_up();
    uint64_t iterations = cb_text_or("iterations", NULL)
                              ? cb_number("iterations")
                              : calibrate(workload, cb_number("cb-calibrate"));
    uint64_t slices = cb_text_or("cb-slices", NULL) ? cb_number("cb-slices") : 0;
    uint64_t trials = cb_text_or("cb-trials", NULL) ? cb_number("cb-trials") : 0;
    if (!trials)
        workload->run(1 + iterations / WARM_UP_DIVISOR);
    metric_count = 0;
    uint64_t began = cb_wall_clock();
    uint64_t checksum = slices   ? run_in_slices(workload, iterations, slices)
                        : trials ? run_trials(workload, iterations, trials)
                                 : workload->run(iterations);
    cb_say("span", "%" PRIu64 " %" PRIu64, began, cb_wall_clock());
    cb_prove();
    if (workload->tear_down)
        workload->tear_down();
    for (size_t index = 0; index < metric_count; index++) {
        const struct metric *metric = &metrics[index];
        cb_say("metric", "%s %" PRIu64 " %" PRIu64 " %" PRIu64, metric->name, metric->total,
               metric->operations, metric->spans);
    }
    cb_report_clock();
    cb_say("checksum", "%" PRIu64 " %" PRIu64, checksum, iterations);
    return 0;
}
