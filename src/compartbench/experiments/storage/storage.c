#define _GNU_SOURCE
#include "compartbench.h"
#include "libstore.h"

#include <string.h>

/* The numbers of the timed object. The others count up from 2. */
enum { CREATED, RENAMED };

static size_t size;
static uint32_t objects, chunk;
static unsigned char *buffer;

#ifdef CB_OPTEE
#include "optee.h"
#include "supplicant.h"

extern struct cb_ta cb_ta_store;
static clockid_t supplicant;
static int has_supplicant;

static void erase(void) {
    cb_ta_erase(&cb_ta_store);
}

static void prepare(void) {
    buffer = cb_ta_shared(&cb_ta_store, size);
    has_supplicant = cb_supplicant_clock(&supplicant);
    if (!has_supplicant)
        cb_say("note", "The supplicant's share is left out: /proc shows no single tee-supplicant.");
    /* A sample that was killed may have left objects behind. */
    erase();
}

static uint64_t supplicant_time(void) {
    struct timespec used = {0};
    if (has_supplicant)
        cb_require(clock_gettime(supplicant, &used) == 0, "the supplicant's clock");
    return (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
}

static const char *meaning(int64_t error) {
    return error == 0xffff000c   ? "the secure world is out of memory"
           : error == 0xffff3041 ? "secure storage is full"
                                 : "a TEE_Result";
}
#else
#define erase NULL
#define has_supplicant 0
#define supplicant_time() 0
#define meaning(error) strerror((int)(error))

static void prepare(void) {
    buffer = cb_allocate(size);
}
#endif

static uint64_t checked(const char *step, int64_t result) {
    if (result < 0)
        cb_fail("error %#llx in %s: %s", (unsigned long long)-result, step, meaning(-result));
    return (uint64_t)result;
}

static uint64_t started, supplicant_at_start;

static void start(void) {
    supplicant_at_start = supplicant_time();
    started = cb_now();
}

static uint64_t stop(const char *metric, const char *share, int64_t result) {
    cb_add_time(metric, started, 1);
    if (share && has_supplicant) {
        uint64_t elapsed = cb_now() - started;
        cb_add_count(share, 100 * (supplicant_time() - supplicant_at_start), elapsed);
    }
    return checked(metric, result);
}

#define TIMED(metric, share, call) (start(), stop(metric, share, call))

static unsigned char pattern(size_t index, size_t version) {
    return (unsigned char)(1 + (index + version) % 251);
}

static void fill(size_t version) {
    for (size_t index = 0; index < size; index++)
        buffer[index] = pattern(index, version);
}

static void set_up(void) {
    const char *folder = cb_text_or("cb-scratch", ".");
    size = (size_t)cb_number("size");
    objects = (uint32_t)cb_number("objects");
    chunk = (uint32_t)cb_number("chunk");
    checked("opening the folder", store_use(folder, strlen(folder)));
    prepare();
    fill(0);
    for (uint32_t other = 1; other < objects; other++) {
        checked("create", store_create(RENAMED + other));
        checked("write", store_write(buffer, size, chunk));
        checked("close", store_close());
    }
}

static uint64_t one_life(void) {
    fill(0);
    TIMED("create", "create_supplicant", store_create(CREATED));
    TIMED("write", "write_supplicant", store_write(buffer, size, chunk));
    fill(1);
    checked("rewind", store_rewind());
    TIMED("overwrite", NULL, store_write(buffer, size, chunk));
    TIMED("close", NULL, store_close());
    uint64_t stored = TIMED("iterate", NULL, store_iterate());
    if (stored != (uint64_t)objects * size)
        cb_fail("error: the listed objects hold %llu bytes", (unsigned long long)stored);
    memset(buffer, 0, size);
    TIMED("open", NULL, store_open(CREATED));
    TIMED("read", "read_supplicant", store_read(buffer, size, chunk));
    for (size_t index = 0; index < size; index++)
        if (buffer[index] != pattern(index, 1))
            cb_fail("error: byte %zu was not read back as it was written", index);
    TIMED("rename", NULL, store_rename(RENAMED));
    TIMED("delete", NULL, store_delete());
    return stored;
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    while (iterations--)
        checksum += one_life();
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, erase});
}
