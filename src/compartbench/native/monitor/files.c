/* Opens files on the program's behalf. The path is read once and each decision is about the file
 * that it led to, so the program gains nothing by changing either in the meantime. */
#define _GNU_SOURCE
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { OPENAT2 = 437, NO_MAGIC_LINKS = 2, PAGE = 4096, LINK_SIZE = 64 };
enum { CACHE_SLOTS = 256, CACHE_PATH = 240, CACHE_SECONDS = 15 };

struct open_call {
    pid_t thread;
    int directory, flags, tainted, names_own_descriptor;
    mode_t mode;
    char path[PATH_MAX + LINK_SIZE];
};

/* A path that led to a regular file which the program may read. The label is never kept. */
static struct grant {
    char path[CACHE_PATH];
    dev_t device;
    ino_t inode;
    time_t until;
} *grants;

void files_keep_decisions(void) {
    grants = calloc(CACHE_SLOTS, sizeof *grants);
}

static int read_path(pid_t thread, uint64_t address, char *path) {
    /* Page by page, because the next page may not be mapped. */
    for (size_t done = 0; done < PATH_MAX;) {
        size_t size = PAGE - (address + done) % PAGE;
        size = size < PATH_MAX - done ? size : PATH_MAX - done;
        size = size > CACHE_PATH && !done ? CACHE_PATH : size;
        struct iovec here = {path + done, size};
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
        struct iovec there = {(void *)(uintptr_t)(address + done), size};
        if (process_vm_readv(thread, &here, 1, &there, 1, 0) < 0)
            return -errno;
        if (memchr(path + done, '\0', size))
            return 0;
        done += size;
    }
    return -ENAMETOOLONG;
}

static long status_field(pid_t thread, const char *name, int base) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/status", thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *found = strstr(text, name);
    return found ? strtol(found + strlen(name), NULL, base) : -1;
}

/* These names mean whoever opens them, which must be the program and not us. */
static void redirect_self(struct open_call *call) {
    static const char *const names[][2] = {
        {"/proc/self", ""},      {"/proc/thread-self", ""}, {"/proc/mounts", "/mounts"},
        {"/proc/net", "/net"},   {"/etc/mtab", "/mounts"},  {"/dev/fd", "/fd"},
        {"/dev/stdin", "/fd/0"}, {"/dev/stdout", "/fd/1"},  {"/dev/stderr", "/fd/2"},
    };
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        size_t length = strlen(names[index][0]);
        const char *rest = call->path + length;
        if (strncmp(call->path, names[index][0], length) != 0 || (*rest && *rest != '/'))
            continue;
        char own[LINK_SIZE];
        long process = status_field(call->thread, "\nTgid:", 10);
        size_t size = (size_t)(index == 1 ? snprintf(own, sizeof own, "/proc/%ld/task/%d", process,
                                                     call->thread)
                                          : snprintf(own, sizeof own, "/proc/%ld%s", process,
                                                     names[index][1]));
        memmove(call->path + size, rest, strlen(rest) + 1);
        memcpy(call->path, own, size);
        /* Only here may the last step be a link into a process, and then it is the program's. */
        const char *tail = call->path + strlen("/proc/");
        tail += strspn(tail, "0123456789");
        call->names_own_descriptor =
            strcmp(tail, "/exe") == 0 ||
            (strncmp(tail, "/fd/", 4) == 0 && !tail[4 + strspn(tail + 4, "0123456789")]);
        return;
    }
}

static int open_path(const struct open_call *call, int flags, mode_t mode) {
    const uint64_t how[] = {(uint32_t)(flags | O_CLOEXEC), mode,
                            call->names_own_descriptor ? 0 : NO_MAGIC_LINKS};
    int file = (int)syscall(OPENAT2, call->directory, call->path, how, sizeof how);
    return file < 0 ? -errno : file;
}

static const char *link_to(int handle, char *link) {
    snprintf(link, LINK_SIZE, "/proc/self/fd/%d", handle);
    return link;
}

int files_reopen(int handle, int flags) {
    char link[LINK_SIZE];
    flags &= ~(O_CREAT | O_EXCL | O_NOFOLLOW);
    int file = open(link_to(handle, link), flags | O_CLOEXEC | O_NOCTTY);
    int result = file < 0 ? -errno : file;
    close(handle);
    return result;
}

/* The monitor's own entries in /proc, and any process's memory. */
static int is_off_limits(int handle, const struct stat *facts) {
    struct statfs system;
    char link[LINK_SIZE];
    char name[PATH_MAX] = "";
    if (major(facts->st_dev) != 0 || fstatfs(handle, &system) < 0 ||
        system.f_type != PROC_SUPER_MAGIC)
        return 0;
    if (readlink(link_to(handle, link), name, sizeof name - 1) < 0)
        return 1;
    pid_t owner = (pid_t)strtol(name + strcspn(name, "0123456789"), NULL, 10);
    return strcmp(strrchr(name, '/'), "/mem") == 0 ||
           (owner > 0 && status_field(owner, "\nTgid:", 10) == getpid());
}

