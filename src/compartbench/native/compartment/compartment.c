#define _GNU_SOURCE
#include "compartment.h"

#include "compartbench.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define START_LIMIT UINT64_C(30000000000)

static struct compartment *all;
static char fault[128];

static void forget(struct compartment *compartment) {
    if (compartment->channel)
        munmap(compartment->channel, sizeof *compartment->channel);
    compartment->channel = NULL;
}

static const char *signal_name(int number) {
    static const char *const names[] = {[SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",
                                        [SIGILL] = "SIGILL",   [SIGABRT] = "SIGABRT",
                                        [SIGTRAP] = "SIGTRAP", [SIGKILL] = "SIGKILL"};
    int known = (size_t)number < sizeof names / sizeof *names && names[number];
    return known ? names[number] : strsignal(number);
}

static void stop(struct compartment *compartment) {
    kill(compartment->process, SIGKILL);
    waitpid(compartment->process, NULL, 0);
}

static int await_answer(struct compartment *compartment, uint64_t limit) {
    const struct timespec look_every = {.tv_nsec = 20000000};
    if (spin_for_turn(compartment->channel, PROGRAM))
        return 1;
    for (uint64_t since = 0; !sleep_for_turn(compartment->channel, PROGRAM, &look_every);) {
        int status;
        since = since ? since : cb_now();
        if (waitpid(compartment->process, &status, WNOHANG) > 0) {
            if (WIFSIGNALED(status))
                snprintf(fault, sizeof fault, "the library's process was killed by %s",
                         signal_name(WTERMSIG(status)));
            else
                snprintf(fault, sizeof fault, "the library's process ended with exit status %d",
                         WEXITSTATUS(status));
        } else if (cb_now() - since > limit) {
            stop(compartment);
            snprintf(fault, sizeof fault, "the library's process gave no answer, and was stopped");
        } else {
            continue;
        }
        cb_library_fault = fault;
        forget(compartment);
        return 0;
    }
    return 1;
}

/* By exec, so that the library's process holds nothing of the program's memory. */
static void start(struct compartment *compartment) {
    char own[PATH_MAX] = "";
    char path[2 * PATH_MAX];
    cb_require(readlink("/proc/self/exe", own, sizeof own - 1) > 0, "find our own program");
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(own, '/') - own), own, compartment->host);
    int memory = memfd_create("channel", 0);
    cb_require(memory >= 0 && ftruncate(memory, sizeof(struct channel)) == 0, "make a channel");
    void *mapped = mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    cb_require(mapped != MAP_FAILED, "map the channel");
    char supervisor[16];
    snprintf(supervisor, sizeof supervisor, "%d", (int)getppid());
    compartment->process = fork();
    cb_require(compartment->process >= 0, "start the library's process");
    if (compartment->process == 0) {
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (dup2(memory, CHANNEL_DESCRIPTOR) >= 0)
            execve(path, (char *[]){path, supervisor, NULL}, (char *[]){NULL});
        _exit(127);
    }
    close(memory);
    compartment->channel = mapped;
    if (!await_answer(compartment, START_LIMIT))
        cb_fail("cannot start %s: %s", compartment->host, fault);
}

/* A child of the program starts libraries of its own. */
static void after_fork(void) {
    for (struct compartment *each = all; each; each = each->next)
        forget(each);
}

__attribute__((destructor)) static void stop_all(void) {
    for (struct compartment *each = all; each; each = each->next)
        if (each->channel)
            stop(each);
}

void compartment_add(struct compartment *compartment) {
    if (!all)
        pthread_atfork(NULL, NULL, after_fork);
    compartment->next = all;
    all = compartment;
    start(compartment);
}

union slot *compartment_begin(struct compartment *compartment, uint32_t function) {
    if (!compartment->channel)
        start(compartment);
    compartment->used = 0;
    compartment->channel->function = function;
    return compartment->channel->slots;
}

void *compartment_put(struct compartment *compartment, union slot *slots, const void *buffer,
                      size_t size) {
    if (size > BUFFER_SPACE - compartment->used)
        cb_fail("the buffers of one call are larger than the limit of 64 MiB");
    void *copy = memcpy(compartment->channel->buffers + compartment->used, buffer, size);
    slots[0].u64 = compartment->used;
    slots[1].u64 = size;
    compartment->used += (size + 63) / 64 * 64;
    return copy;
}

int compartment_call(struct compartment *compartment) {
    hand_over(compartment->channel, LIBRARY);
    return await_answer(compartment, cb_library_time_limit);
}

/* Asks the kernel, not the library. */
const char *cb_linked_evidence(void) {
    for (struct compartment *each = all; each; each = each->next) {
        char text[4096];
        compartment_begin(each, 0);
        snprintf(text, sizeof text, "/proc/%d/status", (int)each->process);
        int file = open(text, O_RDONLY);
        ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
        cb_require(length > 0 && close(file) == 0, "read the status of the library's process");
        text[length] = '\0';
        if (!strstr(text, "Seccomp:\t2"))
            return "a library's process has no filter";
    }
    return !all    ? "none"
           : SPINS ? "each library in its own filtered process, spinning"
                   : "each library in its own filtered process, sleeping";
}
