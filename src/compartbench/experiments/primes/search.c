#include "libprimes.h"

/* The millionth prime is below 4,000 squared, and 550 primes are below 4,000. */
enum { DIVISORS = 600 };

uint64_t primes_sum(uint32_t count) {
    static uint32_t divisors[DIVISORS];
    uint64_t sum = 2;
    uint32_t found = 1;
    divisors[0] = 2;
    for (uint32_t candidate = 3; found < count; candidate += 2) {
        const uint32_t *divisor = divisors;
        while (*divisor * *divisor <= candidate && candidate % *divisor != 0)
            divisor++;
        if (*divisor * *divisor <= candidate)
            continue;
        if (found < DIVISORS)
            divisors[found] = candidate;
        found++;
        sum += candidate;
    }
    return sum;
}
