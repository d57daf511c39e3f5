/* Runs before any of the library's code. It splits the process in two: the library's, which it
 * confines, and a warden, which ends that one when the program has no more use for it. */
#define _GNU_SOURCE
#include "../launchers/filter.h"
#include "host.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void need(int ok, const char *step) {
    if (ok)
        return;
    char text[200];
    snprintf(text, sizeof text, "cannot %s: %s", step, strerror(errno));
    send(SOCKET_DESCRIPTOR, text, strlen(text), MSG_NOSIGNAL);
    _exit(125);
}

static void close_inherited(void) {
    struct rlimit limit;
    for (int descriptor = 0; descriptor < MEMORY_DESCRIPTOR; descriptor++)
        close(descriptor);
    if (syscall(SYS_close_range, FAMILY_DESCRIPTOR + 1, ~0U, 0) == 0)
        return;
    need(getrlimit(RLIMIT_NOFILE, &limit) == 0, "close the program's files");
    for (rlim_t descriptor = FAMILY_DESCRIPTOR + 1; descriptor < limit.rlim_cur; descriptor++)
        close((int)descriptor);
}

/* Spinning on the one core of a pinned program would only keep it waiting. */
static void move_to_another_core(pid_t programs_parent) {
    cpu_set_t ours;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof ours, &ours) < 0 || CPU_COUNT(&ours) > 1 ||
        sched_getaffinity(programs_parent, sizeof others, &others) < 0)
        return;
    CPU_XOR(&others, &others, &ours);
    (void)sched_setaffinity(0, sizeof others, &others);
}

/* Landlock's interface is spelled out, because installed headers lag behind it. */
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { EXECUTE = 1, READ = 1 << 2 | 1 << 3, ON_A_FILE = 7 | 1 << 14 | 1 << 15 };

static void allow_paths(long rules, const char *const *paths, uint64_t rights) {
    for (; *paths; paths++) {
        struct stat facts;
        int file = (int)syscall(SYS_openat, AT_FDCWD, *paths, O_PATH);
        if (file < 0 || fstat(file, &facts) < 0)
            continue;
        struct __attribute__((packed)) {
            uint64_t rights;
            int32_t file;
        } rule = {S_ISDIR(facts.st_mode) ? rights : rights & ON_A_FILE, file};
        need(syscall(ADD_RULE, rules, 1L, &rule, 0L) == 0, "add a Landlock rule");
        close(file);
    }
}

static void limit_paths(void) {
    static const char *const system[] = {"/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", NULL};
    long version = syscall(CREATE_RULESET, NULL, 0L, 1L);
    need(version > 0, "use Landlock, which keeps a library to the profile's paths");
    uint64_t all = (UINT64_C(1) << (version >= 5 ? 16 : version >= 3 ? 15 : 12 + version)) - 1;
    long rules = syscall(CREATE_RULESET, &all, sizeof all, 0L);
    need(rules >= 0, "create a Landlock rule set");
    allow_paths(rules, wall_readable, READ | EXECUTE);
    allow_paths(rules, wall_writable, all);
    if (wall_programs)
        allow_paths(rules, system, READ | EXECUTE);
    need(syscall(RESTRICT_SELF, rules, 0L) == 0, "enter the Landlock domain");
    close((int)rules);
}

static void allow(struct filter *filter, const long *calls, size_t count) {
    for (size_t index = 0; index < count; index++)
        filter_decide(filter, calls[index], SECCOMP_RET_ALLOW);
}

static void allow_computing(struct filter *filter) {
    const long calls[] = {
        SYS_futex, SYS_sched_yield, SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect,
        SYS_madvise, SYS_exit, SYS_exit_group, SYS_getrandom, SYS_clock_gettime, SYS_gettimeofday,
        SYS_clock_nanosleep, SYS_getpid, SYS_gettid, SYS_rt_sigreturn, SYS_rt_sigprocmask,
        SYS_rt_sigaction, SYS_sigaltstack, SYS_set_robust_list, SYS_rseq, SYS_sched_getaffinity,
        SYS_sysinfo, SYS_getcpu, SYS_restart_syscall,
        /* On its own memory and socket, which are all that it has open. */
        SYS_flock, SYS_lseek, SYS_recvmsg, SYS_close, SYS_wait4};
    allow(filter, calls, COUNT(calls));
    /* Threads, and copies for the program's forks, but no new namespace. The C library falls back
     * from clone3, whose flags a filter cannot see. */
    filter_decide(filter, SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
    const uint32_t refused = CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET |
                             CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP | CLONE_PARENT;
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 4);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(0), 0, 0);
    emit(filter, BPF_JMP | BPF_JSET | BPF_K, refused, 0, 1);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    filter_allow_only_with(filter, SYS_sched_setaffinity, 0, (uint32_t[]){0}, 1);
    /* For abort. */
    filter_allow_only_with(filter, SYS_tgkill, 0, (uint32_t[]){(uint32_t)getpid()}, 1);
}

