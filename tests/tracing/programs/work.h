/* The library that the hazard programs call. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif
int work(int value);
int chosen(int value);
int versioned(void);
int call_back(int (*function)(int), int value);
int (*own_address(void))(int);
int is_work(int (*function)(int));
double weigh(int count, ...);
long spread(long a, long b, long c, long d, long e, long f, long g, long h, long i);
struct wide {
    long parts[5];
};
struct wide widen(long value);
int read_errno(void);
void allocate(int times);
#ifdef __cplusplus
}
#endif

static inline int repeat(int times) {
    int sum = 0;
    for (int index = 0; index < times; index++)
        sum += work(index) - index;
    return sum;
}
