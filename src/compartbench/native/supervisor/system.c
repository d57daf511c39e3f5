/* Clocks and the state of the machine. */
#define _GNU_SOURCE
#include "supervisor.h"

#include "../harness/pin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __FreeBSD__
#include <sys/sysctl.h>
#include <sys/user.h>
#endif

void die(const char *step) {
    fprintf(stderr, "supervisor: %s: %s\n", step, strerror(errno));
    _Exit(1);
}

void *resize(void *memory, size_t size) {
    memory = realloc(memory, size);
    if (!memory)
        die("allocate");
    return memory;
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t wall_clock_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

uint64_t physical_memory(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
}

void print_usable_cores(void) {
    core_set set;
    if (GET_CORES(&set) < 0)
        die("list the cores");
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &set))
            printf("%zu\n", core);
}

#ifdef __FreeBSD__

/* The load average would hold our own trials. The kernel's idle threads are always runnable. */
double other_runnable_tasks(void) {
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PROC | KERN_PROC_INC_THREAD};
    size_t size = 0;
    if (sysctl(name, 3, NULL, &size, NULL, 0) < 0)
        return 0;
    size += size / 4;
    struct kinfo_proc *threads = resize(NULL, size);
    double count = 0;
    if (sysctl(name, 3, threads, &size, NULL, 0) == 0)
        for (const struct kinfo_proc *each = threads; each < threads + size / sizeof *each; each++)
            count += each->ki_stat == SRUN && !(each->ki_flag & P_KPROC) && each->ki_pid != getpid();
    free(threads);
    return count;
}

uint64_t pages_swapped(void) {
    uint64_t pages = 0;
    size_t size = sizeof pages;
    (void)sysctlbyname("vm.stats.vm.v_swappgsout", &pages, &size, NULL, 0);
    return pages;
}

double seconds_stolen(void) {
    return 0;
}

#else

/* Where `wanted` first stands in a file's first line, which is read into `line`; or null. */
static char *find_in_first_line(const char *path, char wanted, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *found = fgets(line, size, file) ? strchr(line, wanted) : NULL;
    fclose(file);
    return found;
}

/* The count of this instant: the load average would still hold our own builds. */
double other_runnable_tasks(void) {
    char line[128];
    char *slash = find_in_first_line("/proc/loadavg", '/', line, sizeof line);
    if (!slash)
        return 0;
    *slash = '\0';
    const char *space = strrchr(line, ' ');
    return space ? strtod(space, NULL) - 1 : 0;
}

uint64_t pages_swapped(void) {
    char line[128];
    uint64_t pages = 0;
    FILE *file = fopen("/proc/vmstat", "re");
    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "pswpin ", 7) == 0 || strncmp(line, "pswpout ", 8) == 0)
            pages += strtoull(strchr(line, ' '), NULL, 10);
    fclose(file);
    return pages;
}

double seconds_stolen(void) {
    enum { STEAL_COLUMN = 8 };
    char line[256];
    char *rest = find_in_first_line("/proc/stat", ' ', line, sizeof line);
    double ticks = 0;
    for (int column = 0; rest && column < STEAL_COLUMN; column++)
        ticks = strtod(rest, &rest);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

#endif
