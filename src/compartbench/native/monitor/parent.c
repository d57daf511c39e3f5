#define _GNU_SOURCE
#include "parent.h"

#include "../launchers/launcher.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static pid_t program;

/* Signals go to the calling thread: one in the other would abandon an answer midway. */
void serve_in_thread(void *(*serve)(void *)) {
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    errno = pthread_create(&thread, NULL, serve, NULL);
    require(errno == 0, "start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void pass_on(int number) {
    if (program > 0)
        kill(program, number);
}

int await_all(pid_t child) {
    const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    int outcome = 0;
    int status;
    program = child;
    for (size_t index = 0; index < sizeof passed / sizeof *passed; index++)
        signal(passed[index], pass_on);
    for (pid_t ended; (ended = wait(&status)) > 0 || errno == EINTR;) {
        if (ended == program) {
            outcome = status;
            program = 0;
        }
    }
    return outcome;
}

int end_as(int status) {
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : CANNOT_CONFINE;
}
