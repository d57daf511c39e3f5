#include "compartbench.h"

#include <stdlib.h>

static size_t count;
static uint32_t *numbers;

static void set_up(void) {
    count = (size_t)cb_number("count");
    numbers = cb_allocate(count * sizeof *numbers);
}

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        for (size_t index = 0; index < count; index++)
            numbers[index] = (uint32_t)(index + 1) * 2654435761U;
        uint64_t start = cb_now();
        qsort(numbers, count, sizeof *numbers, compare);
        cb_add_time("sort", start, 1);
        checksum += numbers[count / 2];
    }
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
