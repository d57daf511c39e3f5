#define _GNU_SOURCE
#include "compartbench.h"
#include "liblarge.h"
#include "library_copy.h"
#include "libsmall.h"

#include <stdlib.h>

static int is_small;
static uint64_t file_size;

#ifdef CB_OPTEE
#include "optee.h"

#include <tee_client_api.h>

enum { CONTEXTS = 1000 };
extern struct cb_ta cb_ta_small, cb_ta_large;
static struct cb_ta *ta;
static uint64_t first_context_open, first_context_close;

static void cycle_context(uint64_t *opening, uint64_t *closing) {
    TEEC_Context context;
    uint64_t start = cb_now();
    TEEC_Result result = TEEC_InitializeContext(NULL, &context);
    *opening = cb_now() - start;
    cb_ta_require(ta, result);
    start = cb_now();
    TEEC_FinalizeContext(&context);
    *closing = cb_now() - start;
}

/* Outside the measured loop, so that energy and counters cover loads alone. */
static void tear_down(void) {
    for (int cycle = 0; cycle < CONTEXTS; cycle++) {
        uint64_t opening;
        uint64_t closing;
        cycle_context(&opening, &closing);
        cb_add_count("context_open", opening, 1);
        cb_add_count("context_close", closing, 1);
    }
    cb_add_count("first_context_open", first_context_open, 1);
    cb_add_count("first_context_close", first_context_close, 1);
    cb_add_count("largest_heap", cb_ta_largest_heap(ta), 1);
}

static struct cb_file prepare(void) {
    ta = is_small ? &cb_ta_small : &cb_ta_large;
    cycle_context(&first_context_open, &first_context_close);
    return cb_read_file(cb_ta_file(ta));
}

static void load(void) {
    cb_ta_require(ta, cb_ta_load(ta));
}

static uint32_t use(void) {
    return is_small ? small_ends() : large_ends();
}

static void unload(void) {
    cb_ta_unload(ta);
}

#else

static char path[4096];
static void *handle;
#define tear_down NULL
#define FUNCTION (is_small ? "small_ends" : "large_ends")

static struct cb_file prepare(void) {
    /* Calls that keep the linker from dropping the libraries. */
    cb_opaque(small_ends() + large_ends());
    struct cb_file file = cb_read_library(FUNCTION);
    snprintf(path, sizeof path, "%s/copy.so", cb_text_or("cb-scratch", "."));
    cb_write_file(path, file);
    return file;
}

static void load(void) {
    if (!(handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        cb_fail("error: %s", dlerror());
}

CB_CALLS_LOADED_CODE static uint32_t use(void) {
    uint32_t (*ends)(void) = (uint32_t (*)(void))dlsym(handle, FUNCTION);
    return ends ? ends() : 0;
}

static void unload(void) {
    dlclose(handle);
}

#endif

static uint64_t first_load, first_unload;

static uint32_t cycle(uint64_t *loading, uint64_t *unloading) {
    uint64_t start = cb_now();
    load();
    *loading = cb_now() - start;
    uint32_t checksum = use();
    start = cb_now();
    unload();
    *unloading = cb_now() - start;
    return checksum;
}

static void set_up(void) {
    is_small = cb_is("library", "small");
    struct cb_file file = prepare();
    file_size = file.size;
    free(file.bytes);
    cycle(&first_load, &first_unload);
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        uint64_t loading;
        uint64_t unloading;
        checksum += cycle(&loading, &unloading);
        cb_add_count("load", loading, 1);
        cb_add_count("unload", unloading, 1);
    }
    cb_add_count("first_load", first_load, 1);
    cb_add_count("first_unload", first_unload, 1);
    cb_add_count("file_size", file_size, 1);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