static void allow_files(struct filter *filter) {
    const long calls[] = {
        SYS_openat, SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64,
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_getdents64, SYS_readlinkat,
        SYS_getcwd, SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_unlinkat, SYS_mkdirat,
        SYS_renameat2, SYS_getuid, SYS_geteuid,
#ifdef SYS_open
        SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_unlink, SYS_mkdir, SYS_rename,
#endif
    };
    allow(filter, calls, COUNT(calls));
    /* Not F_SETOWN, by which it could signal another process. */
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(2), 0, 0);
    emit(filter, BPF_JMP | BPF_JGT | BPF_K, F_SETLKW, 0, 1);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

static void allow_network(struct filter *filter) {
    const long calls[] = {
        SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_sendmsg, SYS_sendto,
        SYS_recvfrom, SYS_getsockopt, SYS_setsockopt, SYS_getsockname, SYS_getpeername,
        SYS_shutdown, SYS_ppoll, SYS_read, SYS_write,
#ifdef SYS_poll
        SYS_poll,
#endif
    };
    allow(filter, calls, COUNT(calls));
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 5);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(0), 0, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, AF_INET, 2, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 1, 0);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

static void allow_programs(struct filter *filter) {
    const long calls[] = {
        SYS_execve, SYS_pipe2, SYS_dup, SYS_dup3, SYS_set_tid_address, SYS_getppid, SYS_getgid,
        SYS_getegid, SYS_uname,
#ifdef SYS_arch_prctl
        SYS_arch_prctl, SYS_dup2, SYS_vfork,
#endif
    };
    allow(filter, calls, COUNT(calls));
}

static void confine(void) {
    static struct filter filter;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    int has_files = *wall_readable || *wall_writable || wall_programs;
    need(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "give up new privileges");
    if (has_files)
        limit_paths();
    need(syscall(SYS_capset, &header, none) == 0, "give up capabilities");
    need(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0, "turn off core dumps");
    filter_begin(&filter);
    allow_computing(&filter);
    if (has_files)
        allow_files(&filter);
    if (wall_network)
        allow_network(&filter);
    if (wall_programs)
        allow_programs(&filter);
    filter_allow_only_with(&filter, SYS_sendto, 0, (uint32_t[]){SOCKET_DESCRIPTOR}, 1);
    need(filter_install(&filter, DENY) == 0, "install the seccomp filter");
}

static void wake(int number) { (void)number; }

/* The library cannot leave its process group, whose number is not used again while any of its
 * processes lives. */
static _Noreturn void guard(pid_t library) {
    const struct sigaction action = {.sa_handler = wake};
    sigset_t others;
    close(MEMORY_DESCRIPTOR);
    close(SOCKET_DESCRIPTOR);
    sigaction(SIGCHLD, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    sigfillset(&others);
    sigdelset(&others, SIGCHLD);
    sigdelset(&others, SIGALRM);
    sigprocmask(SIG_SETMASK, &others, NULL);
    do {
        /* For a child that ends just before we block. */
        alarm(1);
        pid_t ended;
        while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
        }
        if (ended < 0)
            _exit(0);
    } while (flock(FAMILY_DESCRIPTOR, LOCK_SH) < 0 && errno == EINTR);
    kill(-library, SIGKILL);
    while (wait(NULL) > 0 || errno == EINTR) {
    }
    _exit(0);
}

static void enter(int argc, char **argv, char **environment) {
    (void)environment;
    sigset_t none;
    close_inherited();
    if (SPINS && argc > 1)
        move_to_another_core((pid_t)strtol(argv[1], NULL, 10));
    /* Out of the program's group, since it may still call the library after Ctrl-C. */
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t library = fork();
    need(library >= 0, "fork");
    if (library > 0) {
        setpgid(library, library);
        guard(library);
    }
    need(setpgid(0, 0) == 0, "make a process group");
    close(FAMILY_DESCRIPTOR);
    /* A signal that was meant for the program's group may be waiting. */
    for (int number = SIGHUP; number <= SIGQUIT; number++)
        (void)signal(number, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    confine();
    pid_t self = getpid();
    send(SOCKET_DESCRIPTOR, &self, sizeof self, MSG_NOSIGNAL);
}

/* The loader runs these before the constructors of any library. */
__attribute__((section(".preinit_array"), used)) static void (*const first)(int, char **, char **) = enter;
