#include "compartbench.h"
#include "libwalker.h"

#include <string.h>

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
enum { ACCESSES_PER_CALL = 4 << 20 };

static size_t size;
static uint32_t is_random, width, passes;
static uint64_t places, expected;
static void *shared;

static void write_block(void) {
    if (shared)
        walker_write(shared, size, width, is_random, passes);
    else
        walker_write_own(width, is_random, passes);
}

static uint64_t read_block(void) {
    uint64_t sum = shared ? walker_read(shared, size, width, is_random, passes)
                          : walker_read_own(width, is_random, passes);
    if (sum != expected)
        cb_fail("error: what was read is not what was written");
    return sum;
}

static void set_up(void) {
    size = (size_t)cb_number("size");
    is_random = (uint32_t)cb_is("order", "random");
    width = strcmp(cb_text_or("access", "word"), "byte") == 0 ? 1 : 8;
    places = size / width;
    passes = (uint32_t)(1 + ACCESSES_PER_CALL / places);
    for (uint64_t index = 0; index < places; index++)
        expected += passes * (width == 1 ? (uint8_t)(index + passes) : index + passes);
    if (cb_is("memory", "shared"))
        shared = allocate_shared(size);
    else if (!walker_allocate(size))
        cb_fail("error: the library is out of memory for %zu bytes" HEAP_ADVICE, size);
}

static void add_times(const char *block, const char *one, uint64_t start) {
    cb_add_time(block, start, passes);
    cb_add_time(one, start, passes * places);
}

static uint64_t run_both(uint64_t iterations) {
    uint64_t checksum = 0;
    while (iterations--) {
        uint64_t start = cb_now();
        write_block();
        add_times("write", "write_one", start);
        start = cb_now();
        checksum += read_block();
        add_times("read", "read_one", start);
    }
    return checksum;
}

/* The other half is done once, since it takes both to know that either was right. */
static uint64_t run_one(uint64_t iterations) {
    int is_read = cb_is("operation", "read");
    if (is_read)
        write_block();
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        if (is_read)
            read_block();
        else
            write_block();
    cb_add_time("operation_time", start, iterations * passes * places);
    return iterations * (is_read ? expected : read_block());
}

static uint64_t run(uint64_t iterations) {
    return cb_text_or("operation", NULL) ? run_one(iterations) : run_both(iterations);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
