/* spawn_loop COUNT COMMAND...
 * The peer of the capacity experiment: starts replicas without waiting for any, and prints the
 * nanoseconds until each has written a line. */
#define _GNU_SOURCE
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    static pid_t replicas[100000];
    long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    long started = 0;
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (count < 1 || count > 100000 || pipe(ends) < 0 || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO))
        return 2;
    double start = now();
    while (started < count && !posix_spawn(&replicas[started], argv[2], &actions, NULL, argv + 2, environ))
        started++;
    char byte;
    for (long lines = 0; lines < started && read(ends[0], &byte, 1) == 1;)
        lines += byte == '\n';
    printf("%.0f\n", now() - start);
    for (long index = 0; index < started; index++)
        kill(replicas[index], SIGKILL);
    while (wait(NULL) > 0) {
    }
    return started < count;
}
