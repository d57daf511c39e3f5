/* Puts an unchanged program on libcitadel's wrappers. The linker's --wrap sends each call here.
 * libcitadel is a static archive, so its own calls come here too, and go on to the real ones.
 * This needs nothing of the harness, so that it can be linked into nginx or a user's program. */
#define _GNU_SOURCE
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

/* From libcitadel's cache.c: marks each path and descriptor in the cache as out of date. */
__attribute__((weak)) void cache_on_fork(void);

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
static _Thread_local int inside_library, errno_before;
static int tainted, uncached;

static void fail(const char *cause, const char *detail) {
    fprintf(stderr, "error: %s%s\n", cause, detail);
    _Exit(1);
}

/* Some wrappers return a negated errno for a refusal, and leave errno alone. -EPERM is -1, so
 * errno holds EPERM before the call. */
static long as_posix(long result) {
    inside_library = 0;
    if (result != -1)
        errno = result < 0 ? (int)-result : errno_before;
    return result < 0 ? -1 : result;
}

/* libcitadel has no switch for its cache, and one of these makes a call miss. Its entries for
 * shared memory never age, and pipe and fork use none. So those calls make the one request that
 * is never cached, for the terminal, which takes the same way through the enclave. */
enum miss { NEVER_MISSES, AGE_THE_CACHE, ASK_BESIDE };

static void enter(enum miss miss) {
    inside_library = 1;
    errno_before = errno;
    if (uncached && miss == AGE_THE_CACHE)
        cache_on_fork();
    if (uncached && miss == ASK_BESIDE && !citadel_pty())
        fail("Citadel refused a request for the terminal", "");
    errno = EPERM;
}

#define JOIN_TO(wrapper, miss, type, name, parameters, arguments)                                  \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        if (inside_library)                                                                        \
            return __real_##name arguments;                                                        \
        enter(miss);                                                                               \
        return (type)as_posix(wrapper arguments);                                                  \
    }
#define JOIN(type, name, ...) JOIN_TO(c_##name, AGE_THE_CACHE, type, name, __VA_ARGS__)
/* A program built for large files, as nginx is, calls NAME64. */
#define JOIN_BOTH(type, name, ...)                                                                 \
    JOIN(type, name, __VA_ARGS__) JOIN_TO(c_##name, AGE_THE_CACHE, type, name##64, __VA_ARGS__)

JOIN_TO(c_close, NEVER_MISSES, int, close, (int file), (file))
JOIN(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size))
JOIN(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size))
JOIN_BOTH(ssize_t, pread, (int file, void *bytes, size_t size, off_t at), (file, bytes, size, at))
JOIN_BOTH(ssize_t, pwrite, (int file, const void *bytes, size_t size, off_t at),
          (file, bytes, size, at))
JOIN(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count))
JOIN_BOTH(ssize_t, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
JOIN(ssize_t, send, (int end, const void *bytes, size_t size, int how), (end, bytes, size, how))
JOIN(ssize_t, recv, (int end, void *bytes, size_t size, int how), (end, bytes, size, how))
JOIN(int, bind, (int end, const struct sockaddr *name, socklen_t size), (end, name, size))
JOIN(int, connect, (int end, const struct sockaddr *name, socklen_t size), (end, name, size))
JOIN(int, listen, (int end, int backlog), (end, backlog))
JOIN(int, socketpair, (int domain, int kind, int protocol, int *ends), (domain, kind, protocol, ends))
JOIN(int, mkfifo, (const char *path, mode_t mode), (path, mode))
JOIN_TO(c_shmget, ASK_BESIDE, int, shmget, (key_t key, size_t size, int how), (key, size, how))
JOIN_TO(c_shmctl, ASK_BESIDE, int, shmctl, (int id, int command, struct shmid_ds *facts),
        (id, command, facts))
JOIN_TO(__real_pipe, ASK_BESIDE, int, pipe, (int *ends), (ends))

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (inside_library)
        return __real_open(path, flags, mode);
    /* c_open would create the file itself, with no mode. */
    if (flags & O_CREAT) {
        int made = __real_open(path, O_WRONLY | O_CREAT | (flags & O_EXCL), mode);
        if (made < 0)
            return -1;
        __real_close(made);
    }
    enter(AGE_THE_CACHE);
    return (int)as_posix(c_open(path, flags & ~O_EXCL, mode));
}
int __wrap_open64(const char *path, int flags, ...) __attribute__((alias("__wrap_open")));

/* A refusal is (void *)-EPERM, which is shmat's own failure value. */
void *__real_shmat(int id, const void *place, int how);
void *__wrap_shmat(int id, const void *place, int how) {
    if (inside_library)
        return __real_shmat(id, place, how);
    enter(ASK_BESIDE);
    void *mapping = c_shmat(id, place, how);
    inside_library = 0;
    return mapping;
}

pid_t __real_fork(void);
pid_t __wrap_fork(void) {
    if (inside_library)
        return __real_fork();
    enter(ASK_BESIDE);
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
    inside_library = 1;
    int registered = citadel_init();
    inside_library = 0;
    if (!registered)
        fail("citadel_init failed: it needs the Citadel kernel and a running citadeld", "");
    return registered;
}

/* Opening a file that has been claimed taints a process. */
static void taint(void) {
    char path[512];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/citadel-secret-%d", folder ? folder : ".", (int)getpid());
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file < 0 || close(file) < 0)
        fail("cannot make a file for Citadel to claim: ", strerror(errno));
    file = citadel_file_claim(path, strlen(path) + 1) ? c_open(path, O_RDONLY, 0) : -1;
    if (file < 0)
        fail("Citadel would not claim and open ", path);
    c_close(file);
    (void)unlink(path);
    tainted = 1;
}

__attribute__((constructor)) static void join(void) {
    cb_register();
    inside_library = 1;
    (void)citadel_pty();
    if (getenv("COMPARTBENCH_CITADEL_TAINTED"))
        taint();
    uncached = getenv("COMPARTBENCH_CITADEL_UNCACHED") != NULL;
    if (uncached && !cache_on_fork)
        fail("this libcitadel has no cache_on_fork, by which its cache is turned off", "");
    inside_library = 0;
}

const char *cb_linked_evidence(void) {
    if (uncached)
        return "registered with Citadel, uncached";
    return tainted ? "registered with Citadel, tainted" : "registered with Citadel, untainted";
}

/* For probes: Citadel keeps labels of its own. */
int cb_label_secret(const char *path) {
    inside_library = 1;
    int claimed = citadel_file_claim(path, strlen(path) + 1);
    inside_library = 0;
    return claimed;
}
