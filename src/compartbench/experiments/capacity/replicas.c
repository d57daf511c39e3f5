#define _GNU_SOURCE
#include "replicas.h"

#include "../../native/tree.h"
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_LIMIT UINT64_C(30000000000)
#define FIRST_QUIET UINT64_C(1000000000)
#define LATER_QUIET UINT64_C(200000000)
enum { KEPT_OUTPUT = 32768, DRAINED_AT_ONCE = 4 };

struct census census;
static char **command;
static struct replica {
    pid_t process;
    int ready;
    /* Its own, so that no other's words can pass for its readiness. -1 once closed. */
    int output;
} *replicas;
static char heard[KEPT_OUTPUT + 1];
static size_t heard_length;
static struct rlimit usual_files;
/* The first replica's size when it seemed ready, and how long it took to get there. */
static uint64_t first_size, first_start;

void replicas_init(char **words, size_t most) {
    command = words;
    replicas = cb_allocate(most * sizeof *replicas);
    cb_require(tree_adopt_orphans() == 0 && getrlimit(RLIMIT_NOFILE, &usual_files) == 0, "set up");
    (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual_files.rlim_max, usual_files.rlim_max});
}

static void stop_listening(struct replica *replica) {
    if (replica->output >= 0)
        close(replica->output);
    replica->output = -1;
}

static void reap(void) {
    int status;
    for (pid_t process; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (struct replica *each = replicas; each < replicas + census.started; each++) {
            if (each->process == process) {
                census.alive--;
                census.ending = status;
                census.ready -= (size_t)each->ready;
                each->process = 0;
            }
        }
    }
}

/* A few in turn, so that the time for each replica does not grow with their count. */
static void drain_some(void) {
    static char discarded[1 << 16];
    static size_t next;
    for (int turn = 0; turn < DRAINED_AT_ONCE && census.started; turn++) {
        const struct replica *replica = &replicas[next++ % census.started];
        if (replica->ready && replica->output >= 0)
            (void)!read(replica->output, discarded, sizeof discarded);
    }
}

static void listen_to(struct replica *replica, int milliseconds) {
    if (poll(&(struct pollfd){.fd = replica->output, .events = POLLIN}, 1, milliseconds) <= 0)
        return;
    if (heard_length > KEPT_OUTPUT / 2) {
        memmove(heard, heard + heard_length - KEPT_OUTPUT / 4, KEPT_OUTPUT / 4);
        heard_length = KEPT_OUTPUT / 4;
    }
    ssize_t count = read(replica->output, heard + heard_length, KEPT_OUTPUT - heard_length);
    if (count == 0)
        stop_listening(replica);
    heard_length += count > 0 ? (size_t)count : 0;
    heard[heard_length] = '\0';
}

void replicas_wait(int milliseconds) {
    poll(NULL, 0, milliseconds);
    drain_some();
    reap();
}

const char *replicas_output(void) {
    return heard;
}

/* Containers need a name each and c18n a file each, so the command and its variables hold a blank
 * for the replica's number. */
static void fill_blanks(char **words) {
    char number[16];
    snprintf(number, sizeof number, "%08zu", census.started);
    for (char **word = words; *word; word++) {
        char *blank = strstr(*word, "-NUMBERED");
        if (blank)
            memcpy(blank + 1, number, 8);
    }
}

static __attribute__((noreturn)) void become_replica(int output) {
    (void)setrlimit(RLIMIT_NOFILE, &usual_files);
    fill_blanks(command);
    fill_blanks(cb_arguments);
    for (char **word = cb_arguments; *word; word++)
        if (strncmp(*word, "env=", 4) == 0)
            putenv(*word + 4);
    tree_die_with_parent();
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execvp(command[0], command);
    cb_fail("cannot start %s: %s", command[0], strerror(errno));
}

static void add_resident(pid_t process, pid_t parent, void *total) {
    (void)parent;
    *(uint64_t *)total += tree_resident_bytes(process);
}

static uint64_t size_of(pid_t process) {
    uint64_t size = tree_resident_bytes(process);
    tree_visit_descendants(process, add_resident, &size);
    return size;
}

/* A program that does not say when it is ready is taken as ready once it has stopped growing or,
 * after the first, has nearly the first one's size. Gives that moment, or 0. */
static uint64_t grown(pid_t process, uint64_t *size, uint64_t *changed) {
    uint64_t now_size = size_of(process);
    if (now_size > *size + *size / 100) {
        *size = now_size;
        *changed = cb_now();
    }
    uint64_t quiet = first_size ? LATER_QUIET + 2 * first_start : FIRST_QUIET;
    if (cb_now() - *changed < quiet && (!first_size || *size < first_size / 10 * 9))
        return 0;
    first_size = first_size ? first_size : *size;
    return *changed;
}

void replicas_settle(void) {
    uint64_t size = 0;
    for (uint64_t changed = cb_now(); size < first_size && cb_now() - changed < LATER_QUIET;) {
        pid_t last = replicas[census.started - 1].process;
        uint64_t now_size = last ? size_of(last) : 0;
        if (now_size > size) {
            size = now_size;
            changed = cb_now();
        }
        replicas_wait(5);
    }
}

int replicas_grew_late(void) {
    const uint64_t slack = UINT64_C(4) << 20;
    return first_size && replicas->process && size_of(replicas->process) > first_size / 2 * 3 + slack;
}

/* Returns once the replica has left our own image behind. */
static int spawn(struct replica *replica) {
    int gate[2];
    int output[2];
    char nothing;
    if (pipe2(output, O_CLOEXEC) < 0 || pipe2(gate, O_CLOEXEC) < 0)
        return 0;
    *replica = (struct replica){.process = fork(), .output = output[0]};
    if (replica->process == 0)
        become_replica(output[1]);
    close(output[1]);
    close(gate[1]);
    (void)!read(gate[0], &nothing, 1);
    close(gate[0]);
    return fcntl(output[0], F_SETFL, O_NONBLOCK) == 0 && replica->process > 0;
}

enum start replicas_add(uint64_t *nanoseconds) {
    const char *sign = cb_text_or("ready", NULL);
    heard[heard_length = 0] = '\0';
    uint64_t began = cb_now();
    struct replica *replica = &replicas[census.started];
    if (!spawn(replica))
        return NO_PROCESS;
    census.started++;
    census.alive++;
    for (uint64_t size = 0, changed = began; cb_now() - began < START_LIMIT;) {
        if (!sign)
            usleep((useconds_t)(50 + (cb_now() - began) / 20000));
        listen_to(replica, sign ? 20 : 0);
        replicas_wait(0);
        if (!replica->process) {
            listen_to(replica, 0);
            return ENDED;
        }
        uint64_t ready = !sign ? grown(replica->process, &size, &changed)
                         : memmem(heard, heard_length, sign, strlen(sign)) ? cb_now()
                                                                          : 0;
        if (ready) {
            *nanoseconds = ready - began;
            first_start = first_start ? first_start : *nanoseconds;
            replica->ready = 1;
            census.ready++;
            /* Ours says no more, so it need not cost a descriptor. */
            if (cb_is("subject", "integration"))
                stop_listening(replica);
            return STARTED;
        }
    }
    return TOO_SLOW;
}

static size_t reap_all(void) {
    size_t count = 0;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        count++;
    return count;
}

/* The children of those that die become ours, and are killed in the next pass. */
void replicas_kill(void) {
    for (tree_kill_children(); waitpid(-1, NULL, 0) > 0 || errno != ECHILD; tree_kill_children())
        while (reap_all())
            usleep(100);
    census.alive = census.ready = 0;
}
