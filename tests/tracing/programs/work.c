#include "work.h"

#include <errno.h>
#include <stdarg.h>

int work(int value) {
    return value + 1;
}

static int doubled(int value) {
    return 2 * value;
}

static int (*choose(void))(int) {
    return doubled;
}

int chosen(int value) __attribute__((ifunc("choose")));

__attribute__((symver("versioned@OLD"))) int versioned_old(void) {
    return 1;
}

__attribute__((symver("versioned@@NEW"))) int versioned_new(void) {
    return 2;
}

int call_back(int (*function)(int), int value) {
    return function(value) + 1;
}

int (*own_address(void))(int) {
    return work;
}

int is_work(int (*function)(int)) {
    return function == work;
}

double weigh(int count, ...) {
    va_list list;
    double sum = 0;
    va_start(list, count);
    for (int index = 1; index <= count; index++)
        sum += index * va_arg(list, double);
    va_end(list);
    return sum;
}

long spread(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
    return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * (f + 10 * (g + 10 * (h + 10 * i)))))));
}

struct wide widen(long value) {
    return (struct wide){{value, 0, 0, 0, value + 4}};
}

int read_errno(void) {
    return errno;
}

/* Taking the address too makes the linker call free through a slot that is also its address. */
void (*volatile releaser)(void *);

void allocate(int times) {
    releaser = free;
    while (times--) {
        void *volatile block = malloc(1);
        free(block);
    }
}
