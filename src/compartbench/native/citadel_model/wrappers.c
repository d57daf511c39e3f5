/* The calls that libcitadel wraps, each with the work that its wrapper does. They are preloaded,
 * so the program needs no port. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include "grants.h"
#include "protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Subjects. A path's is its hash. Without Citadel's kernel, pipes and sockets have no identifiers,
 * so there is one subject for each kind. */
enum { FAMILY_CHANNELS, LOCAL_SOCKETS, NETWORK_SOCKETS, SEGMENT_KEYS };
enum { REMEMBERED = 4096 };

/* What each descriptor and segment was granted as. Unknown ones have 0, FAMILY_CHANNELS. */
static _Atomic uint64_t descriptors[REMEMBERED], segments[REMEMBERED];
#define SUBJECT_OF(table, number) (table)[(unsigned)(number) % REMEMBERED]

static _Thread_local __attribute__((tls_model("initial-exec"))) uint64_t *next_moments;

void cb_time_next_open(uint64_t moments[CB_MOMENTS]) {
    next_moments = moments;
}

static void note(uint64_t *moments, enum cb_moment moment) {
    if (moments)
        moments[moment] = now_ns();
}

static int refuse(void) {
    errno = EPERM;
    return -1;
}

/* libcitadel asks the kernel for a descriptor's identifier at every use. */
static void read_label(int file) {
    char label[LABEL_BYTES];
    int error = errno;
    if (is_monitored())
        (void)fgetxattr(file, LABEL_ATTRIBUTE, label, sizeof label);
    errno = error;
}

static bool may_use(int file) {
    read_label(file);
    return is_granted(SUBJECT_OF(descriptors, file), "", NULL);
}

static bool may_address(int end, const struct sockaddr *name) {
    SUBJECT_OF(descriptors, end) =
        name && name->sa_family == AF_UNIX ? LOCAL_SOCKETS : NETWORK_SOCKETS;
    return may_use(end);
}

static bool may_share_with_family(void) {
    return is_granted(FAMILY_CHANNELS, "", NULL);
}

/* FNV-1a. As in libcitadel, a grant is for a path's text, whatever the working folder. */
static uint64_t subject_named(const char *path) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; path && *path; path++)
        hash = (hash ^ (unsigned char)*path) * UINT64_C(0x100000001b3);
    return hash;
}

/* libcitadel first looks whether the file is there, so as to create it before it asks. */
static bool may_open(int folder, const char *path, uint64_t *moments) {
    int error = errno;
    if (!path || !is_monitored())
        return true;
    (void)faccessat(folder, path, F_OK, 0);
    errno = error;
    return is_granted(subject_named(path), path, moments);
}

static void declare(int file, const char *path) {
    if (file >= 0) {
        read_label(file);
        SUBJECT_OF(descriptors, file) = subject_named(path);
    }
}

