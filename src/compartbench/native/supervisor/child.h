/* One running step: its process, its output and how it ended. */
#ifndef CHILD_H
#define CHILD_H

#include "supervisor.h"

struct stream {
    int descriptor; /* -1 once closed */
    char *text;
    size_t length, keep;
    int digested;
    uint64_t digest; /* FNV-1a of all that was read */
};

struct child {
    pid_t process;
    int running, status;
    int timed_out, stopped; /* stopped: still running when the trial was over */
    uint64_t start_ns, end_ns, start_wall_clock;
    uint64_t forked_ns, ran_ns, queued_ns; /* see tree_scheduling */
    struct stream streams[2];
    int turns;       /* for STEP_SLICED: our end of its input. Otherwise -1 */
    size_t answered; /* how much of its output has been searched for requests of a turn */
};

/* For a copy of the supervisor, which must not share its notes on children. */
void child_forget_all(void);
void child_start(struct child *child, const struct step *step);
void child_ended(struct child *child, int status);
/* Returns whether there may be more to read. */
int stream_read(struct stream *stream);
/* Prints the child as JSON and releases it. */
void child_finish(struct child *child);

#endif
