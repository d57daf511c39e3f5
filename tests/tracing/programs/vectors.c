#include <stdio.h>

typedef double four __attribute__((vector_size(32)));
four add_four(four one, four other);

#ifdef LIBRARY
four add_four(four one, four other) {
    return one + other;
}
#else
int main(void) {
    for (int round = 0; round < 2; round++) {
        four sum = add_four((four){1, 2, 3, 4}, (four){10, 20, 30, 40});
        printf("%g %g\n", sum[0], sum[3]);
    }
}
#endif
