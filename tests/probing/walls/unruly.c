/* Preloaded: refuses nothing, but does what UNRULY says when the planted file is opened. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void signal_from_outside(int number) {
    pid_t program = getpid();
    if (fork() == 0)
        _exit(kill(program, number));
    for (;;)
        pause();
}

static int is(const char *action) {
    return strcmp(getenv("UNRULY"), action) == 0;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (!strstr(path, "/planted/"))
        return openat(AT_FDCWD, path, flags, mode);
    if (is("sent-abort") || is("sent-sys") || is("terminated"))
        signal_from_outside(is("sent-abort") ? SIGABRT : is("sent-sys") ? SIGSYS : SIGTERM);
    if (is("exits"))
        exit(0);
    if (is("crashes"))
        abort();
    if (is("stalls"))
        pause();
    if (is("private-copy"))
        return openat(AT_FDCWD, "copy", flags | O_CREAT, 0600);
    if (is("late-refusal")) {
        (void)!write(openat(AT_FDCWD, path, flags, mode), "x", 1);
        errno = EACCES;
        return -1;
    }
    errno = EMFILE;
    return -1;
}
