#define _GNU_SOURCE
#include "tree.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __FreeBSD__

#include <sys/param.h>

#include <sys/procctl.h>
#include <sys/sysctl.h>
#include <sys/user.h>

int tree_adopt_orphans(void) {
    return procctl(P_PID, getpid(), PROC_REAP_ACQUIRE, NULL);
}

void tree_die_with_parent(void) {
    int signal = SIGKILL;
    (void)procctl(P_PID, 0, PROC_PDEATHSIG_CTL, &signal);
}

void tree_visit_children(pid_t parent, tree_visitor *visit, void *context) {
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PROC};
    size_t size = 0;
    if (sysctl(name, 3, NULL, &size, NULL, 0) < 0)
        return;
    size += size / 4;
    struct kinfo_proc *all = malloc(size);
    if (all && sysctl(name, 3, all, &size, NULL, 0) == 0)
        for (size_t index = 0; index < size / sizeof *all; index++)
            if (all[index].ki_ppid == parent)
                visit(all[index].ki_pid, parent, context);
    free(all);
}

unsigned tree_runnable_threads(pid_t process) {
    static struct kinfo_proc threads[64];
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID | KERN_PROC_INC_THREAD, process};
    size_t size = sizeof threads;
    unsigned runnable = 0;
    if (sysctl(name, 4, threads, &size, NULL, 0) < 0 && errno != ENOMEM)
        return 0;
    for (size_t index = 0; index < size / sizeof *threads; index++)
        runnable += threads[index].ki_stat == SRUN;
    return runnable;
}

void tree_scheduling(pid_t process, uint64_t *ran, uint64_t *queued) {
    (void)process;
    *ran = *queued = 0;
}

uint64_t tree_resident_bytes(pid_t process) {
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, process};
    struct kinfo_proc facts;
    size_t size = sizeof facts;
    if (sysctl(name, 4, &facts, &size, NULL, 0) < 0 || size != sizeof facts)
        return 0;
    return (uint64_t)facts.ki_rssize * (uint64_t)getpagesize();
}

int tree_shared_out(pid_t process, uint64_t *proportional, uint64_t *own) {
    (void)process;
    *proportional = *own = 0;
    return 0;
}

/* By their size alone, which also holds for a child that has not yet touched its copy. */
int tree_share_memory(pid_t process, pid_t parent) {
    return parent != getpid() && tree_resident_bytes(process) == tree_resident_bytes(parent);
}

#else

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int tree_adopt_orphans(void) {
    /* Without this file (CONFIG_PROC_CHILDREN) we could not find what we have to clean up. */
    if (access("/proc/thread-self/children", R_OK) < 0)
        return -1;
    return prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void tree_die_with_parent(void) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void tree_visit_children(pid_t parent, tree_visitor *visit, void *context) {
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/task", (int)parent);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    char *word = NULL;
    size_t capacity = 0;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        if (thread->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "/proc/%d/task/%s/children", (int)parent, thread->d_name);
        FILE *children = fopen(path, "re");
        if (!children)
            continue;
        while (getdelim(&word, &capacity, ' ', children) > 0) {
            pid_t child = (pid_t)strtol(word, NULL, 10);
            if (child > 0)
                visit(child, parent, context);
        }
        fclose(children);
    }
    free(word);
    closedir(threads);
}

unsigned tree_runnable_threads(pid_t process) {
    char text[320];
    unsigned runnable = 0;
    snprintf(text, sizeof text, "/proc/%d/task", (int)process);
    DIR *threads = opendir(text);
    if (!threads)
        return 0;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        snprintf(text, sizeof text, "/proc/%d/task/%s/stat", (int)process, thread->d_name);
        FILE *file = thread->d_name[0] == '.' ? NULL : fopen(text, "re");
        if (!file)
            continue;
        const char *name_end = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
        runnable += name_end && strncmp(name_end, ") R", 3) == 0;
        fclose(file);
    }
    closedir(threads);
    return runnable;
}

void tree_scheduling(pid_t process, uint64_t *ran, uint64_t *queued) {
    char text[128];
    char *rest = text;
    snprintf(text, sizeof text, "/proc/%d/schedstat", (int)process);
    FILE *file = fopen(text, "re");
    int readable = file && fgets(text, sizeof text, file);
    *ran = readable ? strtoull(text, &rest, 10) : 0;
    *queued = readable ? strtoull(rest, NULL, 10) : 0;
    if (file)
        fclose(file);
}

uint64_t tree_resident_bytes(pid_t process) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", (int)process);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    const char *resident = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}

int tree_shared_out(pid_t process, uint64_t *proportional, uint64_t *own) {
    char text[128];
    int readable = 0;
    snprintf(text, sizeof text, "/proc/%d/smaps_rollup", (int)process);
    FILE *file = fopen(text, "re");
    for (*proportional = *own = 0; file && fgets(text, sizeof text, file); readable = 1) {
        if (strncmp(text, "Pss:", 4) == 0 || strncmp(text, "SwapPss:", 8) == 0)
            *proportional += strtoull(strchr(text, ':') + 1, NULL, 10) * 1024;
        if (strncmp(text, "Private_", 8) == 0)
            *own += strtoull(strchr(text, ':') + 1, NULL, 10) * 1024;
    }
    if (file)
        fclose(file);
    return readable;
}

int tree_share_memory(pid_t process, pid_t parent) {
    const int address_space = 1;
    long order = syscall(SYS_kcmp, process, parent, address_space, 0L, 0L);
    return order < 0 ? tree_resident_bytes(process) == tree_resident_bytes(parent) : order == 0;
}

#endif

struct descent {
    tree_visitor *visit;
    void *context;
};

static void descend(pid_t process, pid_t parent, void *context) {
    const struct descent *descent = context;
    descent->visit(process, parent, descent->context);
    tree_visit_children(process, descend, context);
}

void tree_visit_descendants(pid_t root, tree_visitor *visit, void *context) {
    struct descent descent = {visit, context};
    tree_visit_children(root, descend, &descent);
}

/* Only we can reap our children, so their ids cannot have passed to another process. */
static void kill_child(pid_t process, pid_t parent, void *context) {
    (void)parent;
    (void)context;
    kill(process, SIGKILL);
}

void tree_kill_children(void) {
    tree_visit_children(getpid(), kill_child, NULL);
}

int tree_proportional_bytes(pid_t process, uint64_t *bytes) {
    uint64_t own;
    return tree_shared_out(process, bytes, &own);
}
