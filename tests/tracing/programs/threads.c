#include "work.h"

#include <pthread.h>

static pthread_barrier_t barrier;
static int times;

static void *run(void *unused) {
    pthread_barrier_wait(&barrier);
    repeat(times);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* WAVES THREADS CALLS */
int main(int count, char **words) {
    static pthread_t threads[1000];
    int waves = atoi(words[1]), width = atoi(words[2]);
    pthread_attr_t small;
    times = atoi(words[count - 1]);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&barrier, NULL, width);
    for (int wave = 0; wave < waves; wave++) {
        for (int index = 0; index < width; index++)
            pthread_create(&threads[index], &small, run, NULL);
        for (int index = 0; index < width; index++)
            pthread_join(threads[index], NULL);
    }
    puts("joined");
}
