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
#include <sys/wait.h>
#include <unistd.h>

#define START_LIMIT UINT64_C(30000000000)
#define QUIET UINT64_C(200000000)
enum { KEPT_OUTPUT = 32768 };

struct census census;
static char **command;
static struct replica {
    pid_t process;
    int ready;
} *replicas;
static int output[2];
static char heard[KEPT_OUTPUT + 1];
static size_t heard_length;

void replicas_init(char **words, size_t most) {
    command = words;
    replicas = cb_allocate(most * sizeof *replicas);
    cb_require(tree_adopt_orphans() == 0 && pipe2(output, O_CLOEXEC) == 0, "set up");
}

static void reap(void) {
    for (pid_t process; (process = waitpid(-1, NULL, WNOHANG)) > 0;) {
        for (struct replica *each = replicas; each < replicas + census.started; each++) {
            if (each->process == process) {
                census.alive--;
                census.ready -= (size_t)each->ready;
                *each = (struct replica){0};
            }
        }
    }
}

void replicas_wait(int milliseconds) {
    if (poll(&(struct pollfd){.fd = output[0], .events = POLLIN}, 1, milliseconds) > 0) {
        if (heard_length > KEPT_OUTPUT / 2) {
            memmove(heard, heard + heard_length - KEPT_OUTPUT / 4, KEPT_OUTPUT / 4);
            heard_length = KEPT_OUTPUT / 4;
        }
        ssize_t count = read(output[0], heard + heard_length, KEPT_OUTPUT - heard_length);
        heard_length += count > 0 ? (size_t)count : 0;
        heard[heard_length] = '\0';
    }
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

static __attribute__((noreturn)) void become_replica(void) {
    fill_blanks(command);
    fill_blanks(cb_arguments);
    for (char **word = cb_arguments; *word; word++)
        if (strncmp(*word, "env=", 4) == 0)
            putenv(*word + 4);
    tree_die_with_parent();
    if (dup2(output[1], STDOUT_FILENO) >= 0 && dup2(output[1], STDERR_FILENO) >= 0)
        execvp(command[0], command);
    cb_fail("cannot start %s: %s", command[0], strerror(errno));
}

static void add_resident(pid_t process, pid_t parent, void *total) {
    (void)parent;
    *(uint64_t *)total += tree_resident_bytes(process);
}

/* A program that does not say when it is ready is taken as ready once it has stopped growing or,
 * after the first, has nearly the first one's size. Gives that moment, or 0. */
static uint64_t grown(pid_t process, uint64_t *size, uint64_t *changed) {
    static uint64_t first_size;
    uint64_t now_size = tree_resident_bytes(process);
    tree_visit_descendants(process, add_resident, &now_size);
    if (now_size > *size + *size / 100) {
        *size = now_size;
        *changed = cb_now();
    }
    if (cb_now() - *changed < QUIET && (!first_size || *size < first_size / 10 * 9))
        return 0;
    first_size = first_size ? first_size : *size;
    return *changed;
}

/* Returns once the replica has left our own image behind. */
static pid_t spawn(void) {
    int gate[2];
    char nothing;
    if (pipe2(gate, O_CLOEXEC) < 0)
        return -1;
    pid_t process = fork();
    if (process == 0)
        become_replica();
    close(gate[1]);
    (void)!read(gate[0], &nothing, 1);
    close(gate[0]);
    return process;
}

enum start replicas_add(uint64_t *nanoseconds) {
    const char *sign = cb_text_or("ready", NULL);
    heard[heard_length = 0] = '\0';
    uint64_t began = cb_now();
    struct replica *replica = &replicas[census.started];
    if ((replica->process = spawn()) < 0)
        return NO_PROCESS;
    census.started++;
    census.alive++;
    for (uint64_t size = 0, changed = began; cb_now() - began < START_LIMIT;) {
        if (!sign)
            usleep((useconds_t)(50 + (cb_now() - began) / 20000));
        replicas_wait(sign ? 20 : 0);
        if (!replica->process)
            return ENDED;
        uint64_t ready = !sign ? grown(replica->process, &size, &changed)
                         : memmem(heard, heard_length, sign, strlen(sign)) ? cb_now()
                                                                          : 0;
        if (ready) {
            *nanoseconds = ready - began;
            replica->ready = 1;
            census.ready++;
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
