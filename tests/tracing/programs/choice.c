#include "work.h"

/* Without a PLT, a compiler gives both calls one instruction, or keeps both addresses at hand. */
__attribute__((noinline)) static int either(int value) {
    return value % 3 ? work(value) : chosen(value);
}

int main(int count, char **words) {
    int sum = !words;
    for (int index = 0; index < 300 * count; index++)
        sum += either(index) + (index & 1 ? work(index) : chosen(index));
    printf("%d\n", sum);
}
