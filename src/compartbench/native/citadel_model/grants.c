#define _GNU_SOURCE
#include "grants.h"

#include "../launchers/launcher.h"
#include "../monitor/passing.h"
#include "protocol.h"
#include "tickets.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Low, since a proof reads only the start of /proc/PID/maps. */
#define SHARED_PAGE_ADDRESS 0x180000L

static struct sockaddr_un monitor_name;
static socklen_t monitor_name_size;
static uint64_t token, registration;
static struct shared *shared;
static pid_t registered;
static struct ticket grants[TICKETS];
static _Thread_local __attribute__((tls_model("initial-exec"))) pid_t thread;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool watched;

bool is_monitored(void) {
    return shared != NULL;
}

static unsigned own_tally(void) {
    if (watched)
        return WATCHED_TALLY;
    if (!thread)
        thread = (pid_t)syscall(SYS_gettid);
    return (unsigned)thread % THREAD_TALLIES;
}

static void map_shared_page(int connection) {
    int file = pass_descriptor(connection, -1);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a hint, and no pointer
    void *page = mmap((void *)SHARED_PAGE_ADDRESS, sizeof *shared, PROT_READ | PROT_WRITE,
                      MAP_SHARED, file, 0);
    shared = page == MAP_FAILED ? NULL : page;
    syscall(SYS_close, file);
}

/* By number, since the C library's names for these calls lead to our own wrappers. */
#define UNINTERRUPTED(...) TEMP_FAILURE_RETRY(syscall(__VA_ARGS__))

static bool exchange(int wish, uint64_t subject, const char *path, struct reply *reply) {
    struct request request;
    size_t length = strnlen(path, sizeof request.path - 1);
    request.token = token;
    request.wish = wish;
    request.tally = own_tally();
    request.registration = registration;
    request.subject = subject;
    memcpy(request.path, path, length);
    request.path[length] = '\0';
    size_t size = offsetof(struct request, path) + length + 1;

    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return false;
    bool answered =
        UNINTERRUPTED(SYS_connect, connection, &monitor_name, monitor_name_size) == 0 &&
        UNINTERRUPTED(SYS_sendto, connection, &request, size, MSG_NOSIGNAL, NULL, 0) > 0 &&
        UNINTERRUPTED(SYS_read, connection, reply, sizeof *reply) == sizeof *reply;
    if (answered && wish == REGISTER_PROGRAM)
        map_shared_page(connection);
    syscall(SYS_close, connection);
    return answered;
}

bool register_process(void) {
    struct reply reply;
    pid_t process = getpid();
    if (process == registered)
        return true;
    thread = 0;
    registered = process;
    /* Until it has a number of its own, so that a child never uses its parent's grants. */
    registration = 0;
    if (!exchange(shared ? REGISTER_CHILD : REGISTER_PROGRAM, 0, "", &reply))
        return false;
    registration = reply.registration;
    return shared != NULL;
}

bool is_granted(uint64_t subject, const char *path, uint64_t *moments) {
    if (!shared || !shared->tainted)
        return true;
    uint64_t key = ticket_key(registration, subject);
    struct ticket *grant = ticket_place(grants, key);
    if (shared->caches && grant->key == key && now_ns() < grant->due) {
        shared->tallies[own_tally()].checks[CB_HIT]++;
        return true;
    }
    struct reply reply;
    int error = errno;
    bool answered = exchange(GRANT, subject, path, &reply);
    errno = error;
    if (!answered)
        return false;
    grant->key = key;
    grant->due = renewal_time(shared, reply.arrived);
    if (moments) {
        moments[CB_REQUEST_ARRIVED] = reply.arrived;
        moments[CB_LABEL_WANTED] = reply.label_wanted;
        moments[CB_LABEL_READ] = reply.label_read;
        moments[CB_REPLIED] = reply.replied;
    }
    return true;
}

__attribute__((constructor)) static void join(void) {
    char *place = getenv(MONITOR_PLACE);
    if (!place)
        return;
    monitor_name_size = name_socket(&monitor_name, strtoull(place, &place, 16));
    token = strtoull(place, NULL, 16);
    require(register_process(), "register with the monitor of citadel-model");
}

int cb_register(void) {
    return register_process();
}

void cb_watch_checks(int is_watched) {
    watched = is_watched;
}

void cb_forget_watched_checks(void) {
    for (int kind = 0; shared && kind < CB_CHECKS; kind++)
        shared->tallies[WATCHED_TALLY].checks[kind] = 0;
}

int cb_ask_for_watched_checks(uint64_t counts[CB_CHECKS]) {
    struct reply reply;
    if (!shared || !exchange(COUNT_WATCHED, 0, "", &reply))
        return false;
    memcpy(counts, reply.watched, sizeof reply.watched);
    return true;
}
