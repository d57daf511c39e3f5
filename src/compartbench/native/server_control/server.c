#define _GNU_SOURCE
#include "server.h"

#include "../segments.h"
#include "../tree.h"
#include "compartbench.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __FreeBSD__
#include <sys/user.h>
#endif

#define OTHERS "other-processes"

static void add(pid_t process, pid_t parent, void *context) {
    struct processes *list = context;
    (void)parent;
    if (process == getpid())
        return;
    pid_t *longer = realloc(list->ids, (list->count + 1) * sizeof *list->ids);
    if (!longer)
        cb_fail("cannot list the server's processes");
    list->ids = longer;
    list->ids[list->count++] = process;
}

static struct processes siblings(void) {
    struct processes found = {0};
    tree_visit_children(getppid(), add, &found);
    return found;
}

void server_note_others(void) {
    struct processes found = siblings();
    FILE *file = fopen(OTHERS, "we");
    if (!file || (found.count && !fwrite(found.ids, found.count * sizeof *found.ids, 1, file)))
        cb_fail("cannot write the list of processes: %s", strerror(errno));
    cb_require(fclose(file) == 0, "write the list of processes");
    free(found.ids);
}

struct processes server_roots(void) {
    struct processes found = siblings();
    FILE *file = fopen(OTHERS, "re");
    if (!file)
        cb_fail("cannot read the list of processes: %s", strerror(errno));
    for (pid_t other; fread(&other, sizeof other, 1, file) == 1;)
        for (size_t index = 0; index < found.count; index++)
            if (found.ids[index] == other)
                found.ids[index] = found.ids[--found.count];
    fclose(file);
    return found;
}

struct processes with_descendants(struct processes roots) {
    struct processes tree = {0};
    for (size_t index = 0; index < roots.count; index++) {
        add(roots.ids[index], 0, &tree);
        tree_visit_descendants(roots.ids[index], add, &tree);
    }
    return tree;
}

static int holds(struct processes some, pid_t process) {
    for (size_t index = 0; index < some.count; index++)
        if (some.ids[index] == process)
            return 1;
    return 0;
}

struct processes server_itself(const char *program) {
    struct processes roots = server_roots();
    struct processes tree = with_descendants(roots);
    struct processes found = {0};
    for (size_t index = 0; index < tree.count; index++) {
        if (holds(found, tree.ids[index]) || !runs_program(tree.ids[index], program))
            continue;
        add(tree.ids[index], 0, &found);
        tree_visit_descendants(tree.ids[index], add, &found);
    }
    int is_script = !found.count;
    for (size_t index = 0; is_script && index < tree.count; index++) {
        struct processes children = {0};
        tree_visit_children(tree.ids[index], add, &children);
        if (!children.count)
            add(tree.ids[index], 0, &found);
        free(children.ids);
    }
    free(roots.ids);
    free(tree.ids);
    return found;
}

int all_alive(struct processes some) {
    for (size_t index = 0; index < some.count; index++)
        if (kill(some.ids[index], 0) < 0 && errno == ESRCH)
            return 0;
    return some.count > 0;
}

#ifdef __FreeBSD__

static uint64_t ended_children_ns(pid_t process) {
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, process};
    struct kinfo_proc facts;
    size_t size = sizeof facts;
    if (sysctl(name, 4, &facts, &size, NULL, 0) < 0)
        return 0;
    return (uint64_t)facts.ki_childtime.tv_sec * 1000000000U +
           (uint64_t)facts.ki_childtime.tv_usec * 1000U;
}

static int stat_program(pid_t process, struct stat *facts) {
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PATHNAME, process};
    char path[PATH_MAX];
    size_t size = sizeof path;
    return sysctl(name, 4, path, &size, NULL, 0) < 0 ? -1 : stat(path, facts);
}

#else

static uint64_t ended_children_ns(pid_t process) {
    enum { FIELDS_BEFORE_CUTIME = 14 };
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)process);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *field = strrchr(text, ')');
    for (int index = 0; field && index < FIELDS_BEFORE_CUTIME; index++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    uint64_t ticks = strtoull(field, &field, 10);
    ticks += strtoull(field, NULL, 10);
    return ticks * (1000000000U / (uint64_t)sysconf(_SC_CLK_TCK));
}

static int stat_program(pid_t process, struct stat *facts) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", (int)process);
    return stat(path, facts);
}

#endif

/* A process that its parent collects while we add up would be missed, so then we start again. */
uint64_t cpu_ns_of(struct processes roots) {
    enum { ATTEMPTS = 100 };
    uint64_t total = 0;
    for (int attempt = 0, steady = 0; !steady && attempt < ATTEMPTS; attempt++) {
        struct processes tree = with_descendants(roots);
        total = 0;
        for (size_t index = 0; index < tree.count; index++) {
            clockid_t clock;
            struct timespec used;
            if (clock_getcpuclockid(tree.ids[index], &clock) == 0 &&
                clock_gettime(clock, &used) == 0)
                total += (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
            total += ended_children_ns(tree.ids[index]);
        }
        steady = all_alive(tree);
        free(tree.ids);
    }
    return total;
}

int runs_program(pid_t process, const char *program) {
    struct stat running;
    struct stat wanted;
    return stat_program(process, &running) == 0 && stat(program, &wanted) == 0 &&
           running.st_dev == wanted.st_dev && running.st_ino == wanted.st_ino;
}

void server_remove_segments(struct processes tree) {
    struct stat noted;
    for (size_t index = 0; stat(OTHERS, &noted) == 0 && index < tree.count; index++)
        segments_remove(tree.ids[index], noted.st_mtime - 1);
}
