#include "compartbench.h"

#include <math.h>

enum { STEPS = 100 };

/* Math libraries may differ in the last bit, and the checksum must not. */
static uint64_t rounded(double value) {
    return (uint64_t)(int64_t)(value * 1000.0);
}

/* Built with -fno-builtin, so that each of the five is a real call into the library. */
static uint64_t math_steps(uint64_t one) {
    double sum = 0;
    for (int step = 0; step < STEPS; step++) {
        double x = (double)one + step / 7.0;
        sum += sin(x) + cos(x) + tan(x) + sqrt(x) + log(x);
    }
    return rounded(sum);
}

/* Unsigned, because a signed overflow would be undefined. */
static uint64_t int_steps(uint64_t one) {
    uint32_t value = (uint32_t)one;
    for (uint32_t step = 1; step <= STEPS; step++) {
        uint32_t divisor = step + (uint32_t)one;
        value = value * 2654435761U / divisor - step;
        value += value % divisor;
    }
    return (uint64_t)value + 1;
}

static uint64_t float_steps(uint64_t one) {
    double value = (double)one;
    for (int step = 1; step <= STEPS; step++)
        value = (value * 1.5 + step) / 1.7 - 0.25;
    return rounded(value);
}

static uint64_t array_steps(uint64_t one) {
    static uint32_t storage[STEPS];
    /* Through a pointer that the compiler cannot follow, so that any bounds checks stay in. */
    uint32_t *volatile hidden = storage;
    uint32_t *array = hidden;
    uint64_t sum = 0;
    for (uint32_t step = 0; step < STEPS; step++)
        array[step] = step + (uint32_t)one;
    cb_keep(array);
    for (uint32_t step = 0; step < STEPS; step++)
        array[step] *= (uint32_t)one + 6;
    cb_keep(array);
    for (uint32_t step = 0; step < STEPS; step++)
        sum += array[step] /= (uint32_t)one + 2;
    cb_keep(array);
    return sum;
}

static uint64_t run(uint64_t iterations) {
    uint64_t (*steps)(uint64_t) = cb_is("kind", "math")    ? math_steps
                                  : cb_is("kind", "int")   ? int_steps
                                  : cb_is("kind", "float") ? float_steps
                                                           : array_steps;
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        checksum += steps(cb_opaque(1));
    cb_keep(&checksum);
    cb_add_time("time", start, iterations * STEPS);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.run = run});
}
