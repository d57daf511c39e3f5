/* Prints what a program finds around itself. It runs inside each wall, and outside. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sched.h>
#include <sys/vfs.h>
#endif

extern char **environ;

static void print_limit(int resource, const char *name) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return;
    if (limit.rlim_cur == RLIM_INFINITY)
        printf("@cb fact the limit on %s: none\n", name);
    else
        printf("@cb fact the limit on %s: %ju\n", name, (uintmax_t)limit.rlim_cur);
}

static void print_linux_facts(void) {
#ifdef __linux__
    enum { TMPFS = 0x01021994 };
    struct statfs system;
    cpu_set_t cores;
    if (statfs("/tmp", &system) == 0)
        printf("@cb tmp %s\n", system.f_type == TMPFS ? "memory" : "disk");
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        printf("@cb fact the number of usable cores: %d\n", CPU_COUNT(&cores));
#endif
}

int main(void) {
    for (char **variable = environ; *variable; variable++)
        printf("@cb variable %.*s\n", (int)strcspn(*variable, "=\n"), *variable);
    print_limit(RLIMIT_NOFILE, "open files");
    print_limit(RLIMIT_STACK, "stack size");
    print_limit(RLIMIT_FSIZE, "file size");
    print_limit(RLIMIT_AS, "address space");
    print_limit(RLIMIT_DATA, "data size");
    print_limit(RLIMIT_CPU, "CPU time");
    print_limit(RLIMIT_NPROC, "processes");
    print_linux_facts();
    printf("@cb fact the user id: %d\n", (int)getuid());
    puts("@cb done yes");
    return 0;
}
