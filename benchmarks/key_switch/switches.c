#include "compartbench.h"
#include "libempty.h"

static inline void write_keys(uint32_t rights) {
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

static uint64_t run(uint64_t iterations) {
    uint32_t usual;
    __asm__ volatile("rdpkru" : "=a"(usual) : "c"(0) : "rdx");
    /* The last key is not in use. */
    uint32_t other = usual ^ (UINT32_C(1) << 30);
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        checksum += empty(7);
    cb_add_time("call", start, iterations);
    start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        write_keys(other);
        write_keys(usual);
    }
    cb_add_time("pair", start, iterations);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.run = run});
}