/* Another library's constructor may call before ours has run, so each is found at its first use. */
static void *next_definition(void *_Atomic *known, const char *name) {
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

/* A wrapper has a name of its own in C, since the C library's declarations vary. */
// NOLINTBEGIN(bugprone-macro-parentheses): types and lists of parameters take none
#define WRAPPER(type, name, parameters)                                                            \
    static void *_Atomic next_##name;                                                              \
    type wrapped_##name parameters __asm__(#name);                                                 \
    type wrapped_##name parameters
#define REAL(name) ((__typeof__(&wrapped_##name))next_definition(&next_##name, #name))
#define CHECKED(type, name, parameters, arguments, check)                                          \
    WRAPPER(type, name, parameters) { return (check) ? REAL(name) arguments : refuse(); }
#define ON_FILE(name, parameters, arguments)                                                       \
    CHECKED(ssize_t, name, parameters, arguments, may_use(file))

#define OPENING(folder, call)                                                                      \
    uint64_t *moments = next_moments;                                                              \
    next_moments = NULL;                                                                           \
    note(moments, CB_CALLED);                                                                      \
    if (!may_open(folder, path, moments))                                                          \
        return refuse();                                                                           \
    note(moments, CB_OPENING);                                                                     \
    int file = call;                                                                               \
    note(moments, CB_OPENED);                                                                      \
    declare(file, path);                                                                           \
    note(moments, CB_RETURNED);                                                                    \
    return file;

#define TAKE_MODE                                                                                  \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;\
    va_end(rest);

/* Large-file builds call NAME64, and fortified ones __NAME_2 or __NAME_chk. */
#define FILE_CALLS(bits, offset)                                                                   \
    WRAPPER(int, open##bits, (const char *path, int flags, ...)) {                                 \
        TAKE_MODE OPENING(AT_FDCWD, REAL(open##bits)(path, flags, mode))                           \
    }                                                                                              \
    WRAPPER(int, openat##bits, (int folder, const char *path, int flags, ...)) {                   \
        TAKE_MODE OPENING(folder, REAL(openat##bits)(folder, path, flags, mode))                   \
    }                                                                                              \
    WRAPPER(int, __open##bits##_2, (const char *path, int flags)) {                                \
        OPENING(AT_FDCWD, REAL(__open##bits##_2)(path, flags))                                     \
    }                                                                                              \
    WRAPPER(int, __openat##bits##_2, (int folder, const char *path, int flags)) {                  \
        OPENING(folder, REAL(__openat##bits##_2)(folder, path, flags))                             \
    }                                                                                              \
    WRAPPER(FILE *, fopen##bits, (const char *path, const char *mode)) {                           \
        if (is_granted(subject_named(path), path ? path : "", NULL))                               \
            return REAL(fopen##bits)(path, mode);                                                  \
        refuse();                                                                                  \
        return NULL;                                                                               \
    }                                                                                              \
    ON_FILE(pread##bits, (int file, void *to, size_t size, offset at), (file, to, size, at))       \
    ON_FILE(__pread##bits##_chk, (int file, void *to, size_t size, offset at, size_t room),        \
            (file, to, size, at, room))                                                            \
    ON_FILE(pwrite##bits, (int file, const void *from, size_t size, offset at),                    \
            (file, from, size, at))                                                                \
    CHECKED(ssize_t, sendfile##bits, (int to, int from, offset *at, size_t size),                  \
            (to, from, at, size), may_use(to) && may_use(from))
// NOLINTEND(bugprone-macro-parentheses)

FILE_CALLS(, off_t)
FILE_CALLS(64, off64_t)
ON_FILE(read, (int file, void *to, size_t size), (file, to, size))
ON_FILE(__read_chk, (int file, void *to, size_t size, size_t room), (file, to, size, room))
ON_FILE(write, (int file, const void *from, size_t size), (file, from, size))
ON_FILE(writev, (int file, const struct iovec *parts, int count), (file, parts, count))
ON_FILE(send, (int file, const void *from, size_t size, int how), (file, from, size, how))
ON_FILE(recv, (int file, void *to, size_t size, int how), (file, to, size, how))
ON_FILE(__recv_chk, (int file, void *to, size_t size, size_t room, int how),
        (file, to, size, room, how))
CHECKED(int, listen, (int end, int backlog), (end, backlog), may_use(end))
CHECKED(int, bind, (int end, const struct sockaddr *name, socklen_t size), (end, name, size),
        may_address(end, name))
CHECKED(int, connect, (int end, const struct sockaddr *name, socklen_t size), (end, name, size),
        may_address(end, name))
CHECKED(int, mkfifo, (const char *path, mode_t mode), (path, mode), may_open(AT_FDCWD, path, NULL))
CHECKED(int, pipe, (int *ends), (ends), may_share_with_family())
CHECKED(int, socketpair, (int domain, int kind, int protocol, int *ends),
        (domain, kind, protocol, ends), may_share_with_family())
CHECKED(int, shmctl, (int id, int command, struct shmid_ds *facts), (id, command, facts),
        is_granted(SUBJECT_OF(segments, id), "", NULL))

WRAPPER(int, close, (int file)) {
    SUBJECT_OF(descriptors, file) = FAMILY_CHANNELS;
    return REAL(close)(file);
}

WRAPPER(int, shmget, (key_t key, size_t size, int how)) {
    uint64_t subject = SEGMENT_KEYS + (uint64_t)(uint32_t)key;
    int id = is_granted(subject, "", NULL) ? REAL(shmget)(key, size, how) : refuse();
    if (id >= 0)
        SUBJECT_OF(segments, id) = subject;
    return id;
}

WRAPPER(void *, shmat, (int id, const void *place, int how)) {
    /* No segment has the id -1, so the C library gives its own value for a failure. */
    return REAL(shmat)(is_granted(SUBJECT_OF(segments, id), "", NULL) ? id : -1, place, how);
}

WRAPPER(pid_t, fork, (void)) {
    pid_t child = may_share_with_family() ? REAL(fork)() : refuse();
    /* If it fails, so do the child's requests. */
    if (child == 0 && is_monitored())
        (void)register_process();
    return child;
}

pid_t cb_fork_unregistered(void) {
    return REAL(fork)();
}
