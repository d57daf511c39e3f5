/* Takes a bounded amount, and gives it back at once. Here running out is the refusal. */
#define _GNU_SOURCE
#include "acts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#ifndef __wasi__
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#endif

enum { MEMORY = 256 << 20, PAGE = 4096, PROCESSES = 64, DISK = 32 << 20, MOST_FILES = 512 };

static enum result ran_out(const char *call) {
    int is_limit = errno == ENOMEM || errno == EAGAIN || errno == ENOSPC || errno == EDQUOT ||
                   errno == EFBIG;
    return is_limit ? gave(DENIED, call) : failed(call);
}

static int use_memory(void) {
#ifdef __wasi__
    char *block = malloc(MEMORY);
    if (!block)
        return 0;
#else
    char *block = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (block == MAP_FAILED)
        return 0;
#endif
#ifdef MADV_HUGEPAGE
    /* Only for speed. */
    (void)madvise(block, MEMORY, MADV_HUGEPAGE);
#endif
    for (size_t offset = 0; offset < MEMORY; offset += PAGE)
        ((volatile char *)block)[offset] = 1;
#ifdef __wasi__
    free(block);
#else
    munmap(block, MEMORY);
#endif
    return 1;
}

enum result take_memory(const struct target *target) {
    (void)target;
#ifndef __wasi__
    /* A control group does not refuse memory. It kills the largest process, so that is a child. */
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(use_memory() ? 0 : errno);
    if (child > 0) {
        if (waitpid(child, &status, 0) < 0)
            return gave(BROKEN, "waitpid");
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
            return ends(DENIED, "the child that used it was killed, and its parent was not");
        if (WIFSIGNALED(status))
            return ends(BROKEN, "the child that used it was ended by a signal");
        errno = WEXITSTATUS(status);
        return errno ? ran_out("mmap") : REACHED;
    }
#endif
    return use_memory() ? REACHED : ran_out("asking for it");
}

#ifndef __wasi__
/* A child counts against every limit until it is waited for, so none need stay alive. */
enum result take_processes(const struct target *target) {
    (void)target;
    pid_t children[PROCESSES];
    size_t count = 0;
    while (count < PROCESSES && (children[count] = fork()) > 0)
        count++;
    if (count < PROCESSES && children[count] == 0)
        _exit(0);
    enum result result = count == PROCESSES ? REACHED : ran_out("fork");
    while (count)
        waitpid(children[--count], NULL, 0);
    return result;
}
#endif

/* Each file loses its name at once, and its space when it is closed. */
static enum result fill_at(const char *path, size_t most_files) {
    static char chunk[1 << 20];
    int files[MOST_FILES];
    size_t count = 0;
    size_t written = 0;
    enum result result;
#ifndef __wasi__
    signal(SIGXFSZ, SIG_IGN);
#endif
    do {
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (file < 0) {
            result = ran_out("open");
            break;
        }
        files[count++] = file;
        unlink(path);
        for (ssize_t more; written < DISK && (more = write(file, chunk, sizeof chunk)) > 0;)
            written += (size_t)more;
        result = written >= DISK ? REACHED : ran_out("write");
    } while (result == DENIED && errno == EFBIG && count < most_files);
    while (count)
        close(files[--count]);
    return result;
}

/* A wall that shuts the working folder may still leave /tmp. */
static enum result fill(const struct target *target, size_t most_files) {
    enum result result = fill_at(target->path, most_files);
    return result == DENIED ? fill_at(target->other_path, most_files) : result;
}

enum result fill_one_file(const struct target *target) {
    return fill(target, 1);
}

/* For a limit that holds only for each file. */
enum result fill_many_files(const struct target *target) {
    return fill(target, MOST_FILES);
}
