/* The standard deviation of single timings, by Welford's method. */
#ifndef SPREAD_H
#define SPREAD_H

#include "compartbench.h"

#include <math.h>

struct spread {
    double count, mean, squares;
};

static inline void spread_add(struct spread *spread, uint64_t time) {
    double from_old_mean = (double)time - spread->mean;
    spread->mean += from_old_mean / ++spread->count;
    spread->squares += from_old_mean * ((double)time - spread->mean);
}

static inline void spread_say(const struct spread *spread, const char *metric) {
    if (spread->count > 1)
        cb_say("metric", "%s %.3f 1 0", metric, sqrt(spread->squares / (spread->count - 1)));
}

#endif
