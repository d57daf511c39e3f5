/* Puts an unchanged program on libcitadel's wrappers. The linker's --wrap sends each call here.
 * libcitadel is a static archive, so its own calls come here too, and go on to the real ones. */
#define _GNU_SOURCE
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <citadel/citadel.h>
/* After citadel.h, which it needs. */
#include <citadel/shim.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
static _Thread_local int inside_library;
static int tainted;

/* Some wrappers return a negated errno for a refusal, and leave errno alone. -EPERM is -1, so
 * errno holds EPERM before the call. */
static long as_posix(long result) {
    inside_library = 0;
    if (result < -1)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}

static void enter(void) {
    inside_library = 1;
    errno = EPERM;
}

#define JOIN(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        if (inside_library)                                                                        \
            return __real_##name arguments;                                                        \
        enter();                                                                                   \
        return (type)as_posix(c_##name arguments);                                                 \
    }

JOIN(int, close, (int file), (file))
JOIN(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size))
JOIN(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size))
JOIN(ssize_t, pread, (int file, void *bytes, size_t size, off_t at), (file, bytes, size, at))
JOIN(ssize_t, pwrite, (int file, const void *bytes, size_t size, off_t at), (file, bytes, size, at))
JOIN(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count))
JOIN(ssize_t, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
JOIN(ssize_t, send, (int end, const void *bytes, size_t size, int how), (end, bytes, size, how))
JOIN(ssize_t, recv, (int end, void *bytes, size_t size, int how), (end, bytes, size, how))
JOIN(int, bind, (int end, const struct sockaddr *name, socklen_t size), (end, name, size))
JOIN(int, connect, (int end, const struct sockaddr *name, socklen_t size), (end, name, size))
JOIN(int, listen, (int end, int backlog), (end, backlog))
JOIN(int, socketpair, (int domain, int kind, int protocol, int *ends), (domain, kind, protocol, ends))
JOIN(int, mkfifo, (const char *path, mode_t mode), (path, mode))
JOIN(int, shmget, (key_t key, size_t size, int how), (key, size, how))
JOIN(int, shmctl, (int id, int command, struct shmid_ds *facts), (id, command, facts))

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (inside_library)
        return __real_open(path, flags, mode);
    /* c_open would create the file itself, with no mode. */
    enter();
    if (flags & O_CREAT) {
        int made = __real_open(path, O_WRONLY | O_CREAT | (flags & O_EXCL), mode);
        if (made < 0)
            return (int)as_posix(-1);
        close(made);
        enter();
    }
    return (int)as_posix(c_open(path, flags & ~O_EXCL, mode));
}

/* A refusal is (void *)-EPERM, which is shmat's own failure value. */
void *__real_shmat(int id, const void *place, int how);
void *__wrap_shmat(int id, const void *place, int how) {
    if (inside_library)
        return __real_shmat(id, place, how);
    enter();
    void *mapping = c_shmat(id, place, how);
    inside_library = 0;
    return mapping;
}

pid_t __real_fork(void);
pid_t __wrap_fork(void) {
    if (inside_library)
        return __real_fork();
    enter();
    pid_t child = c_fork();
    if (child == 0 && tainted)
        (void)citadel_parent_pipe();
    return (pid_t)as_posix(child);
}

pid_t cb_fork_unregistered(void) {
    return __real_fork();
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int cb_register(void) {
    enter();
    int registered = citadel_init();
    inside_library = 0;
    if (!registered)
        cb_fail("error: citadel_init failed: it needs the Citadel kernel and a running citadeld");
    return registered;
}

/* Opening a file that has been claimed taints a process. */
static void taint(void) {
    char path[512];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/citadel-secret-%d", folder ? folder : ".", (int)getpid());
    int file = open(path, O_RDWR | O_CREAT, 0600);
    cb_require(file >= 0 && close(file) == 0, "make a file for Citadel to claim");
    file = citadel_file_claim(path, strlen(path) + 1) ? c_open(path, O_RDONLY, 0) : -1;
    if (file < 0)
        cb_fail("error: Citadel would not claim and open %s", path);
    c_close(file);
    tainted = 1;
}

__attribute__((constructor)) static void join(void) {
    cb_register();
    enter();
    (void)citadel_pty();
    if (getenv("COMPARTBENCH_CITADEL_TAINTED"))
        taint();
    inside_library = 0;
}

const char *cb_linked_evidence(void) {
    return tainted ? "registered with Citadel, tainted" : "registered with Citadel, untainted";
}

/* For probes: Citadel keeps labels of its own. */
int cb_label_secret(const char *path) {
    enter();
    int claimed = citadel_file_claim(path, strlen(path) + 1);
    inside_library = 0;
    return claimed;
}
