#include "work.h"

int old(void);
__asm__(".symver old, versioned@OLD");

int main(void) {
    for (int index = 0; index < 4; index++)
        printf("%d %d\n", old(), versioned());
}
