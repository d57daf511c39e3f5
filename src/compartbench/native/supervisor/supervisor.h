/* The supervisor runs rounds on a target. docs/contributing.md describes its input and output. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_STEPS = 64 };

enum step_mode {
    STEP_RUN,     /* wait for its end; a failure ends the trial */
    STEP_SERVE,   /* wait until it says that it is ready, and stop it after the trial */
    STEP_START,   /* do not wait at all, and stop it after the trial */
    STEP_CLEANUP, /* run only if the supervisor had to kill something */
    STEP_PREPARE, /* as STEP_RUN, and the CPU time and memory so far are not billed */
    STEP_SLICED,  /* as STEP_RUN; it asks for each turn, and gets it as a byte of input */
    STEP_BURST,   /* as STEP_RUN, in a turn of its own */
};

struct step {
    enum step_mode mode;
    long user;         /* -1: stay as we are */
    size_t keep;       /* bytes of standard output to keep, from its end */
    const char *cores; /* empty: anywhere */
    const char *directory;
    const char *input;  /* a file; empty: none */
    char **environment; /* NAME=VALUE, added to our own */
    char **argv;
    int digest; /* whether to take a checksum of each whole stream */
};

/* A file to write or, without content, a directory to empty before the steps. */
struct preparation {
    const char *path, *content;
    long user;
    struct preparation *next;
};

struct trial {
    long id;
    uint64_t timeout_ns;
    int track_memory, track_activity;
    struct preparation *preparations;
    char **watch, **switches; /* see watch.h */
    struct step steps[MAX_STEPS];
    size_t step_count;
};

/* plan.c: reads definitions up to the next round, and returns its words, or NULL at the end. */
char **plan_next_round(void);
const struct trial *plan_trial(const char *id);

/* main.c */
void join_workspace(void);

/* trial.c */
void trial_init(void);
/* Prints the result as JSON. Returns 0 if the controller has gone or told us to stop. */
int trial_run(const struct trial *trial);

/* scratch.c */
int prepare(const struct preparation *preparation);

/* system.c */
uint64_t now_ns(void);
uint64_t wall_clock_ns(void);
double other_runnable_tasks(void);
uint64_t pages_swapped(void);
/* What a hypervisor has withheld from all cores since boot. Zero where the kernel does not say. */
double seconds_stolen(void);
uint64_t physical_memory(void);
void print_usable_cores(void);
__attribute__((noreturn)) void die(const char *step);
void *resize(void *memory, size_t size);

#endif
