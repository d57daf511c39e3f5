#include "work.h"

#include <errno.h>

/* Twice, since a first call takes another way than later ones. */
int main(void) {
    for (int round = 0; round < 2; round++) {
        double weight = weigh(10, .5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5);
        printf("%g %ld %ld ", weight, spread(1, 2, 3, 4, 5, 6, 7, 8, 9), widen(3).parts[4]);
        errno = EDOM;
        printf("%d\n", read_errno());
    }
}
