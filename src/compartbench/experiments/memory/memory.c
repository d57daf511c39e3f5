#define _GNU_SOURCE
#include "compartbench.h"

#include <stdlib.h>
#ifndef __wasi__
#include <sys/mman.h>
#include <sys/resource.h>
#endif

#define MIB ((size_t)1 << 20)
enum { MOST_BLOCKS = 1024, FEWEST_BLOCKS = 4, BATCH_BYTES = 112 << 10, SETTLING = 3 };

static size_t size, batch;
static uint64_t *blocks[MOST_BLOCKS];
static int faults_are_counted;

static uint64_t page_faults(void) {
#ifndef __wasi__
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        return (uint64_t)(usage.ru_minflt + usage.ru_majflt);
#endif
    return 0;
}

static uint64_t run(uint64_t iterations);

static void set_up(void) {
    uint64_t wanted = cb_number("size");
    size = (size_t)wanted;
    if (size != wanted)
        cb_fail("a block of this size does not fit in the address space");
    /* One malloc is shorter than the clock can resolve, unless it has to ask the kernel. A batch of
     * small blocks stays below the 128 KiB at which glibc would give the memory back. */
    batch = BATCH_BYTES / (size + 16);
    batch = batch > MOST_BLOCKS ? MOST_BLOCKS : batch < FEWEST_BLOCKS ? FEWEST_BLOCKS : batch;
    if (size > 32 * MIB)
        batch = 1;
#ifndef __wasi__
    /* gVisor always answers zero, which must not be reported as no faults. */
    uint64_t before = page_faults();
    volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    cb_require(page != MAP_FAILED, "mmap");
    *page = 1;
    faults_are_counted = page_faults() > before;
#endif
    /* An allocator adapts to the first few blocks, which must not be spread over the sample. */
    if (batch > 1)
        run(SETTLING);
}

/* The values vary so that the compiler cannot turn this into memset. */
static void write_block(uint64_t *block, size_t bytes) {
    for (size_t index = 0; index < bytes / 8; index++)
        block[index] = index + 1;
    for (size_t index = bytes / 8 * 8; index < bytes; index++)
        ((unsigned char *)block)[index] = 1;
    cb_keep(block);
}

static uint64_t read_block(const uint64_t *block, size_t bytes) {
    uint64_t sum = 0;
    for (size_t index = 0; index < bytes / 8; index++)
        sum += block[index];
    for (size_t index = bytes / 8 * 8; index < bytes; index++)
        sum += ((const unsigned char *)block)[index];
    return sum;
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t faults = page_faults();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        uint64_t start = cb_now();
        for (size_t index = 0; index < batch; index++)
            if (!(blocks[index] = malloc(size)))
                cb_fail("cannot allocate %zu bytes", size);
        cb_keep(blocks);
        cb_add_time("allocate", start, batch);

        start = cb_now();
        for (size_t index = 0; index < batch; index++)
            write_block(blocks[index], size);
        cb_add_time("write", start, batch);

        start = cb_now();
        for (size_t index = 0; index < batch; index++)
            checksum += read_block(blocks[index], size);
        cb_keep(&checksum);
        cb_add_time("read", start, batch);

        start = cb_now();
        for (size_t index = 0; index < batch; index++)
            free(blocks[index]);
        cb_add_time("free", start, batch);
    }
    if (faults_are_counted)
        cb_add_count("page_faults", page_faults() - faults, iterations * batch);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
