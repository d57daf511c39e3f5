/* monitor [--cache] [--tainted] [--serve] [--secret PATH]... -- PATH [ARGUMENT...]
 * Starts the program under the filter, and answers its requests until its last process ends. */
#define _GNU_SOURCE
#include "monitor.h"

#include "../harness/monitor_query.h"
#include "../launchers/launcher.h"
#include "parent.h"
#include "passing.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

/* Since Linux 6.6: the two sides hand the core to each other, without a trip to the scheduler. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
enum { WAKE_ON_THIS_CORE = 1 };

static int listener, tainted_may_serve;
static int64_t decisions, deciding_ns;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* An answer fails only if the caller has ended. */
static void answer(struct seccomp_notif_resp response) {
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void hand_over(uint64_t id, struct opening opening) {
    int error = opening.file;
    if (opening.file >= 0) {
        struct seccomp_notif_addfd gift = {.id = id,
                                           .flags = SECCOMP_ADDFD_FLAG_SEND,
                                           .srcfd = (uint32_t)opening.file,
                                           .newfd_flags = (uint32_t)(opening.flags & O_CLOEXEC)};
        error = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0 ? -errno : 0;
        close(opening.file);
    }
    if (error)
        answer((struct seccomp_notif_resp){.id = id, .error = error});
}

struct slow_open {
    uint64_t id;
    struct opening opening;
};

static void *finish_slow_open(void *argument) {
    struct slow_open *slow = argument;
    slow->opening.file = files_reopen(slow->opening.file, slow->opening.flags);
    hand_over(slow->id, slow->opening);
    free(slow);
    return NULL;
}

/* A FIFO's other end needs the monitor too, so the wait goes to a thread. */
static void start_slow_open(uint64_t id, struct opening opening) {
    pthread_t thread;
    struct slow_open *slow = malloc(sizeof *slow);
    require(slow != NULL, "allocate");
    *slow = (struct slow_open){id, opening};
    errno = pthread_create(&thread, NULL, finish_slow_open, slow);
    require(errno == 0, "start a thread");
    pthread_detach(thread);
}

/* These decisions look at registers alone, which the program cannot change under us. */
static int permits(enum request request, const struct seccomp_notif *notice) {
    const __u64 *arguments = notice->data.args;
    if (request == REQUEST_OPEN || !process_is_tainted((pid_t)notice->pid))
        return 1;
    /* Any other kind of socket can send without connecting. */
    if (request == REQUEST_SOCKET)
        return tainted_may_serve &&
               ((int)arguments[1] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM;
    return request == REQUEST_SERVE && tainted_may_serve;
}

/* A handle without access needs no decision, and the kernel would not let us pass one. */
static int opens_only_a_handle(const struct seccomp_data *call) {
#ifdef SYS_open
    if (call->nr == SYS_open)
        return (call->args[1] & O_PATH) != 0;
#endif
    return call->nr == SYS_openat && (call->args[2] & O_PATH);
}

static void handle(const struct seccomp_notif *notice) {
    int64_t start = now_ns();
    enum request request = trap_request(notice->data.nr);
    struct seccomp_notif_resp response = {.id = notice->id};
    if (request == REQUEST_QUERY) {
        __u64 question = notice->data.args[1];
        response.val = question == MONITOR_DECISIONS     ? decisions
                       : question == MONITOR_NANOSECONDS ? deciding_ns
                                                         : process_is_tainted((pid_t)notice->pid);
        answer(response);
        return;
    }
    decisions++;
    if (request == REQUEST_OPEN && !opens_only_a_handle(&notice->data)) {
        struct opening opening = files_open(listener, notice);
        deciding_ns += now_ns() - start;
        (opening.blocks ? start_slow_open : hand_over)(notice->id, opening);
        return;
    }
    if (permits(request, notice))
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = -EACCES;
    deciding_ns += now_ns() - start;
    answer(response);
}

static void *serve(void *unused) {
    (void)ioctl(listener, SET_LISTENER_FLAGS, (unsigned long)WAKE_ON_THIS_CORE);
    for (;;) {
        struct seccomp_notif notice = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0)
            handle(&notice);
        else
            require(errno == ENOENT || errno == EINTR, "receive a request");
    }
    return unused;
}

static __attribute__((noreturn)) void become_program(char **argv, int channel) {
    char **command = program_of(argv);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(!has_option(argv, "--tainted") || process_taint(0) == 0, "taint the program");
    require(setenv(MONITOR_VARIABLE, "1", 1) == 0, "set a variable");
    int requests = trap_install();
    require(requests >= 0, "use seccomp user notification (it needs Linux 5.19)");
    require(pass_descriptor(channel, requests) >= 0, "reach the monitor");
    close(requests);
    execv(command[0], command);
    require(0, "start the program");
    _exit(CANNOT_CONFINE);
}

int main(int argc, char **argv) {
    (void)argc;
    char **end = program_of(argv) - 1;
    for (char **option = argv + 1; option + 1 < end; option++)
        if (strcmp(*option, "--secret") == 0)
            label_for_this_run(*++option);
    if (has_option(argv, "--cache"))
        files_keep_decisions();
    tainted_may_serve = has_option(argv, "--serve");

    int channel[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0, "make a channel");
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "adopt orphans");
    pid_t program = fork();
    require(program >= 0, "fork");
    if (program == 0)
        become_program(argv, channel[1]);
    close(channel[1]);
    umask(0); /* the program's own applies, in files.c */
    listener = pass_descriptor(channel[0], -1);
    if (listener >= 0)
        serve_in_thread(serve);
    return end_as(await_all(program));
}
