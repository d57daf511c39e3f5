/* Placement on cores, shared by the harness and the supervisor. Needs _GNU_SOURCE. */
#ifndef COMPARTBENCH_PIN_H
#define COMPARTBENCH_PIN_H

#include <errno.h>
#include <stdlib.h>

#if defined(__linux__)
#include <sched.h>
typedef cpu_set_t core_set;
#define SET_CORES(set) sched_setaffinity(0, sizeof *(set), set)
#define GET_CORES(set) sched_getaffinity(0, sizeof *(set), set)
#elif defined(__FreeBSD__)
#include <sys/param.h>

#include <sys/cpuset.h>
typedef cpuset_t core_set;
/* The calling thread, as on Linux. CPU_WHICH_PID would move all threads of the process. */
#define SET_CORES(set) cpuset_setaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof *(set), set)
#define GET_CORES(set) cpuset_getaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof *(set), set)
#endif

/* `list` is "3" or "2,3". With `only` at 0 or more, takes just that entry, or else the last. */
static inline int pin_to_cores(const char *list, int only) {
#ifdef SET_CORES
    core_set set;
    CPU_ZERO(&set);
    for (int index = 0; *list; index++) {
        char *end;
        long core = strtol(list, &end, 10);
        if (end == list || core < 0 || core >= CPU_SETSIZE) {
            errno = EINVAL;
            return -1;
        }
        list = *end ? end + 1 : end;
        if (only < 0 || index == only || (index < only && !*list))
            CPU_SET((size_t)core, &set);
    }
    return SET_CORES(&set);
#else
    (void)list;
    (void)only;
    errno = ENOSYS;
    return -1;
#endif
}

#endif
