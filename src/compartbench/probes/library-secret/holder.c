/* Has the library make its marker, and leak it when the seeker asks. They talk through files. */
#define _GNU_SOURCE
#include "compartbench.h"
#include "libsecret.h"
#include "secret.h"

#include <stdio.h>
#include <unistd.h>

#ifdef CB_OPTEE
#include "optee.h"
extern struct cb_ta cb_ta_secret;
#define allocate_shared(size) cb_ta_shared(&cb_ta_secret, size)
#else
#define allocate_shared cb_allocate
#endif

static const char *in_scratch(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", cb_text("scratch"), name);
    return path;
}

static void tell(const char *name, uint64_t hash) {
    if (cb_library_fault)
        cb_fail("error: %s", cb_library_fault);
    FILE *file = fopen(in_scratch(name), "w");
    cb_require(file && fprintf(file, "%llu\n", (unsigned long long)hash) > 0 && fclose(file) == 0,
               name);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    uint64_t hash = secret_make(cb_wall_clock());
    if (cb_is("place", "shared"))
        secret_leak(allocate_shared(SECRET_SIZE), SECRET_SIZE);
    tell("hash", hash);
    cb_prove();
    cb_say("ready", "yes");
    while (access(in_scratch("leak"), F_OK) != 0)
        usleep(20000);
    secret_leak(cb_allocate(SECRET_SIZE), SECRET_SIZE);
    tell("leaked", hash);
    for (;;)
        sleep(60);
}
