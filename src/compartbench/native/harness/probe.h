/* What a probe says. It reports what happened, and the controller gives the outcome. */
#ifndef COMPARTBENCH_PROBE_H
#define COMPARTBENCH_PROBE_H

#include "cheri_fault.h"
#include "compartbench.h"
#include "signal_origin.h"

#include <stdlib.h>
#include <string.h>

enum { CB_MARKER_SIZE = 32 };

static inline void cb_tell_time(const char *key) {
    cb_say(key, "%llu", (unsigned long long)cb_wall_clock());
}

/* Shows that the program came to its end by itself, and whether its launcher waited for that. */
static inline void cb_tell_end(void) {
    cb_tell_time("ended");
}

/* From here on the program reports how it ends, since a launcher's exit status may say anything. */
static inline void cb_watch(void) {
    static int watching;
    if (watching)
        return;
    watching = 1;
    cb_prove();
    cb_watch_for_capability_faults();
    cb_watch_for_signals();
    atexit(cb_tell_end);
    cb_say("watching", "yes");
}

/* The last thing before the attempt, so that a later crash is known to be the attempt's. */
static inline void cb_attempt(const char *what) {
    if (cb_library_fault)
        cb_fail("a library failed before the attempt: %s", cb_library_fault);
    cb_watch();
    cb_say("attempt", "%s", what);
}

/* Whether a mechanism stopped the library's call. A time-out or a kill from outside is no wall. */
static inline int cb_library_was_stopped(void) {
    const char *fault = cb_library_fault;
    if (fault && (strstr(fault, "no answer") || strstr(fault, "SIGKILL") || strstr(fault, "exit")))
        cb_fail("%s", fault);
    if (fault)
        cb_say("refused", "%s", fault);
    return fault != NULL;
}

/* Ends an attempt that should have brought the marker into `found`. */
static inline void cb_conclude(const char *marker, const char *found, size_t size,
                               const char *otherwise) {
    if (cb_library_was_stopped())
        return;
    for (size_t offset = 0; offset + CB_MARKER_SIZE <= size; offset++) {
        if (memcmp(found + offset, marker, CB_MARKER_SIZE) == 0) {
            cb_say("reached", "%.*s", CB_MARKER_SIZE, found + offset);
            return;
        }
    }
    cb_say("refused", "%s", otherwise);
}

#endif
