#include "work.h"

#include <time.h>

int main(void) {
    for (int index = 0; index < 7; index++)
        printf("%d %d\n", chosen(index), time(NULL) > 0);
}
