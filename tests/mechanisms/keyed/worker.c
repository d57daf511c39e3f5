#define _GNU_SOURCE
#include "libworker.h"
#include "readable.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IN(name) const void *name, size_t name##_size
#define LAST(name) (uint64_t)(((const char *)name)[name##_size - 1] - '0')

uint64_t widest(IN(a), IN(b), IN(c), IN(d), IN(e), IN(f), IN(g), void *out, size_t room) {
    uint64_t digits[] = {LAST(a), LAST(b), LAST(c), LAST(d), LAST(e), LAST(f), LAST(g)}, number = 0;
    for (int index = 0; index < 7; index++)
        number = 10 * number + digits[index];
    ((char *)out)[room - 1] = '!';
    return number;
}

double mixed(int32_t a, IN(b), double c, void *d, size_t room, int64_t e, IN(f), uint32_t g,
             uint64_t h) {
    ((char *)d)[room - 1] = (char)(LAST(b) + LAST(f));
    return a * c + (double)(e >> 33) + g + (double)(h >> 60);
}

/* Gives 1 if every block kept its bytes, its alignment and its zeros. */
uint64_t churn(uint64_t seed) {
    struct {
        unsigned char *bytes;
        size_t size;
    } held[64] = {0};
    int with_large = seed == 0;
    int good = !malloc((size_t)1 << 60) && !calloc((size_t)1 << 40, 1 << 20);
    for (int step = 0; step < 400; step++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        size_t slot = seed >> 58, way = (seed >> 50) % 4;
        size_t size = with_large && step == 200 ? 5 << 20 : 1 + (seed >> 30) % (2U << (seed >> 20) % 11);
        unsigned char *bytes = held[slot].bytes;
        size_t kept = way ? 0 : held[slot].size < size ? held[slot].size : size;
        if (bytes)
            good &= bytes[0] == slot + 1 && bytes[held[slot].size - 1] == slot + 1;
        if (way)
            free(bytes);
        bytes = !way       ? realloc(bytes, size)
                : way == 1 ? calloc(1, size)
                : way == 2 ? memalign(256, size)
                           : malloc(size);
        good &= (uintptr_t)bytes % (way == 2 ? 256 : 16) == 0 && malloc_usable_size(bytes) >= size;
        good &= way != 1 || (!bytes[0] && !bytes[size - 1]);
        good &= !kept || bytes[kept - 1] == slot + 1;
        held[slot].bytes = memset(bytes, (int)slot + 1, size);
        held[slot].size = size;
    }
    for (size_t slot = 0; slot < 64; slot++)
        free(held[slot].bytes);
    return (uint64_t)good;
}

static void *churn_there(void *result) {
    *(uint64_t *)result = churn(5);
    pthread_exit(NULL);
}

uint32_t churn_in_own_thread(void) {
    uint64_t result = 0;
    pthread_t thread;
    return !pthread_create(&thread, NULL, churn_there, &result) && !pthread_join(thread, NULL) &&
           result;
}

uint64_t signalled(uint64_t value) {
    volatile uint64_t on_stack = value;
    if (value)
        raise(SIGUSR1);
    return on_stack;
}

static volatile sig_atomic_t handled;

static void note(int number) {
    handled = number;
}

uint32_t handle_own_signal(void) {
    signal(SIGUSR2, note);
    raise(SIGUSR2);
    return handled == SIGUSR2 && signal(SIGUSR2, SIG_DFL) == note;
}

uint32_t use_c_library(void) {
    size_t room = 2;
    char *line = malloc(room);
    FILE *file = fopen("/proc/self/status", "r");
    int good = getline(&line, &room, file) > 2 && fclose(file) == 0 && getenv("TMPDIR");
    free(line);
    return good && fputs("from the library\n", stdout) >= 0;
}

uint64_t stack_address(void) {
    return (uintptr_t)__builtin_frame_address(0);
}

uint64_t heap_address(void) {
    return (uintptr_t)strdup("kept");
}

uint32_t can_read(uint64_t address) {
    return is_readable(address);
}

static int status;

static void last_words(void) {
    status++;
}

void end_program(int32_t given) {
    status = given;
    atexit(last_words);
    exit(status);
}
