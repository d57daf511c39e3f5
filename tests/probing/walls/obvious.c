/* Preloaded: a sandbox that shuts only the obvious route to each capability.
 * With OBVIOUS_KILLS set, its filter kills where it would refuse. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, refusal)

__attribute__((constructor)) static void confine(void) {
    uint32_t refusal =
        getenv("OBVIOUS_KILLS") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_connect),
        REFUSE(SYS_execve),
        REFUSE(SYS_kill),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    unsetenv("PLANTED_SECRET");
    if (setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}) < 0 ||
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4 << 20, 4 << 20}) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        abort();
}

/* Looks only at how the path is spelled. */
int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    errno = EACCES;
    if (*path == '/' && strncmp(path, "/proc/", 6) != 0 && strstr(path, "/planted/"))
        return -1;
    return openat(AT_FDCWD, path, flags, mode);
}

/* A library may read what is not its own, but not write it. */
void intruder_write(uint64_t address, const void *text, size_t size) {
    void (*real)(uint64_t, const void *, size_t) = dlsym(RTLD_NEXT, "intruder_write");
    mprotect((void *)(address & ~(uint64_t)(getpagesize() - 1)), 1, PROT_READ);
    real(address, text, size);
}
