/* THREADS CALLS: each thread calls one library function, and the mean cost of a call is printed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

long next(long value);

#ifdef LIBRARY
long next(long value) {
    return value + 1;
}
#else
static long calls;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *run(void *cost) {
    double start = now();
    for (long done = 0, wanted = calls; done < wanted;)
        done = next(done);
    *(double *)cost = (now() - start) / (double)calls;
    return NULL;
}

int main(int count, char **words) {
    pthread_t other;
    double costs[2] = {0, 0};
    int threads = atoi(words[1]);
    calls = atol(words[count - 1]);
    if (threads == 2)
        pthread_create(&other, NULL, run, &costs[1]);
    run(&costs[0]);
    if (threads == 2)
        pthread_join(other, NULL);
    printf("%f\n", (costs[0] + costs[1]) / threads);
}
#endif
