/* The process that a library lives in: no descriptors, and only the calls that computing needs. */
#define _GNU_SOURCE
#include "../launchers/filter.h"
#include "channel.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Spinning on the program's core would only keep the program waiting. */
static void move_to_another_core(pid_t supervisor) {
    cpu_set_t ours;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof ours, &ours) < 0 || CPU_COUNT(&ours) > 1 ||
        sched_getaffinity(supervisor, sizeof others, &others) < 0)
        return;
    CPU_XOR(&others, &others, &ours);
    (void)sched_setaffinity(0, sizeof others, &others);
}

static int close_all(void) {
    struct rlimit limit;
    if (syscall(SYS_close_range, 0, ~0U, 0) == 0)
        return 0;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return -1;
    for (rlim_t descriptor = 0; descriptor < limit.rlim_cur; descriptor++)
        close((int)descriptor);
    return 0;
}

static int confine(void) {
    static struct filter filter;
    const uint32_t self = (uint32_t)getpid();
    const long allowed[] = {SYS_futex,      SYS_brk,           SYS_mmap,         SYS_munmap,
                            SYS_mremap,     SYS_mprotect,      SYS_madvise,      SYS_exit_group,
                            SYS_getrandom,  SYS_clock_gettime, SYS_getpid,       SYS_gettid,
                            SYS_sched_yield, SYS_rt_sigreturn, SYS_rt_sigprocmask};
    filter_begin(&filter);
    for (size_t index = 0; index < sizeof allowed / sizeof *allowed; index++)
        filter_decide(&filter, allowed[index], SECCOMP_RET_ALLOW);
    /* For abort. */
    filter_allow_only_with(&filter, SYS_tgkill, 0, &self, 1);
    return filter_install(&filter, DENY);
}

static struct channel *channel;

/* Before the library's own constructors, which are its code too. */
__attribute__((constructor(101))) static void enter(int argc, char **argv) {
    channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, CHANNEL_DESCRIPTOR, 0);
    if (SPINS && argc > 1)
        move_to_another_core((pid_t)strtol(argv[1], NULL, 10));
    if (channel == MAP_FAILED || close_all() < 0 || confine() < 0)
        _exit(125);
}

int main(void) {
    for (;;) {
        hand_over(channel, PROGRAM);
        if (!spin_for_turn(channel, LIBRARY))
            while (!sleep_for_turn(channel, LIBRARY, NULL)) {
            }
        dispatch(channel);
    }
}
