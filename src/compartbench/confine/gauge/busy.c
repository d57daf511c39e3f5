#include "libbusy.h"

#include <time.h>

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Touches each cache line of the buffer, and then works for `nanoseconds`. */
uint64_t busy_with(const void *buffer, size_t size, uint64_t nanoseconds) {
    uint64_t sum = 0;
    for (size_t offset = 0; offset < size; offset += 64)
        sum += ((const unsigned char *)buffer)[offset];
    for (uint64_t start = now(); now() - start < nanoseconds;) {
    }
    return sum;
}
