#include "compartbench.h"
#include "libcodec.h"

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        checksum += codec_round_trip();
    cb_add_time("time", start, iterations);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.run = run});
}