static int writes(int flags) {
    return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

static mode_t creation_mode(const struct open_call *call) {
    return call->mode & ~(mode_t)status_field(call->thread, "\nUmask:", 8) & 07777;
}

/* Here we cannot tell a new file from one that someone else has just made, so it gets no label,
 * and is then decided on like any other. */
static void create_behind_link(const struct open_call *call) {
    mode_t mode = creation_mode(call);
    int file = open_path(call, O_RDONLY | O_CREAT | O_NONBLOCK | O_NOCTTY, mode);
    if (file >= 0)
        close(file);
}

static int create(const struct open_call *call) {
    int unnamed = (call->flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creation_mode(call);
    /* An attribute can be set only on a file that its owner may write. */
    int file = open_path(call, call->flags | (unnamed ? 0 : O_EXCL),
                         call->tainted ? mode | S_IWUSR : mode);
    if (file < 0 || !call->tainted || (file_label(file) == 0 && fchmod(file, mode) == 0))
        return file;
    if (!unnamed)
        (void)unlinkat(call->directory, call->path, 0);
    close(file);
    return -EACCES;
}

static struct grant *grant_for(const struct open_call *call) {
    size_t hash = 0;
    if (!grants || (call->flags & ~(O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY)) != O_RDONLY ||
        strlen(call->path) >= CACHE_PATH)
        return NULL;
    for (const char *at = call->path; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return &grants[hash % CACHE_SLOTS];
}

/* Negative on a miss. O_NONBLOCK, in case the path now leads to a FIFO. */
static int open_granted(const struct open_call *call, const struct grant *grant) {
    struct stat now;
    if (strcmp(grant->path, call->path) != 0 || time(NULL) >= grant->until)
        return -1;
    int file = open_path(call, call->flags | O_NONBLOCK | O_NOCTTY, 0);
    if (file < 0)
        return -1;
    if (fstat(file, &now) == 0 && S_ISREG(now.st_mode) && now.st_dev == grant->device &&
        now.st_ino == grant->inode &&
        (call->tainted || !file_is_secret(file, NULL, &now) || process_taint(call->thread) == 0) &&
        ((call->flags & O_NONBLOCK) || fcntl(file, F_SETFL, 0) == 0))
        return file;
    close(file);
    return -1;
}

static int refusal(const struct open_call *call, int handle, const struct stat *facts, int secret) {
    int is_sink = S_ISCHR(facts->st_mode) && facts->st_rdev == makedev(1, 3); /* /dev/null */
    if (S_ISLNK(facts->st_mode))
        return ELOOP;
    if ((call->flags & O_CREAT) && S_ISDIR(facts->st_mode))
        return EISDIR;
    if (is_off_limits(handle, facts))
        return EACCES;
    /* To open again a pipe or terminal that it holds gives a process nothing new. */
    int holds = call->names_own_descriptor && !S_ISREG(facts->st_mode);
    return call->tainted && writes(call->flags) && !secret && !is_sink && !holds ? EACCES : 0;
}

static int decide(const struct open_call *call, int *blocks) {
    struct grant *grant = grant_for(call);
    int file = grant ? open_granted(call, grant) : -1;
    if (file >= 0)
        return file;
    if ((call->flags & O_TMPFILE) == O_TMPFILE)
        return create(call);
    if (call->flags & O_CREAT) {
        file = create(call);
        if (file != -EEXIST || (call->flags & O_EXCL))
            return file;
    }
    char link[LINK_SIZE];
    struct stat facts;
    int handle = open_path(call, O_PATH | (call->flags & (O_NOFOLLOW | O_DIRECTORY)), 0);
    if (handle == -ENOENT && (call->flags & O_CREAT) && !call->tainted) {
        create_behind_link(call);
        handle = open_path(call, O_PATH, 0);
    }
    if (handle < 0)
        return handle;
    int error = fstat(handle, &facts) < 0 ? errno : 0;
    int secret = !error && file_is_secret(-1, link_to(handle, link), &facts);
    error = error ? error : refusal(call, handle, &facts, secret);
    if (!error && secret && !call->tainted && process_taint(call->thread) < 0)
        error = EACCES;
    if (error) {
        close(handle);
        return -error;
    }
    if (grant && S_ISREG(facts.st_mode)) {
        *grant = (struct grant){.device = facts.st_dev, .inode = facts.st_ino};
        grant->until = time(NULL) + CACHE_SECONDS;
        memcpy(grant->path, call->path, strlen(call->path) + 1);
    }
    *blocks = S_ISFIFO(facts.st_mode) || (S_ISCHR(facts.st_mode) && major(facts.st_rdev) != 1);
    return *blocks ? handle : files_reopen(handle, call->flags);
}

struct opening files_open(int listener, const struct seccomp_notif *notice) {
    static struct open_call call;
    const __u64 *arguments = notice->data.args;
    int directory = notice->data.nr == SYS_openat ? (int)*arguments++ : AT_FDCWD;
    call.thread = (pid_t)notice->pid;
    call.flags = (int)arguments[1];
    call.mode = (mode_t)arguments[2];
#ifdef SYS_creat
    if (notice->data.nr == SYS_creat) {
        call.flags = O_CREAT | O_WRONLY | O_TRUNC;
        call.mode = (mode_t)arguments[1];
    }
#endif
    struct opening result = {.file = read_path(call.thread, arguments[0], call.path),
                             .flags = call.flags};
    if (result.file < 0)
        return result;
    call.tainted = process_is_tainted(call.thread);
    call.directory = AT_FDCWD;
    call.names_own_descriptor = 0;
    if (call.path[0] == '/') {
        redirect_self(&call);
    } else {
        char link[LINK_SIZE];
        if (directory == AT_FDCWD)
            snprintf(link, sizeof link, "/proc/%d/cwd", call.thread);
        else
            snprintf(link, sizeof link, "/proc/%d/fd/%d", call.thread, directory);
        call.directory = open(link, O_PATH | O_CLOEXEC);
    }
    /* If the thread has ended, its id may be a stranger's by now. */
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice->id) < 0)
        result.file = -ESRCH;
    else
        result.file = call.directory == -1 ? -EBADF : decide(&call, &result.blocks);
    if (call.directory >= 0)
        close(call.directory);
    return result;
}
