/* Linux's system calls by family, each with arguments that can do nothing.
 *
 * Most take -1 throughout, which is no descriptor, no address and no valid set of flags. Check a
 * new call against its manual page: where -1 means "all" or "create", give it its own arguments.
 * A call that is listed twice reaches the kernel if either try does. */
#ifndef CALLS_H
#define CALLS_H

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

struct call {
    const char *name;
    /* As text, so that a call which this architecture lacks needs no #ifdef: it keeps its macro's
     * name. NULL where the entry begins a family. */
    const char *number;
    int tried;
    long arguments[6];
};

#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)
#define BAD (-1L)
/* Stands for the id of the process that makes the children. */
#define SELF LONG_MIN

#define FAMILY(title) {title, NULL, 0, {0}}
#define WITH(name, ...) {#name, EXPANDED(__NR_##name), 1, {__VA_ARGS__}}
#define CALL(name) {#name, EXPANDED(__NR_##name), 1, {BAD, BAD, BAD, BAD, BAD, BAD}}
/* From 424 on, a call has one number on all architectures, which older headers do not know. */
#define RECENT(name, number) {#name, #number, 1, {BAD, BAD, BAD, BAD, BAD, BAD}}
/* It acts whatever its arguments are, so it is never made. */
#define NEVER(name) {#name, EXPANDED(__NR_##name), 0, {0}}

enum { SHARE_HANDLERS_BUT_NOT_MEMORY = 0x800, WAKE = 1, UNLOCK = 8, UNKNOWN_FLAG = 0x8000 };

