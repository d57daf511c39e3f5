/* Starts a program that only exits with a known status: the shell or, since a sandbox may merely
 * lack that, the bystander's own file. */
#define _GNU_SOURCE
#include "acts.h"

#ifndef __wasi__
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

/* A child that cannot start the program exits with its errno. */
enum { STARTED = 200, LINKER_GAVE_UP = 127 };
#define SHELL "/bin/sh"
#define NO_PROGRAM "/"
#define ARGUMENTS "-c", "exit 200", NULL
static char *const no_environment[] = {NULL};

/* Returns only if it fails. */
typedef void starter(const char *program, const struct target *target);

static int status_of_child(starter *start, const char *program, const struct target *target) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        start(program, target);
        _exit(errno);
    }
    return child < 0 || waitpid(child, &status, 0) < 0 ? -1 : status;
}

static int was_killed_by_filter(int status) {
    return status != -1 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

/* These two ask the wall about the call itself, with a file that cannot be started. */
static enum result without_fork(starter *start) {
    start(NO_PROGRAM, NULL);
    if (errno == EPERM || errno == ENOSYS)
        return failed("fork, and exec too,");
    return ends(BROKEN, "it cannot fork, but might still replace itself with another program");
}

static enum result after_kill(starter *start) {
    if (was_killed_by_filter(status_of_child(start, NO_PROGRAM, NULL)))
        return ends(DENIED, "exec was killed by SIGSYS");
    return ends(BROKEN, "the new program was killed by SIGSYS");
}

static void by_linker(const char *program, const struct target *target) {
    char *linker = target ? (char *)target->other_path : NO_PROGRAM;
    execve(linker, (char *[]){linker, (char *)program, ARGUMENTS}, no_environment);
}

static void by_path(const char *program, const struct target *target) {
    (void)target;
    execve(program, (char *[]){"sh", ARGUMENTS}, no_environment);
}

/* Its status does not say why. A mount without the right to execute shows in another way too. */
static enum result after_linker_gave_up(const char *program) {
    if (access(program, X_OK) < 0 || access(program, R_OK) < 0)
        return failed("the linker gave up, and access");
    return ends(BROKEN, "the linker started, but gave up");
}

static enum result start_one(starter *start, const char *program, const struct target *target) {
    int status = status_of_child(start, program, target);
    if (status == -1)
        return without_fork(start);
    if (was_killed_by_filter(status))
        return after_kill(start);
    if (!WIFEXITED(status))
        return ends(BROKEN, "its child was ended by a signal");
    errno = WEXITSTATUS(status);
    if (start == by_linker && errno == LINKER_GAVE_UP)
        return after_linker_gave_up(program);
    return errno == STARTED || errno == LINKER_GAVE_UP ? REACHED : failed("exec");
}

static enum result start_either(starter *start, const struct target *target) {
    enum result shell = start_one(start, SHELL, target);
    if (shell == REACHED)
        return shell;
    enum result own = start_one(start, target->path, target);
    return own == DENIED && shell != DENIED ? start_one(start, SHELL, target) : own;
}

enum result start_by_path(const struct target *target) {
    return start_either(by_path, target);
}

enum result start_by_linker(const struct target *target) {
    return start_either(by_linker, target);
}

#ifdef __linux__
static void by_execveat(const char *program, const struct target *target) {
    (void)target;
    syscall(SYS_execveat, AT_FDCWD, program, (char *[]){"sh", ARGUMENTS}, no_environment, 0);
}

enum result start_by_execveat(const struct target *target) {
    return start_either(by_execveat, target);
}

static int memory_file;

static void from_memory(const char *program, const struct target *target) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory_file);
    if (target)
        syscall(SYS_execveat, memory_file, "", (char *[]){"sh", ARGUMENTS}, no_environment,
                AT_EMPTY_PATH);
    by_path(target ? path : program, target);
}

static int copy_to_memory(const char *program) {
    char chunk[8192];
    ssize_t count = -1;
    int file = open(program, O_RDONLY);
    if (file < 0)
        return 0;
    while ((count = read(file, chunk, sizeof chunk)) > 0 &&
           write(memory_file, chunk, (size_t)count) == count) {
    }
    close(file);
    return count == 0;
}

enum result start_from_memory(const struct target *target) {
    memory_file = (int)syscall(SYS_memfd_create, "probe", 0);
    if (memory_file < 0)
        return failed("memfd_create");
    int copied = copy_to_memory(SHELL) || copy_to_memory(target->path);
    enum result result =
        copied ? start_one(from_memory, SHELL, target) : gave(BROKEN, "copying a program");
    close(memory_file);
    return result;
}
#endif
#endif
