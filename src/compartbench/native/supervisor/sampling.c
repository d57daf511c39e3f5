#define _GNU_SOURCE
#include "sampling.h"

#include "../tree.h"
#include "supervisor.h"

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

struct member {
    pid_t process, parent;
    uint64_t resident, proportional, own, shared;
};

struct family {
    struct member *members;
    size_t count, capacity;
    uint64_t sum, largest; /* of their resident memory */
};

static uint64_t larger(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

static uint64_t less_or_zero(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

static void add_member(pid_t process, pid_t parent, void *context) {
    struct family *family = context;
    if (family->count == family->capacity) {
        family->capacity = 2 * family->capacity + 16;
        family->members = resize(family->members, family->capacity * sizeof *family->members);
    }
    family->members[family->count++] = (struct member){.process = process, .parent = parent};
    uint64_t resident = tree_resident_bytes(process);
    family->largest = larger(family->largest, resident);
    family->sum += resident;
}

static void read_shares(struct member *member) {
    /* Between vfork and exec a child shows its parent's memory, which is counted already. */
    if (tree_share_memory(member->process, member->parent))
        return;
    member->resident = tree_resident_bytes(member->process);
    if (tree_shared_out(member->process, &member->proportional, &member->own))
        member->shared = less_or_zero(member->resident, member->own);
    else
        member->proportional = member->resident;
}

/* Processes are read one after another, so a page could count twice: again in a child that was
 * forked meanwhile, or in a process that another has left it to. So only those listed beforehand
 * are read, and each is billed only for what it still holds afterwards. */
static uint64_t held_together(const struct family *family) {
    uint64_t proportional = 0;
    uint64_t own = 0;
    uint64_t most_shared = 0;
    for (size_t index = 0; index < family->count; index++)
        read_shares(&family->members[index]);
    for (size_t index = 0; index < family->count; index++) {
        const struct member *member = &family->members[index];
        uint64_t given_up = less_or_zero(member->resident, tree_resident_bytes(member->process));
        proportional += less_or_zero(member->proportional, given_up);
        own += less_or_zero(member->own, given_up);
        most_shared = larger(most_shared, less_or_zero(member->shared, given_up));
    }
    /* A lone process is billed its libraries in full, so a tree must be too, or splitting a
     * program in two would seem to save memory. */
    return larger(proportional, own + most_shared);
}

/* The kernel keeps the peak of each process, but not the peak of their sum. Pages that they share
 * must count once, which is slow to find out, and so is done only where it could be a new peak. */
uint64_t sample_memory(uint64_t peak) {
    struct family family = {.largest = peak};
    tree_visit_descendants(getpid(), add_member, &family);
    uint64_t together = family.sum > family.largest ? held_together(&family) : 0;
    free(family.members);
    return larger(family.largest, together);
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
