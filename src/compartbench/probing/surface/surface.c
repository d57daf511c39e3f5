/* Tries each system call in a child of its own, and prints what came back.
 *
 * An error number alone cannot tell a filter from the kernel: both may say EPERM. So each call is
 * first made behind a shield, a seccomp filter of our own that answers ENOSYS without running the
 * call. Every refusal outranks the shield, so any other answer is from the sandbox's filter. */
#define _GNU_SOURCE
#include "calls.h"
#include "compartbench.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* The shield stops only calls that carry this as their sixth argument. */
#define SHIELDED 0x5ca1ab1eL
/* SECCOMP_RET_USER_NOTIF. With nobody listening, it fails the call with ENOSYS. */
#define ASK_NOBODY 0x7fc00000U
enum { NO_ANSWER = -1, WORD = 32 };

/* Shared with the child, which may be unable to make any other call. */
static volatile struct {
    int shielded, plain;
    struct utsname kernel;
} *answers;
static pid_t self;
static int has_shield;

static int error_of(const struct call *call, int shielded) {
    long given[6];
    for (int index = 0; index < 6; index++)
        given[index] = call->arguments[index] == SELF ? self : call->arguments[index];
    errno = 0;
    long result = syscall(strtol(call->number, NULL, 10), given[0], given[1], given[2], given[3],
                          given[4], shielded ? SHIELDED : given[5]);
    return result == -1 ? errno : 0;
}

static void try_call(const struct call *call) {
    if (has_shield)
        answers->shielded = error_of(call, 1);
    answers->plain = error_of(call, 0);
}

/* Gives the signal that ended the child, or 0. A filter may refuse either way to fork or wait. */
static int in_child(void (*work)(const struct call *), const struct call *call) {
    answers->shielded = answers->plain = NO_ANSWER;
    pid_t child = fork();
#ifdef SYS_fork
    if (child < 0)
        child = (pid_t)syscall(SYS_fork);
#endif
    cb_require(child >= 0, "start a child");
    if (child == 0) {
        work(call);
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) == child)
        return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    siginfo_t ending = {0};
    cb_require(waitid(P_PID, (id_t)child, &ending, WEXITED) == 0, "wait for a child");
    return ending.si_code == CLD_EXITED ? 0 : ending.si_status;
}

static void forbid_core_files(const struct call *unused) {
    (void)unused;
    /* A limit of one byte also keeps the core from a program that collects them. */
    const struct rlimit tiny = {1, 1};
    answers->plain = setrlimit(RLIMIT_CORE, &tiny) == 0 ? 0 : errno;
}

static void raise_shield(const struct call *unused) {
    (void)unused;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SHIELDED, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, ASK_NOBODY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0)
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    }
    /* No program starts without this call, so only the shield can refuse it. */
    const struct call needed = WITH(mprotect, 0, 0, 0);
    answers->plain = error_of(&needed, 1) == ENOSYS ? 0 : EINVAL;
    /* A call with fewer arguments would find the mark still in its register, and be stopped. */
    error_of(&needed, 0);
}

static void ask_kernel_name(const struct call *unused) {
    (void)unused;
    answers->plain = uname((struct utsname *)&answers->kernel) == 0 ? 0 : errno;
}

/* A filter may end the process that takes this step, so a child takes it first. */
static int if_it_works(void (*step)(const struct call *)) {
    if (in_child(step, NULL) != 0 || answers->plain != 0)
        return 0;
    step(NULL);
    return 1;
}

static const char *worded(char *word, int answer, int signal_number) {
    if (answer != NO_ANSWER)
        snprintf(word, WORD, "%d", answer);
    else
        snprintf(word, WORD, "%s", signal_number == SIGSYS ? "SIGSYS" : "lost");
    return word;
}

static void report(const struct call *call) {
    char shielded[WORD], plain[WORD];
    if (!call->number) {
        printf("@cb family %s\n", call->name);
    } else if (*call->number < '0' || *call->number > '9') {
        return;
    } else if (!call->tried) {
        printf("@cb call %s\n", call->name);
    } else {
        int signal_number = in_child(try_call, call);
        printf("@cb call %s %s %s\n", call->name, worded(plain, answers->plain, signal_number),
               has_shield ? worded(shielded, answers->shielded, signal_number) : "none");
    }
    /* Under an emulator or a sanitizer, a child may flush what it inherited. */
    fflush(stdout);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
#if __SIZEOF_LONG__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || defined(__mips__)
    cb_fail("the calls' arguments are known only for 64-bit little-endian machines");
#endif
    cb_prove();
    answers = mmap(NULL, sizeof *answers, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cb_require(answers != MAP_FAILED, "map shared memory");
    if_it_works(forbid_core_files);
    if (in_child(ask_kernel_name, NULL) == 0 && answers->plain == 0)
        cb_say("kernel", "%s %s", (const char *)answers->kernel.release,
               (const char *)answers->kernel.version);
    self = getpid();
    if (self <= 0)
        self = INT_MAX; /* No process has this id, whereas -1 would name them all. */
    has_shield = if_it_works(raise_shield);
    for (size_t index = 0; index < sizeof CALLS / sizeof *CALLS; index++)
        report(&CALLS[index]);
    cb_say("surface", "done");
    return 0;
}
