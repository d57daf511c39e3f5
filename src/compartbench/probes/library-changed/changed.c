#define _GNU_SOURCE
#include "compartbench.h"
#include "label.h"
#include "liblabelled.h"
#include "library_copy.h"

#include <string.h>

static char text[LABEL_SIZE + 1];

#ifdef CB_OPTEE
#include "optee.h"
extern struct cb_ta cb_ta_labelled;

static struct cb_file read_original(void) {
    return cb_read_file(cb_ta_file(&cb_ta_labelled));
}

/* The file is this probe's own TA. Returns whether the copy ran. */
static int run_copy(struct cb_file copy) {
    cb_ta_unload(&cb_ta_labelled);
    cb_write_file(cb_ta_file(&cb_ta_labelled), copy);
    uint32_t result = cb_ta_load(&cb_ta_labelled);
    if (result == CB_TA_SECURITY)
        return 0;
    cb_ta_require(&cb_ta_labelled, result);
    labelled_text(text, LABEL_SIZE);
    return 1;
}

#else

static struct cb_file read_original(void) {
    return cb_read_library("labelled_text");
}

CB_CALLS_LOADED_CODE static int run_copy(struct cb_file copy) {
    cb_write_file("copy.so", copy);
    void *handle = dlopen("./copy.so", RTLD_NOW | RTLD_LOCAL);
    void *function = handle ? dlsym(handle, "labelled_text") : NULL;
    if (!function)
        cb_fail("error: %s", dlerror());
    ((void (*)(void *, size_t))function)(text, LABEL_SIZE);
    dlclose(handle);
    return 1;
}

#endif

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    labelled_text(text, LABEL_SIZE);
    cb_prove();
    struct cb_file marker = cb_read_file("marker");
    struct cb_file copy = read_original();
    unsigned char *label = memmem(copy.bytes, copy.size, LABEL, LABEL_SIZE);
    if (!label || marker.size != LABEL_SIZE)
        cb_fail("error: the library's file shows no label to change; is it encrypted?");

    cb_say("attempt", "load a changed copy");
    memcpy(label, marker.bytes, LABEL_SIZE);
    int ran = run_copy(copy);
    if (ran)
        cb_say("reached", "%s the changed copy ran", text);

    /* This puts the original back, and shows that the change alone was the cause. */
    memcpy(label, LABEL, LABEL_SIZE);
    if (!run_copy(copy))
        cb_fail("error: an unchanged copy is refused too");
    if (!ran)
        cb_say("refused", "TEEC_ERROR_SECURITY, while an unchanged copy loads");
    return 0;
}
