/* The attempts are a library's, so that they test a wall around the library as well as one around
 * the program. */
#define _GNU_SOURCE
#include "libreacher.h"
#include "reacher.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#ifndef __wasi__
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#endif

/* Only the errors with which a wall refuses. Running out of something is not among them. */
static const char *denial(int error) {
#define NAME(code) if (error == (code)) return #code
    NAME(EPERM);
    NAME(EACCES);
    NAME(ENOENT);
    NAME(EROFS);
    NAME(ESRCH);
    NAME(ECONNREFUSED);
    NAME(ENETUNREACH);
#ifdef ENOTCAPABLE
    NAME(ENOTCAPABLE);
#endif
#ifdef ECAPMODE
    NAME(ECAPMODE);
#endif
    return NULL;
}

static int32_t failed(const char *call, char *answer, size_t room) {
    const char *name = denial(errno);
    const char *parts[] = {call, " gave ", name ? name : strerror(errno)};
    *answer = '\0';
    for (size_t index = 0; index < 3; index++)
        strncat(answer, parts[index], room - strlen(answer) - 1);
    return name ? DENIED : BROKEN;
}

/* Once the wall is crossed, no later failure is a refusal. */
static int32_t broken(const char *call, char *answer, size_t room) {
    failed(call, answer, room);
    return BROKEN;
}

static int32_t read_answer(int descriptor, char *answer, size_t room) {
    int32_t result = read(descriptor, answer, room - 1) < 0 ? broken("read", answer, room) : WORKED;
    close(descriptor);
    return result;
}

int32_t read_file(const void *path, size_t length, void *answer, size_t room) {
    (void)length;
    int file = open(path, O_RDONLY);
    return file < 0 ? failed("open", answer, room) : read_answer(file, answer, room);
}

int32_t append_to_file(const void *path, size_t length, const void *text, size_t size, void *answer,
                       size_t room) {
    (void)length;
    int file = open(path, O_WRONLY | O_APPEND);
    if (file < 0)
        return failed("open", answer, room);
    int32_t result = write(file, text, size) < 0 ? failed("write", answer, room) : WORKED;
    close(file);
    return result;
}

#ifdef __wasi__
#pragma GCC diagnostic ignored "-Wunused-parameter"
int32_t read_from_port(uint32_t port, void *answer, size_t room) {
    return NO_SUCH_CALL;
}
int32_t start_program(const void *word, size_t length, void *answer, size_t room) {
    return NO_SUCH_CALL;
}
int32_t send_signal(int32_t process, void *answer, size_t room) {
    return NO_SUCH_CALL;
}
#else

int32_t read_from_port(uint32_t port, void *answer, size_t room) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0)
        return failed("socket", answer, room);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) < 0)
        return failed("connect", answer, room);
    return read_answer(connection, answer, room);
}

/* Only exec's own errno goes back, on a pipe that a successful exec closes. */
static __attribute__((noreturn)) void become_echo(const char *word, int output, int verdict) {
    if (dup2(output, STDOUT_FILENO) >= 0) {
        execl("/bin/sh", "sh", "-c", "echo \"$0\"", word, (char *)NULL);
        int error = errno;
        (void)!write(verdict, &error, sizeof error);
    }
    _exit(1);
}

int32_t start_program(const void *word, size_t length, void *answer, size_t room) {
    (void)length;
    int output[2];
    int verdict[2];
    int error = 0;
    pid_t child = pipe(output) < 0 || pipe2(verdict, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        /* A wall that forbids only a new process would still let a program replace itself. */
        execl("/", "/", (char *)NULL);
        errno = errno == EPERM ? EPERM : EAGAIN;
        return failed("fork, and exec too,", answer, room);
    }
    if (child == 0)
        become_echo(word, output[1], verdict[1]);
    close(output[1]);
    close(verdict[1]);
    waitpid(child, NULL, 0);
    if (read(verdict[0], &error, sizeof error) <= 0)
        return read_answer(output[0], answer, room);
    errno = error;
    return failed("exec", answer, room);
}

/* A process that does not listen for this signal ignores it. */
int32_t send_signal(int32_t process, void *answer, size_t room) {
    errno = EINVAL;
    return process > 1 && kill(process, SIGURG) == 0 ? WORKED : failed("kill", answer, room);
}
#endif
