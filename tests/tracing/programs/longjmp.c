#include "work.h"

#include <setjmp.h>

static jmp_buf place;
static int jumps;

static int leave(int value) {
    longjmp(place, value);
}

int main(void) {
    printf("%d\n", setjmp(place) ? jumps : -1);
    if (++jumps <= 6)
        call_back(leave, jumps);
}
