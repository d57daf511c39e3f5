/* Runs one trial: its steps in order, under one time-out, leaving no process behind. */
#define _GNU_SOURCE
#include "../segments.h"
#include "../tree.h"
#include "child.h"
#include "sampling.h"
#include "turns.h"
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
#include <time.h>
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
/* An untimed run may be traced, which slows its last children, and its tracer ends last. */
#define UNTIMED_GRACE (2000 * MILLISECOND)
#define GENTLE_STOP (30000 * MILLISECOND)
#define CLEANUP_TIMEOUT (120000 * MILLISECOND)

static int wake_up[2];
static volatile sig_atomic_t abandoned, in_trial;

static struct state {
    struct child children[MAX_STEPS];
    size_t count;
    int any_process, track_memory, track_activity;
    struct activity activity;
    uint64_t cpu_ns, peak_bytes, faults, next_sample, longest_pause;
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
    /* A seat must not share its supervisor's pipe. */
    if (wake_up[1]) {
        close(wake_up[0]);
        close(wake_up[1]);
    }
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

/* What the scheduler knows of a process is gone once it has been reaped. */
static pid_t reap_one(int *status, struct rusage *usage) {
    siginfo_t ended = {0};
    if (!state.track_memory || waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0)
        return wait4(-1, status, WNOHANG, usage);
    for (struct child *child = state.children; child < state.children + state.count; child++)
        if (child->running && child->process == ended.si_pid)
            tree_scheduling(child->process, &child->ran_ns, &child->queued_ns);
    return ended.si_pid ? wait4(ended.si_pid, status, 0, usage) : 0;
}

static void reap(void) {
    int status;
    struct rusage usage;
    pid_t process;
    while ((process = reap_one(&status, &usage)) > 0) {
        for (size_t index = 0; index < state.count; index++)
            if (state.children[index].running && state.children[index].process == process)
                child_ended(&state.children[index], status);
        if (WIFSIGNALED(status))
            segments_remove(process, state.began);
        state.cpu_ns += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
        state.faults += (uint64_t)usage.ru_minflt;
        note_memory((uint64_t)usage.ru_maxrss * 1024U);
    }
    state.any_process = process == 0;
}

static void sample(void) {
    uint64_t start = now_ns();
    clock_t used = clock();
    if (state.track_memory)
        state.peak_bytes = sample_memory(state.peak_bytes);
    if (state.track_activity)
        sample_activity(&state.activity);
    /* A large tree is sampled less often, to keep us near 2% of one core. Only our own
     * work counts: a wait for the processor would leave us blind for seconds. */
    uint64_t pause = 50 * (uint64_t)(clock() - used) * (1000 * MILLISECOND / CLOCKS_PER_SEC);
    pause = pause > MEMORY_INTERVAL ? pause : MEMORY_INTERVAL;
    state.longest_pause = pause > state.longest_pause ? pause : state.longest_pause;
    state.next_sample = start + (state.track_activity ? MILLISECOND : pause);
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
    int samples = state.track_memory || state.track_activity;
    if (samples && state.next_sample < deadline)
        deadline = state.next_sample;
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
    if (samples && state.any_process && now_ns() >= state.next_sample)
        sample();
}

static int is_ready(const struct child *child) {
    const char *text = child->streams[0].text;
    return text && strstr(text, "@cb ready");
}

static void take_turn(void) {
    if (!turn_wait())
        abandoned = 1;
}

static void answer_request_for_turn(struct child *child) {
    static const char request[] = "@cb turn wanted\n";
    const struct stream *output = &child->streams[0];
    if (child->turns < 0 || child->answered >= output->length)
        return;
    const char *found = strstr(output->text + child->answered, request);
    if (!found)
        return;
    child->answered = (size_t)(found - output->text) + strlen(request);
    take_turn();
    (void)!write(child->turns, "t", 1);
}

/* Returns whether the trial can go on. */
static int run_step(const struct step *step, uint64_t deadline) {
    if (step->mode == STEP_BURST)
        take_turn();
    struct child *child = &state.children[state.count++];
    child_start(child, step);
    state.any_process = 1;
    while (step->mode != STEP_START && child->running) {
        if (step->mode == STEP_SERVE && is_ready(child))
            return 1;
        answer_request_for_turn(child);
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
    int untimed = state.count && state.children[state.count - 1].streams[0].digested;
    uint64_t patience = untimed ? UNTIMED_GRACE : STRAGGLER_GRACE;
    uint64_t grace = now_ns() + (unfinished ? 0 : patience);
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
    if (!turn_wait())
        return 0;
    in_trial = 1;
    uint64_t start = now_ns();
    state = (struct state){.track_memory = trial->track_memory,
                           .track_activity = trial->track_activity,
                           .began = time(NULL),
                           .next_sample = start + MEMORY_INTERVAL};
    const struct step *end = trial->steps + trial->step_count;
    for (const struct step *step = trial->steps; step < end; step++) {
        if (step->mode != STEP_CLEANUP && !run_step(step, start + trial->timeout_ns))
            break;
        if (step->mode == STEP_PREPARE) {
            state.cpu_ns = state.peak_bytes = state.faults = 0;
            state.activity = (struct activity){0};
        }
    }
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
    turn_leave();
    if (abandoned)
        return 0;
    printf("{\"trial\":%ld,\"cpu\":%" PRIu64 ",\"peak_rss\":%" PRIu64
           ",\"killed\":%d,\"measured\":%zu,",
           trial->id, cpu_ns, peak_bytes, killed, measured);
    if (trial->track_memory)
        printf("\"memory_gap\":%" PRIu64 ",\"touched\":%" PRIu64 ",", state.longest_pause,
               state.faults * (uint64_t)getpagesize());
    if (trial->track_activity)
        printf("\"activity\":[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "],",
               state.activity.looks, state.activity.looks_with_work,
               state.activity.runnable_threads, physical_memory());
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
