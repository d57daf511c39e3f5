/* A model of what Citadel's design costs (Bell-Thomas, 2020): a library in the program keeps
 * grants, and asks a monitor for those it lacks. Nothing enforces them. See docs/monitors.md. */
#ifndef CITADEL_MODEL_PROTOCOL_H
#define CITADEL_MODEL_PROTOCOL_H

#include "monitor_client.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

/* "ADDRESS TOKEN", in hexadecimal. Any local user can see the address, but not the token. */
#define MONITOR_PLACE "COMPARTBENCH_CITADEL_MODEL"
/* Stands for the attribute in which Citadel's kernel keeps an object's identifier. */
#define LABEL_ATTRIBUTE "user.compartbench.identifier"

enum { LABEL_BYTES = 33, CACHE_LINE = 64 };
enum { THREAD_TALLIES = 64, WATCHED_TALLY = THREAD_TALLIES, TALLIES };

/* The monitor's page, which the program maps. A hit never leaves the caller, so it is added here
 * by the caller. Only the monitor adds the rest, and reads the counts. Threads are spread over the
 * tallies, or their hits would fight over one cache line. */
struct shared {
    uint64_t lifetime_ns;
    int tainted, caches;
    struct {
        _Alignas(CACHE_LINE) _Atomic uint64_t checks[CB_CHECKS];
    } tallies[TALLIES];
};

/* One to a connection, as in Citadel. */
struct request {
    uint64_t token;
    /* A new program wants the shared page too. A forked child has it. */
    enum { REGISTER_PROGRAM, REGISTER_CHILD, GRANT, COUNT_WATCHED } wish;
    unsigned tally;
    uint64_t registration, subject;
    char path[PATH_MAX]; /* empty unless the subject is named by one; sent up to its end */
};

struct reply {
    uint64_t arrived, label_wanted, label_read, replied;
    /* The number of a new registration. A process ID would outlive an exec, and is used again. */
    uint64_t registration;
    uint64_t watched[CB_CHECKS];
};

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Citadel's tickets last 15 s, and its library renews them a second early. */
static inline uint64_t renewal_time(const struct shared *shared, uint64_t granted) {
    return granted + shared->lifetime_ns / 15 * 14;
}

/* An abstract name, which leaves no file behind. Gives its length. */
static inline socklen_t name_socket(struct sockaddr_un *name, uint64_t address) {
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "compartbench-%" PRIx64,
                          address);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

#endif
