#include "faulty.h"
#include "libfaulty.h"
#include "probe.h"

static char found[FOUND_SIZE];

static int begins(const char *error, const char *attempt) {
    if (cb_is("error", error))
        cb_attempt(attempt);
    return cb_is("error", error);
}

static int32_t commit(const char *marker) {
    if (begins("use-after-free", "read a freed block after 1,024 new ones took the marker"))
        return use_after_free(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("use-after-reuse", "read a freed block once it is handed out again"))
        return use_after_reuse(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("use-after-return", "read an array of a call that has returned"))
        return use_after_return(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("double-free", "free a block twice, to be given one that is in use"))
        return free_twice(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("uninitialised", "read an unset array where an earlier call left the marker"))
        return read_uninitialised(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("forge", "read through a pointer made from an integer"))
        return forge_pointer(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("jump", "write at an index that lies in the next block"))
        return jump_guard(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("underflow", "write back from a block's start into its neighbour"))
        return run_under(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("off-by-one", "use the first byte past a block of 33"))
        return off_by_one(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("wrap", "fill a block whose size has wrapped around"))
        return wrap_size(marker, CB_MARKER_SIZE, found, sizeof found);
    if (begins("copy", "give memcpy more than its destination holds"))
        return copy_too_much(marker, CB_MARKER_SIZE, found, sizeof found);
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
