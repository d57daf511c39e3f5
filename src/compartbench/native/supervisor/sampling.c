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

static void add_share(pid_t process, pid_t parent, void *total) {
    uint64_t bytes;
    /* Between vfork and exec a child shows its parent's memory, which is counted already. */
    if (!tree_share_memory(process, parent))
        *(uint64_t *)total += tree_proportional_bytes(process, &bytes) ? bytes
                                                                       : tree_resident_bytes(process);
}

/* The kernel keeps the peak of each process, but not the peak of their sum. Pages that they share
 * must count once, which is slow to find out, and so is done only where it could be a new peak. */
uint64_t sample_memory(uint64_t peak) {
    struct resident resident = {.largest = peak};
    uint64_t total = 0;
    tree_visit_descendants(getpid(), add_resident, &resident);
    if (resident.processes > 1 && resident.sum > resident.largest)
        tree_visit_descendants(getpid(), add_share, &total);
    return total > resident.largest ? total : resident.largest;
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
