/* The filter: which calls go to the monitor, and which would get round it and are refused. */
#define _GNU_SOURCE
#include "monitor.h"

#include "../harness/monitor_query.h"
#include "../launchers/filter.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Newer than some installed headers; the numbers are the same on every architecture. */
enum { OPENAT2 = 437, PIDFD_GETFD = 438, LANDLOCK_CREATE_RULESET = 444, NEWEST_KNOWN_CALL = 462 };
enum { NEW_LISTENER = 1 << 3, WAIT_KILLABLE = 1 << 5 };

static const struct {
    int call;
    enum request request;
} trapped[] = {
#ifdef SYS_open
    {SYS_open, REQUEST_OPEN},       {SYS_creat, REQUEST_OPEN},
#endif
    {SYS_openat, REQUEST_OPEN},     {SYS_socket, REQUEST_SOCKET},   {SYS_connect, REQUEST_CONNECT},
    {SYS_bind, REQUEST_SERVE},      {SYS_listen, REQUEST_SERVE},    {SYS_accept, REQUEST_SERVE},
    {SYS_accept4, REQUEST_SERVE},   {SYS_truncate, REQUEST_CHANGE}, {SYS_setxattr, REQUEST_CHANGE},
    {SYS_lsetxattr, REQUEST_CHANGE}, {SYS_fsetxattr, REQUEST_CHANGE}, {SYS_shmget, REQUEST_SHARE},
    {SYS_shmat, REQUEST_SHARE},     {SYS_msgget, REQUEST_SHARE},    {SYS_msgsnd, REQUEST_SHARE},
    {SYS_mq_open, REQUEST_SHARE},
};

static const int refused[] = {
    /* Ways to a file or to another process's data that the monitor would not see. */
    SYS_io_uring_setup, SYS_open_by_handle_at, SYS_fanotify_init, PIDFD_GETFD, SYS_ptrace,
    SYS_process_vm_readv, SYS_process_vm_writev, SYS_bpf, SYS_init_module, SYS_finit_module,
    /* Ways to drop a label. */
    SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
    /* The monitor opens files with its own identity and view, so the program must keep both. */
    SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_setfsuid,
    SYS_setfsgid, SYS_setgroups, SYS_capset, SYS_chroot, SYS_pivot_root, SYS_mount, SYS_setns,
    SYS_unshare,
};

enum request trap_request(int call) {
    for (size_t index = 0; index < sizeof trapped / sizeof *trapped; index++)
        if (trapped[index].call == call)
            return trapped[index].request;
    return call == SYS_prctl ? REQUEST_QUERY : REQUEST_CONNECT;
}

/* Gives `action` if an argument passes `test` (BPF_JEQ or BPF_JSET), and else allows the call. */
static void decide_on(struct filter *filter, long call, size_t argument, uint16_t test,
                      uint32_t value, uint32_t action) {
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, (size_t)call, 0, 4);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(2 * argument), 0, 0);
    emit(filter, BPF_JMP | test | BPF_K, value, 0, 1);
    emit(filter, BPF_RET | BPF_K, action, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

int trap_install(void) {
    static struct filter filter;
    const uint32_t missing = SECCOMP_RET_ERRNO | ENOSYS;
    filter_begin(&filter);
    for (size_t index = 0; index < sizeof trapped / sizeof *trapped; index++)
        filter_decide(&filter, trapped[index].call, SECCOMP_RET_USER_NOTIF);
    /* TCP Fast Open connects as it sends. */
    decide_on(&filter, SYS_sendto, 3, BPF_JSET, MSG_FASTOPEN, SECCOMP_RET_USER_NOTIF);
    decide_on(&filter, SYS_sendmsg, 2, BPF_JSET, MSG_FASTOPEN, SECCOMP_RET_USER_NOTIF);
    decide_on(&filter, SYS_sendmmsg, 3, BPF_JSET, MSG_FASTOPEN, SECCOMP_RET_USER_NOTIF);
    decide_on(&filter, SYS_prctl, 0, BPF_JEQ, MONITOR_QUERY, SECCOMP_RET_USER_NOTIF);
    for (size_t index = 0; index < sizeof refused / sizeof *refused; index++)
        filter_decide(&filter, refused[index], DENY);
    /* The taint is kept in this limit (labels.c). */
    decide_on(&filter, SYS_setrlimit, 0, BPF_JEQ, RLIMIT_LOCKS, DENY);
    decide_on(&filter, SYS_prlimit64, 1, BPF_JEQ, RLIMIT_LOCKS, DENY);
    /* A later listener would answer in place of a monitor that has been killed. */
    decide_on(&filter, SYS_seccomp, 1, BPF_JSET, NEW_LISTENER, DENY);
    /* Programs fall back from these. Landlock would not bind what the monitor opens. */
    filter_decide(&filter, OPENAT2, missing);
    filter_decide(&filter, LANDLOCK_CREATE_RULESET, missing);
    emit(&filter, BPF_JMP | BPF_JGT | BPF_K, NEWEST_KNOWN_CALL, 0, 1);
    emit(&filter, BPF_RET | BPF_K, missing, 0, 0);
    emit(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);

    struct sock_fprog program = {filter.length, filter.code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, NEW_LISTENER | WAIT_KILLABLE,
                        &program);
}
