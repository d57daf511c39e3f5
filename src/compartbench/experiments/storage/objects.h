/* The stored objects of a trial, as its program sees them. */
#pragma once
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

extern struct cb_ta cb_ta_store;

static void erase(void) {
    cb_ta_erase(&cb_ta_store);
}

static void prepare(void) {
    /* OP-TEE may hold its directory open, and would go on with the wiped file. A failure to open an
     * object makes it let go. */
    store_open(UINT32_MAX);
    if (!cb_ta_wipe_storage(&cb_ta_store))
        cb_say("note", "OP-TEE's directory of objects never shrinks, so these times are those of the "
                       "most objects that the device has ever held. See optee.wipe_folder.");
    buffer = cb_ta_shared(&cb_ta_store, size);
    /* A sample that was killed may have left objects behind. */
    erase();
}

static const char *meaning(int64_t error) {
    return error == 0xffff000c   ? "the secure world is out of memory"
           : error == 0xffff3041 ? "secure storage is full"
                                 : "a TEE_Result";
}
#else
#define meaning(error) strerror((int)(error))

/* The supervisor empties the scratch folder. */
static void erase(void) {}

static void prepare(void) {
    buffer = cb_allocate(size);
}
#endif

static uint64_t checked(const char *step, int64_t result) {
    if (result < 0)
        cb_fail("error %#llx in %s: %s", (unsigned long long)-result, step, meaning(-result));
    return (uint64_t)result;
}

static unsigned char pattern(size_t index, size_t version) {
    return (unsigned char)(1 + (index + version) % 251);
}

static void fill(size_t version) {
    for (size_t index = 0; index < size; index++)
        buffer[index] = pattern(index, version);
}

static void check_read(size_t version) {
    for (size_t index = 0; index < size; index++)
        if (buffer[index] != pattern(index, version))
            cb_fail("error: byte %zu was not read back as it was written", index);
}

static uint64_t check_listed(uint64_t stored) {
    if (stored != (uint64_t)objects * size)
        cb_fail("error: the listed objects hold %llu bytes", (unsigned long long)stored);
    return stored;
}

static void store_others(void) {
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
