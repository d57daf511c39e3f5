#include "compartbench.h"
#include "libcallee.h"

static size_t size;
static unsigned char *buffer;

static void set_up(void) {
    size = (size_t)cb_number("size");
    buffer = cb_allocate(size);
    for (size_t index = 0; index < size; index++)
        buffer[index] = (unsigned char)(1 + index % 251);
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    if (size == 0)
        for (uint64_t iteration = 0; iteration < iterations; iteration++)
            checksum += callee_empty(7);
    else
        for (uint64_t iteration = 0; iteration < iterations; iteration++)
            checksum += callee_sum(buffer, size);
    cb_add_time("time", start, iterations);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
