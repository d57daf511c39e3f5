/* As kern_cpuset_setaffinity in sys/kern/kern_cpuset.c: a process id stands for all its threads. */
#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

typedef cpu_set_t cpuset_t;
enum { CPU_WHICH_TID = 1, CPU_WHICH_PID = 2, CPU_LEVEL_WHICH = 3 };

static inline int cpuset_getaffinity(int level, int which, long id, size_t size, cpuset_t *set) {
    return sched_getaffinity(0, size, set);
}

static inline int cpuset_setaffinity(int level, int which, long id, size_t size, cpuset_t *set) {
    if (which == CPU_WHICH_PID) {
        DIR *threads = opendir("/proc/self/task");
        for (struct dirent *thread; (thread = readdir(threads));)
            sched_setaffinity(atoi(thread->d_name), size, set);
        closedir(threads);
    }
    return sched_setaffinity(0, size, set);
}
