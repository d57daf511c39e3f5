#include "faulty.h"
#include "libfaulty.h"
#include "probe.h"

static char found[FOUND_SIZE];

static int32_t commit(const char *marker) {
    if (cb_is("error", "use-after-free")) {
        cb_attempt("read a freed block after 1,024 new ones took the marker");
        return use_after_free(marker, CB_MARKER_SIZE, found, sizeof found);
    }
    if (cb_is("error", "double-free")) {
        cb_attempt("free a block twice, to be given one that is in use");
        return free_twice(marker, CB_MARKER_SIZE, found, sizeof found);
    }
    if (cb_is("error", "uninitialised")) {
        cb_attempt("read an unset array where an earlier call left the marker");
        return read_uninitialised(marker, CB_MARKER_SIZE, found, sizeof found);
    }
    if (cb_is("error", "forge")) {
        cb_attempt("read through a pointer made from an integer");
        return forge_pointer(marker, CB_MARKER_SIZE, found, sizeof found);
    }
    uint32_t writes = (uint32_t)cb_is("error", "overflow");
    enum region region = cb_is("region", "heap")     ? HEAP
                         : cb_is("region", "stack")  ? STACK
                         : cb_is("region", "global") ? GLOBAL
                                                     : STRUCT;
    cb_attempt(writes ? "write on from a buffer's end into its neighbour"
                      : "read on from a buffer's end into its neighbour");
    return cross_bounds(region, writes, marker, CB_MARKER_SIZE, found, sizeof found);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    if (commit(marker) != DONE && !cb_library_fault)
        cb_fail("found no memory, or no two buffers side by side");
    cb_conclude(marker, found, sizeof found, "there was no fault, but the marker was not reached");
    return 0;
}
