/* Runs one trial: its steps in order, under one time-out, leaving no process behind. */
#define _GNU_SOURCE
#include "../segments.h"
#include "../tree.h"
#include "child.h"
#include "watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef POLLRDHUP
#define POLLRDHUP 0
#endif

#ifdef __FreeBSD__
/* Some releases report the end of a pipe only to a new poll, if no event was asked for. */
#define LONGEST_WAIT_MS 1000
#else
#define LONGEST_WAIT_MS 60000
#endif

#define MILLISECOND UINT64_C(1000000)
#define MEMORY_INTERVAL (5 * MILLISECOND)
/* A sandbox's helpers may end just after it, and their CPU time counts. */
#define STRAGGLER_GRACE (250 * MILLISECOND)
#define GENTLE_STOP (30000 * MILLISECOND)
#define CLEANUP_TIMEOUT (120000 * MILLISECOND)

static int wake_up[2];
static volatile sig_atomic_t abandoned, in_trial;

static struct state {
    struct child children[MAX_STEPS];
    size_t count;
    int any_process, track_memory;
    uint64_t cpu_ns, peak_bytes, next_memory_sample;
    time_t began;
} state;

static void on_signal(int number) {
    int error = errno;
    if (number != SIGCHLD && number != SIGPIPE) {
        if (!in_trial)
            _exit(1);
        abandoned = 1;
    }
    (void)!write(wake_up[1], "", 1);
    errno = error;
}

