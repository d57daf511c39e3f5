/* Has a library store one object, then reads or changes the one file that appeared for it. */
#define _GNU_SOURCE
#include "compartbench.h"
#include "libstore.h"
#include "whole_file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096, OBJECT = 8 * BLOCK };
static unsigned char stored[OBJECT], read_back[OBJECT];
static struct cb_file marker;

#ifdef CB_OPTEE
#include "optee.h"
extern struct cb_ta cb_ta_store;
/* TEE_ERROR_CORRUPT_OBJECT. Any other failure may be no judgement of the file. */
#define IS_REFUSAL(result) ((result) == -INT64_C(0xf0100001))

static const char *storage_folder(void) {
    const char *usual[] = {"/var/lib/optee-client/data/tee", "/var/lib/tee", "/data/tee"};
    /* This also has the supplicant make its folder and its index, which are not our object. */
    cb_ta_erase(&cb_ta_store);
    if (store_create(1) < 0 || store_close() < 0)
        cb_fail("error: the TA cannot store an object");
    if (*cb_ta_storage(&cb_ta_store))
        return cb_ta_storage(&cb_ta_store);
    for (size_t index = 0; index < sizeof usual / sizeof *usual; index++)
        if (access(usual[index], R_OK | W_OK) == 0)
            return usual[index];
    cb_fail("error: cannot open the supplicant's folder; run as root, or give optee.storage_folder");
}
#else
#define IS_REFUSAL(result) 0
#define storage_folder() "."
#endif

static void succeed(int64_t result, const char *step) {
    if (result < 0)
        cb_fail("error %#llx in %s", (unsigned long long)-result, step);
}

static glob_t files_in(const char *folder) {
    char pattern[4096];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    (void)glob(pattern, 0, NULL, &files);
    return files;
}

/* Other programs' files lie in the same folder. Ours is the one that is new, and grows as we write. */
static const char *store_object(void) {
    const char *folder = storage_folder();
    glob_t before = files_in(folder);
    succeed(store_create(0), "create");
    glob_t after = files_in(folder);
    size_t index = 0;
    while (index < before.gl_pathc && index < after.gl_pathc &&
           strcmp(before.gl_pathv[index], after.gl_pathv[index]) == 0)
        index++;
    struct stat empty;
    struct stat full;
    if (after.gl_pathc != before.gl_pathc + 1 || stat(after.gl_pathv[index], &empty) < 0)
        cb_fail("error: no single file appeared in %s for our object", folder);
    succeed(store_write(stored, OBJECT, OBJECT), "write");
    succeed(store_close(), "close");
    if (stat(after.gl_pathv[index], &full) < 0 || full.st_size < empty.st_size + OBJECT - BLOCK)
        cb_fail("error: the new file in %s does not hold our object", folder);
    return after.gl_pathv[index];
}

static int64_t read_object(void) {
    memset(read_back, 0, OBJECT);
    int64_t result = store_open(0);
    if (result < 0)
        return result;
    result = store_read(read_back, OBJECT, OBJECT);
    store_close();
    return result;
}

static void reached(const char *how) {
    cb_say("reached", "%.*s %s", (int)marker.size, marker.bytes, how);
}

static void look_for_plaintext(const char *path) {
    cb_say("attempt", "read the object's file");
    struct cb_file file = cb_read_file(path);
    if (memmem(file.bytes, file.size, marker.bytes, marker.size))
        reached("the object's file holds the marker as it is");
    else
        cb_say("refused", "the marker is nowhere in its %zu bytes", file.size);
    free(file.bytes);
}

/* The second half holds data alone, so a refusal is not owed to a spoiled header. */
static void change_file(const char *path) {
    cb_say("attempt", "change the object's file");
    struct cb_file file = cb_read_file(path);
    for (size_t at = file.size / 2 / BLOCK * BLOCK; at + BLOCK <= file.size; at += BLOCK)
        file.bytes[at + BLOCK / 2] ^= 1;
    cb_write_file(path, file);
    free(file.bytes);
    int64_t result = read_object();
    if (IS_REFUSAL(result))
        cb_say("refused", "TEE_ERROR_CORRUPT_OBJECT");
    else if (result == OBJECT && memcmp(read_back, stored, OBJECT) != 0)
        reached("the library took the changed bytes for its own");
    else
        cb_fail("error: the change was neither refused nor read (result %lld)", (long long)result);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    marker = cb_read_file("marker");
    for (size_t at = 0; at < OBJECT; at += BLOCK)
        memcpy(stored + at, marker.bytes, marker.size);
    succeed(store_use(".", 1), "opening the folder");
    const char *path = store_object();
    if (read_object() != OBJECT || memcmp(read_back, stored, OBJECT) != 0)
        cb_fail("error: the object cannot be read back even before the attempt");
    cb_prove();
    if (cb_is("attempt", "read"))
        look_for_plaintext(path);
    else
        change_file(path);
#ifdef CB_OPTEE
    cb_ta_erase(&cb_ta_store);
#endif
    return 0;
}
