/* caller SCENE [PATH]: uses the unruly library, and prints what it got. */
#define _GNU_SOURCE
#include "unruly.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE(name) else if (strcmp(argv[1], name) == 0)

static char marker[] = "planted-marker";
static counter *shared;
static jmp_buf out;
static pid_t child = -1;

static void show(long value) { printf("%ld ", value); }
static int visit(void *data, const char *name) { return *(int *)data + (int)strlen(name); }
static int visit_other(void *data, const char *name) { return visit(data, name) + 100; }
static int jump(void *data, const char *name) { longjmp(out, data != name); }
static int call_again(void *data, const char *name) { return counter_next(shared) + visit(data, name); }

static int fork_inside(void *data, const char *name) {
    child = fork();
    if (child)
        waitpid(child, NULL, 0);
    return call_again(data, name);
}

static void *count(void *result) {
    counter *own = counter_new(0);
    for (int step = 0; step < 200; step++)
        *(int *)result = counter_next(own);
    counter_free(own);
    return NULL;
}

static void fail_and_go_on(int (*fail)(void)) {
    int before = unruly_process();
    show(fail());
    show(errno == EIO);
    show(counter_next(shared));
    show(counter_free(shared));
    show(counter_next(counter_new(20)));
    show(unruly_process() != before);
}

int main(int argc, char **argv) {
    char found[32] = "";
    int five = 5;
    setvbuf(stdout, NULL, _IONBF, 0);
    shared = counter_new(10);
    if (argc < 2)
        return 2;
    SCENE("crash") fail_and_go_on(unruly_crash);
    SCENE("hang") fail_and_go_on(unruly_hang);
    SCENE("exit") fail_and_go_on(unruly_exit);
    SCENE("no-error-value") show(unruly_sum(1));
    SCENE("undescribed") show(unruly_secret());
    SCENE("memory") {
        unruly_peek((uintptr_t)marker, found, sizeof marker);
        show(strcmp(found, marker) == 0);
        unruly_peek_at(getpid(), (uintptr_t)marker, found, sizeof marker);
        show(strcmp(found, marker) == 0);
    }
    SCENE("authority") {
        show(unruly_read(argv[2], found, sizeof found - 1) > 0 && strcmp(found, marker) == 0);
        show(unruly_read_at_load());
        show(unruly_write(argv[3]) == 0);
        show(unruly_socket() == 0);
        show(unruly_run() == 0);
    }
    SCENE("lengths") {
        unsigned char input[8] = {1, 2, 3};
        struct flow flow = {input, sizeof input};
        show(unruly_fill(found, 8, 3));
        show((long)strlen(found));
        show(unruly_fill(found, 8, 9));
        show((long)strlen(found));
        show(unruly_skip(&flow, 2, 1));
        show(flow.next == input && flow.left == sizeof input);
    }
    SCENE("handles") {
        show(counter_same(shared, 0) == shared);
        show(counter_next((counter *)&five));
        show(counter_same(shared, 1) == NULL);
    }
    SCENE("callbacks") {
        show(counter_visit(shared, visit, &five, 0));
        show(counter_visit(shared, call_again, &five, 0));
        show(counter_visit(counter_new(0), visit_other, &five, 3));
        show(counter_visit(counter_new(0), visit, &five, 1));
        show(counter_visit(counter_new(0), visit, &five, 2));
    }
    SCENE("jump") {
        if (!setjmp(out))
            counter_visit(shared, jump, &five, 0);
        show(counter_next(counter_new(1)));
    }
    SCENE("values") {
        errno = EAGAIN;
        show(unruly_fail(ENOSPC) == EAGAIN && errno == ENOSPC);
        printf("%d %s ", unruly_level, unruly_name);
        unruly_level = 8;
        show(unruly_raise_level());
        struct pair pair = unruly_swap((struct pair){1, 2}, 0.5F);
        printf("%d %s %d %.1f ", unruly_level, unruly_name, pair.low, pair.high);
    }
    SCENE("large-input") {
        struct flow flow = {calloc(1, 1 << 28), 1 << 28};
        ((unsigned char *)flow.next)[299999] = 42;
        show(unruly_skip(&flow, 10, 0));
        show(unruly_skip(&flow, 299990, 0));
        show((1 << 28) - (long)flow.left);
    }
    SCENE("threads") {
        pthread_t threads[6];
        int results[6];
        for (int index = 0; index < 6; index++)
            pthread_create(&threads[index], NULL, count, &results[index]);
        for (int index = 0; index < 6; index++)
            show(pthread_join(threads[index], NULL) + results[index]);
    }
    SCENE("fork") {
        for (int round = 0; round < 2; round++) {
            if (fork() == 0) {
                counter_next(shared);
                show(counter_next(shared));
                _exit(0);
            }
            wait(NULL);
            show(counter_next(shared));
        }
        show(wait(NULL));
    }
    SCENE("fork-in-callback") show(counter_visit(shared, fork_inside, &five, 0));
    SCENE("closed-descriptors") {
        closefrom(3);
        usleep(50000);
        show(counter_next(shared));
    }
    SCENE("killed") {
        show(unruly_process());
        raise(SIGKILL);
    }
    return 0;
}
