#define _GNU_SOURCE
#include "sampling.h"

#include "../tree.h"

#include <stddef.h>
#include <unistd.h>

struct resident {
    uint64_t sum, largest;
    size_t processes;
};

static void add_resident(pid_t process, pid_t parent, void *context) {
    (void)parent;
    struct resident *resident = context;
    uint64_t bytes = tree_resident_bytes(process);
    if (bytes > resident->largest)
        resident->largest = bytes;
    resident->sum += bytes;
    resident->processes++;
}

struct shares {
    uint64_t proportional, own;
    uint64_t most_shared; /* by any one process */
};

static void add_share(pid_t process, pid_t parent, void *context) {
    struct shares *shares = context;
    uint64_t proportional;
    uint64_t own;
    /* Between vfork and exec a child shows its parent's memory, which is counted already. */
    if (tree_share_memory(process, parent))
        return;
    int known = tree_shared_out(process, &proportional, &own);
    uint64_t resident = tree_resident_bytes(process);
    shares->proportional += known ? proportional : resident;
    shares->own += own;
    if (known && resident > own + shares->most_shared)
        shares->most_shared = resident - own;
}

static uint64_t larger(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

/* The kernel keeps the peak of each process, but not the peak of their sum. Pages that they share
 * must count once, which is slow to find out, and so is done only where it could be a new peak.
 * A lone process is billed its libraries in full, so a tree must be too, or splitting a program
 * in two would seem to save memory. */
uint64_t sample_memory(uint64_t peak) {
    struct resident resident = {.largest = peak};
    struct shares shares = {0};
    tree_visit_descendants(getpid(), add_resident, &resident);
    if (resident.processes > 1 && resident.sum > resident.largest)
        tree_visit_descendants(getpid(), add_share, &shares);
    return larger(resident.largest, larger(shares.proportional, shares.own + shares.most_shared));
}

static void add_runnable(pid_t process, pid_t parent, void *count) {
    (void)parent;
    *(uint64_t *)count += tree_runnable_threads(process);
}

void sample_activity(struct activity *activity) {
    uint64_t runnable = 0;
    tree_visit_descendants(getpid(), add_runnable, &runnable);
    activity->looks++;
    activity->looks_with_work += runnable > 0;
    activity->runnable_threads += runnable;
}