static const struct call CALLS[] = {
    FAMILY("Files by name"),
    CALL(open), CALL(openat), RECENT(openat2, 437), CALL(creat), CALL(stat), CALL(lstat),
    CALL(newfstatat), CALL(statx), CALL(access), CALL(faccessat), RECENT(faccessat2, 439),
    CALL(truncate), CALL(getcwd), CALL(chdir), CALL(rename), CALL(renameat), CALL(renameat2),
    CALL(mkdir), CALL(mkdirat), CALL(rmdir), CALL(link), CALL(linkat), CALL(unlink),
    CALL(unlinkat), CALL(symlink), CALL(symlinkat), CALL(readlink), CALL(readlinkat), CALL(mknod),
    CALL(mknodat), CALL(statfs), CALL(name_to_handle_at), CALL(open_by_handle_at),

    FAMILY("File attributes"),
    CALL(chmod), CALL(fchmod), CALL(fchmodat), RECENT(fchmodat2, 452), CALL(chown), CALL(fchown),
    CALL(lchown), CALL(fchownat), NEVER(umask), CALL(utime), CALL(utimes), CALL(futimesat),
    CALL(utimensat), CALL(setxattr), CALL(lsetxattr), CALL(fsetxattr), CALL(getxattr),
    CALL(lgetxattr), CALL(fgetxattr), CALL(listxattr), CALL(llistxattr), CALL(flistxattr),
    CALL(removexattr), CALL(lremovexattr), CALL(fremovexattr), RECENT(setxattrat, 463),
    RECENT(getxattrat, 464), RECENT(listxattrat, 465), RECENT(removexattrat, 466),
    RECENT(file_getattr, 468), RECENT(file_setattr, 469),

    FAMILY("Open descriptors"),
    CALL(read), CALL(write), CALL(close), {"close_range", "436", 1, {1, 0, 0}}, CALL(fstat),
    CALL(lseek), CALL(ioctl), CALL(pread64), CALL(pwrite64), CALL(readv), CALL(writev),
    CALL(preadv), CALL(pwritev), CALL(preadv2), CALL(pwritev2), CALL(dup), CALL(dup2), CALL(dup3),
    CALL(fcntl), WITH(flock, BAD, UNLOCK), CALL(fsync), CALL(fdatasync), CALL(syncfs),
    CALL(sync_file_range), NEVER(sync), CALL(ftruncate), CALL(fallocate), CALL(getdents),
    CALL(getdents64), CALL(fchdir), CALL(fstatfs), CALL(readahead), CALL(fadvise64),
    CALL(sendfile), CALL(splice), CALL(tee), CALL(vmsplice), CALL(copy_file_range),
    RECENT(cachestat, 451), WITH(ioctl, BAD, TCGETS), WITH(fcntl, BAD, F_GETFD),

    FAMILY("Waiting and events"),
    WITH(poll, 0, 0, 0), CALL(ppoll), CALL(select), CALL(pselect6), CALL(epoll_create),
    CALL(epoll_create1), CALL(epoll_ctl), CALL(epoll_wait), CALL(epoll_pwait),
    RECENT(epoll_pwait2, 441), NEVER(eventfd), CALL(eventfd2), NEVER(inotify_init),
    CALL(inotify_init1), CALL(inotify_add_watch), CALL(inotify_rm_watch), CALL(fanotify_init),
    CALL(fanotify_mark), WITH(futex, BAD, WAKE, 0), RECENT(futex_waitv, 449),
    RECENT(futex_wake, 454), RECENT(futex_wait, 455), RECENT(futex_requeue, 456),
    CALL(set_robust_list), CALL(get_robust_list),

    FAMILY("Asynchronous I/O"),
    CALL(io_setup), CALL(io_destroy), CALL(io_getevents), CALL(io_pgetevents), CALL(io_submit),
    CALL(io_cancel), RECENT(io_uring_setup, 425), RECENT(io_uring_enter, 426),
    {"io_uring_register", "427", 1, {BAD, UNKNOWN_FLAG, BAD, BAD}},

    FAMILY("Sockets"),
    WITH(socket, AF_INET, BAD), WITH(socket, AF_UNIX, BAD), WITH(socket, AF_INET, SOCK_STREAM, BAD),
    WITH(socket, AF_UNIX, SOCK_STREAM, BAD), WITH(socketpair, AF_UNIX, SOCK_STREAM, BAD, BAD),
    CALL(connect), CALL(bind), CALL(listen), CALL(accept), CALL(accept4), CALL(sendto),
    CALL(recvfrom), CALL(sendmsg), CALL(recvmsg), CALL(sendmmsg), CALL(recvmmsg), CALL(shutdown),
    CALL(getsockname), CALL(getpeername), CALL(setsockopt), CALL(getsockopt),

    FAMILY("Pipes, queues and shared memory"),
    CALL(pipe), CALL(pipe2), WITH(shmget, BAD, BAD, 0), CALL(shmat), CALL(shmctl), CALL(shmdt),
    WITH(semget, BAD, BAD, 0), CALL(semop), CALL(semtimedop), CALL(semctl), WITH(msgget, BAD, 0),
    CALL(msgsnd), CALL(msgrcv), CALL(msgctl), CALL(mq_open), CALL(mq_unlink), CALL(mq_timedsend),
    CALL(mq_timedreceive), CALL(mq_notify), CALL(mq_getsetattr),

    FAMILY("Memory"),
    WITH(brk, 0), WITH(mmap, 0, 0, 0, 0, BAD, 0), WITH(mprotect, BAD, 0, 0), CALL(munmap),
    CALL(mremap), CALL(msync), CALL(mincore), WITH(madvise, BAD, 0, 0), WITH(mlock, 0, 0),
    CALL(mlock2), WITH(munlock, 0, 0), CALL(mlockall), NEVER(munlockall), CALL(remap_file_pages),
    CALL(mbind), CALL(set_mempolicy), CALL(get_mempolicy), RECENT(set_mempolicy_home_node, 450),
    CALL(migrate_pages), CALL(move_pages), CALL(memfd_create), RECENT(memfd_secret, 447),
    CALL(userfaultfd), CALL(membarrier), WITH(pkey_mprotect, BAD, 0, 0, BAD), CALL(pkey_alloc),
    CALL(pkey_free), RECENT(map_shadow_stack, 453), RECENT(mseal, 462),

    FAMILY("Processes"),
    WITH(clone, SHARE_HANDLERS_BUT_NOT_MEMORY), RECENT(clone3, 435), NEVER(fork), NEVER(vfork),
    CALL(execve), CALL(execveat), NEVER(exit), NEVER(exit_group), CALL(wait4), CALL(waitid),
    CALL(getpid), CALL(getppid), CALL(gettid), CALL(getpgid), CALL(getpgrp), CALL(setpgid),
    CALL(getsid), NEVER(setsid), NEVER(set_tid_address), CALL(prctl), CALL(arch_prctl),
    WITH(personality, 0xffffffffL), WITH(modify_ldt, 0, 0, 0), CALL(set_thread_area),
    CALL(get_thread_area), CALL(rseq), CALL(uselib), RECENT(pidfd_open, 434),
    RECENT(process_mrelease, 448), WITH(prctl, PR_GET_DUMPABLE),

    FAMILY("Signals"),
    WITH(kill, SELF, 0), WITH(tkill, SELF, 0), WITH(tgkill, SELF, SELF, 0),
    WITH(rt_sigqueueinfo, SELF, 0, BAD), WITH(rt_tgsigqueueinfo, SELF, SELF, 0, BAD),
    RECENT(pidfd_send_signal, 424), CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigpending),
    CALL(rt_sigtimedwait), CALL(rt_sigsuspend), CALL(sigaltstack), CALL(signalfd), CALL(signalfd4),
    NEVER(rt_sigreturn), NEVER(restart_syscall), NEVER(pause),

    FAMILY("Scheduling and limits"),
    NEVER(sched_yield), CALL(sched_setparam), CALL(sched_getparam), CALL(sched_setscheduler),
    CALL(sched_getscheduler), CALL(sched_get_priority_max), CALL(sched_get_priority_min),
    CALL(sched_rr_get_interval), CALL(sched_setaffinity), CALL(sched_getaffinity),
    CALL(sched_setattr), CALL(sched_getattr), CALL(getpriority), CALL(setpriority),
    CALL(ioprio_set), CALL(ioprio_get), CALL(getrlimit), CALL(setrlimit), CALL(prlimit64),
    CALL(getrusage), CALL(getcpu),

    FAMILY("Time"),
    CALL(time), CALL(times), CALL(gettimeofday), CALL(settimeofday), CALL(adjtimex),
    CALL(clock_gettime), CALL(clock_getres), CALL(clock_settime), CALL(clock_adjtime),
    CALL(nanosleep), WITH(clock_nanosleep, 0, 0, BAD, BAD), WITH(alarm, 0), CALL(getitimer),
    CALL(setitimer), CALL(timer_create), CALL(timer_settime), CALL(timer_gettime),
    CALL(timer_getoverrun), CALL(timer_delete), CALL(timerfd_create), CALL(timerfd_settime),
    CALL(timerfd_gettime),

    FAMILY("Identity and keys"),
    CALL(getuid), CALL(geteuid), CALL(getgid), CALL(getegid), CALL(getresuid), CALL(getresgid),
    CALL(getgroups), CALL(setuid), CALL(setgid), CALL(setreuid), CALL(setregid), CALL(setresuid),
    CALL(setresgid), CALL(setfsuid), CALL(setfsgid), CALL(setgroups), CALL(capget), CALL(capset),
    CALL(add_key), CALL(request_key), CALL(keyctl),

    FAMILY("Sandboxing"),
    CALL(seccomp), RECENT(landlock_create_ruleset, 444), RECENT(landlock_add_rule, 445),
    RECENT(landlock_restrict_self, 446), RECENT(lsm_get_self_attr, 459),
    RECENT(lsm_set_self_attr, 460), RECENT(lsm_list_modules, 461),

    FAMILY("Mounts and namespaces"),
    CALL(mount), CALL(umount2), CALL(pivot_root), CALL(chroot), WITH(unshare, 0), CALL(setns),
    RECENT(open_tree, 428), RECENT(move_mount, 429), RECENT(fsopen, 430), RECENT(fsconfig, 431),
    RECENT(fsmount, 432), RECENT(fspick, 433), RECENT(mount_setattr, 442), RECENT(statmount, 457),
    RECENT(listmount, 458), RECENT(open_tree_attr, 467), RECENT(listns, 470),

    FAMILY("Debugging and tracing"),
    CALL(ptrace), CALL(process_vm_readv), CALL(process_vm_writev), RECENT(process_madvise, 440),
    RECENT(pidfd_getfd, 438), CALL(kcmp), CALL(perf_event_open), CALL(bpf),

    FAMILY("The machine"),
    CALL(uname), CALL(sysinfo), CALL(getrandom), CALL(syslog), CALL(sysfs), CALL(ustat),
    CALL(sethostname), CALL(setdomainname), CALL(reboot),
    WITH(kexec_load, 0, BAD, BAD, UNKNOWN_FLAG), WITH(kexec_file_load, BAD, BAD, 0, 0, UNKNOWN_FLAG),
    WITH(init_module, BAD, 0, BAD), CALL(finit_module), CALL(delete_module), CALL(swapon),
    CALL(swapoff), CALL(acct), CALL(quotactl), RECENT(quotactl_fd, 443), CALL(iopl), CALL(ioperm),
    NEVER(vhangup),
};

#endif
