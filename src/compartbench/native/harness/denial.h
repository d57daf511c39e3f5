/* For workloads whose calls a mechanism may refuse: a refusal is a result, and never a time. */
#ifndef COMPARTBENCH_DENIAL_H
#define COMPARTBENCH_DENIAL_H

#include "compartbench.h"

#include <errno.h>
#include <stdlib.h>

static inline int cb_is_denial(int error) {
#ifdef ENOTCAPABLE
    if (error == ENOTCAPABLE)
        return 1;
#endif
#ifdef ECAPMODE
    if (error == ECAPMODE)
        return 1;
#endif
    return error == EPERM || error == EACCES || error == ENOSYS || error == EROFS;
}

/* As cb_require, but a refusal ends the program well, with `metrics` (up to a NULL) denied. */
static inline void cb_require_allowed(int ok, const char *call, const char *const *metrics) {
    int error = errno;
    if (ok || !cb_is_denial(error)) {
        cb_require(ok, call);
        return;
    }
    for (; *metrics; metrics++)
        cb_say("denied", "%s %s gave %s", *metrics, call, cb_errno_name(error));
    cb_prove();
    exit(0);
}

#endif
