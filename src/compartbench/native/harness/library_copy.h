/* A shared library that the program is linked with cannot be unloaded. A copy of its file can. */
#ifndef CB_LIBRARY_COPY_H
#define CB_LIBRARY_COPY_H

#include "whole_file.h"

#include <dlfcn.h>

/* The file of the shared library that defines `function`. */
static inline struct cb_file cb_read_library(const char *function) {
    Dl_info found;
    void *address = dlsym(RTLD_NEXT, function);
    if (!address || !dladdr(address, &found))
        cb_fail("error: %s is in no shared library, so there is nothing to load", function);
    return cb_read_file(found.dli_fname);
}

#endif
