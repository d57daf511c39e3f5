#include "compartbench.h"
#include "libwalker.h"

#ifdef CB_OPTEE
#include "optee.h"
extern struct cb_ta cb_ta_walker;
#define HEAP_ADVICE "; raise optee.heap"
#define allocate_shared(size) cb_ta_shared(&cb_ta_walker, size)
#else
#define HEAP_ADVICE ""
#define allocate_shared cb_allocate
#endif

/* One call makes many passes, so that crossing the wall is a small part of its time. */
enum { BYTES_PER_CALL = 32 << 20 };

static size_t size;
static uint32_t is_random, passes;
static void *shared;

static void set_up(void) {
    size = (size_t)cb_number("size");
    is_random = (uint32_t)cb_is("order", "random");
    passes = (uint32_t)(1 + BYTES_PER_CALL / size);
    if (cb_is("memory", "shared"))
        shared = allocate_shared(size);
    else if (!walker_allocate(size))
        cb_fail("error: the library is out of memory for %zu bytes" HEAP_ADVICE, size);
}

static uint64_t run(uint64_t iterations) {
    uint64_t words = size / 8;
    uint64_t expected = passes * (words * (words - 1) / 2 + words * passes);
    uint64_t checksum = 0;
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        uint64_t start = cb_now();
        if (shared)
            walker_write(shared, size, is_random, passes);
        else
            walker_write_own(is_random, passes);
        cb_add_time("write", start, passes);

        start = cb_now();
        uint64_t sum = shared ? walker_read(shared, size, is_random, passes)
                              : walker_read_own(is_random, passes);
        cb_add_time("read", start, passes);
        if (sum != expected)
            cb_fail("error: what was read is not what was written");
        checksum += sum;
    }
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