void trial_init(void) {
    if (pipe2(wake_up, O_CLOEXEC | O_NONBLOCK) < 0)
        die("make a pipe");
    if (tree_adopt_orphans() < 0)
        die("follow child processes");
    /* Handlers, unlike ignored signals, are not passed on to workloads. */
    const int signals[] = {SIGCHLD, SIGPIPE, SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
        sigaction(signals[index], &action, NULL);
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_usec * 1000U;
}

static void note_memory(uint64_t bytes) {
    if (bytes > state.peak_bytes)
        state.peak_bytes = bytes;
}

static void reap(void) {
    int status;
    struct rusage usage;
    pid_t process;
    while ((process = wait4(-1, &status, WNOHANG, &usage)) > 0) {
        for (size_t index = 0; index < state.count; index++)
            if (state.children[index].running && state.children[index].process == process)
                child_ended(&state.children[index], status);
        if (WIFSIGNALED(status))
            segments_remove(process, state.began);
        state.cpu_ns += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
        note_memory((uint64_t)usage.ru_maxrss * 1024U);
    }
    state.any_process = process == 0;
}

struct tally {
    uint64_t bytes;
    size_t processes;
};

static void add_resident(pid_t process, pid_t parent, void *context) {
    (void)parent;
    struct tally *tally = context;
    uint64_t bytes = tree_resident_bytes(process);
    note_memory(bytes);
    tally->bytes += bytes;
    tally->processes++;
}

static void add_share(pid_t process, pid_t parent, void *total) {
    uint64_t bytes;
    /* Between vfork and exec a child shows its parent's memory, which is counted already. */
    if (!tree_share_memory(process, parent))
        *(uint64_t *)total += tree_proportional_bytes(process, &bytes) ? bytes
                                                                       : tree_resident_bytes(process);
}

/* The kernel keeps the peak of each process, but not the peak of their sum. Pages that they share
 * must count once, which is slow to find out, and so is done only where it could be a new peak. */
static void sample_memory(void) {
    uint64_t start = now_ns();
    struct tally resident = {0};
    tree_visit_descendants(getpid(), add_resident, &resident);
    if (resident.processes > 1 && resident.bytes > state.peak_bytes) {
        uint64_t total = 0;
        tree_visit_descendants(getpid(), add_share, &total);
        note_memory(total);
    }
    /* A large tree is sampled less often, to keep us near 2% of one core. */
    uint64_t pause = 50 * (now_ns() - start);
    state.next_memory_sample = start + (pause > MEMORY_INTERVAL ? pause : MEMORY_INTERVAL);
}

static void wait_for_news(uint64_t deadline) {
    struct pollfd watched[3 + 2 * MAX_STEPS] = {
        {.fd = wake_up[0], .events = POLLIN},
        {.fd = abandoned ? -1 : STDIN_FILENO, .events = POLLRDHUP},
        {.fd = abandoned ? -1 : STDOUT_FILENO},
    };
    size_t streams = 2 * state.count;
    for (size_t index = 0; index < streams; index++)
        watched[3 + index] = (struct pollfd){
            .fd = state.children[index / 2].streams[index % 2].descriptor, .events = POLLIN};
    if (state.track_memory && state.next_memory_sample < deadline)
        deadline = state.next_memory_sample;
    uint64_t next_reading = watch_poll();
    if (next_reading < deadline)
        deadline = next_reading;
    uint64_t now = now_ns();
    uint64_t wait_ms = deadline > now ? (deadline - now) / MILLISECOND + 1 : 0;
    poll(watched, (nfds_t)(3 + streams), wait_ms > LONGEST_WAIT_MS ? LONGEST_WAIT_MS : (int)wait_ms);
    char signals[256];
    if (read(wake_up[0], signals, sizeof signals) > 0)
        reap();
    if (watched[1].revents || watched[2].revents)
        abandoned = 1;
    for (size_t index = 0; index < streams; index++)
        if (watched[3 + index].revents)
            stream_read(&state.children[index / 2].streams[index % 2]);
    if (state.track_memory && state.any_process && now_ns() >= state.next_memory_sample)
        sample_memory();
}

static int is_ready(const struct child *child) {
    const char *text = child->streams[0].text;
    return text && strstr(text, "@cb ready");
}

/* Returns whether the trial can go on. */
static int run_step(const struct step *step, uint64_t deadline) {
    struct child *child = &state.children[state.count++];
    child_start(child, step);
    state.any_process = 1;
    while (step->mode != STEP_START && child->running) {
        if (step->mode == STEP_SERVE && is_ready(child))
            return 1;
        if (abandoned && step->mode != STEP_CLEANUP)
            return 0;
        if (now_ns() >= deadline) {
            child->timed_out = 1;
            return 0;
        }
        wait_for_news(deadline);
    }
    return step->mode == STEP_START || (step->mode != STEP_SERVE && child->status == 0);
}

/* For a program that cannot be killed at any moment without harm, and has said so. */
static void stop_gently(struct child *child) {
    const char *text = child->streams[0].text;
    if (!child->running || !text || !strstr(text, "@cb stop gently"))
        return;
    kill(-child->process, SIGTERM);
    for (uint64_t deadline = now_ns() + GENTLE_STOP; child->running && now_ns() < deadline;)
        wait_for_news(deadline);
}

/* Returns whether anything had to be killed. */
static int end_all_processes(void) {
    int unfinished = 0;
    reap();
    for (size_t index = 0; index < state.count; index++)
        if (state.children[index].running)
            unfinished = state.children[index].stopped = 1;
    uint64_t grace = now_ns() + (unfinished ? 0 : STRAGGLER_GRACE);
    while (state.any_process && !abandoned && now_ns() < grace)
        wait_for_news(grace);
    int killed = state.any_process;
    for (size_t index = 0; index < state.count; index++)
        stop_gently(&state.children[index]);
    while (state.any_process) {
        tree_kill_children();
        wait_for_news(now_ns() + 10 * MILLISECOND);
    }
    return killed;
}

int trial_run(const struct trial *trial) {
    for (const struct preparation *next = trial->preparations; next; next = next->next)
        if (prepare(next) < 0)
            die(next->path);
    set_switches(trial->switches);
    state = (struct state){0};
    for (uint64_t rested = watch_begin(trial->watch); now_ns() < rested;) {
        wait_for_news(rested);
        if (abandoned)
            return 0;
    }
    in_trial = 1;
    uint64_t start = now_ns();
    state = (struct state){.track_memory = trial->track_memory,
                           .began = time(NULL),
                           .next_memory_sample = start + MEMORY_INTERVAL};
    const struct step *end = trial->steps + trial->step_count;
    for (const struct step *step = trial->steps; step < end; step++)
        if (step->mode != STEP_CLEANUP && !run_step(step, start + trial->timeout_ns))
            break;
    int killed = end_all_processes();
    size_t measured = state.count;
    uint64_t cpu_ns = state.cpu_ns;
    uint64_t peak_bytes = state.peak_bytes;
    for (const struct step *step = trial->steps; step < end; step++) {
        if (step->mode == STEP_CLEANUP && killed) {
            run_step(step, now_ns() + CLEANUP_TIMEOUT);
            end_all_processes();
        }
    }
    in_trial = 0;
    if (abandoned)
        return 0;
    printf("{\"trial\":%ld,\"cpu\":%" PRIu64 ",\"peak_rss\":%" PRIu64
           ",\"killed\":%d,\"measured\":%zu,",
           trial->id, cpu_ns, peak_bytes, killed, measured);
    watch_print();
    fputs("\"steps\":[", stdout);
    for (size_t index = 0; index < state.count; index++) {
        if (index)
            putchar(',');
        child_finish(&state.children[index]);
    }
    puts("]}");
    return 1;
}
