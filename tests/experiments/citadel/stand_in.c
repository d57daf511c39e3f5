/* Stands in for libcitadel, with no monitor behind it. It logs the first use of each function to
 * $STAND_IN_LOG, and refuses the one in $STAND_IN_REFUSES in the way that libcitadel does. */
#define _GNU_SOURCE
#include <citadel/citadel.h>
#include <citadel/shim.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* What shows that a program was linked with the library. */
const char stand_in_socket[] = "/run/citadel.socket";

static bool grants(const char *name, bool *logged) {
    const char *log = getenv("STAND_IN_LOG");
    const char *refused = getenv("STAND_IN_REFUSES");
    FILE *file = log && !*logged ? fopen(log, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", name);
        fclose(file);
    }
    *logged = true;
    return !refused || strcmp(refused, name) != 0;
}

#define DEFINE(type, name, parameters, arguments, sets_errno)                                      \
    type c_##name parameters {                                                                     \
        static bool logged;                                                                        \
        if (grants(#name, &logged))                                                                \
            return name arguments;                                                                 \
        if (sets_errno)                                                                            \
            errno = EPERM;                                                                         \
        return -EPERM;                                                                             \
    }
STAND_IN_WRAPPERS(DEFINE)

#define ASK(name, parameters)                                                                      \
    bool citadel_##name parameters {                                                               \
        static bool logged;                                                                        \
        return grants(#name, &logged);                                                             \
    }
ASK(init, (void))
ASK(pty, (void))
ASK(parent_pipe, (void))
ASK(file_claim, (__attribute__((unused)) const char *path, __attribute__((unused)) size_t length))

void cache_on_fork(void) {
    static bool logged;
    grants("cache_on_fork", &logged);
}

void *c_shmat(int id, const void *place, int how) {
    static bool logged;
    return grants("shmat", &logged) ? shmat(id, place, how) : (void *)-EPERM;
}

pid_t c_fork(void) {
    static bool logged;
    pid_t child = grants("fork", &logged) ? fork() : -1;
    if (child == 0)
        citadel_init();
    return child;
}
