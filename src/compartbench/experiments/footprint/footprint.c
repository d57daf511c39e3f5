#define _POSIX_C_SOURCE 200809L
#include "compartbench.h"

#include <time.h>

int main(int argc, char **argv) {
    /* Long enough for the supervisor to look at the whole tree twice. */
    const struct timespec idle = {.tv_nsec = 12000000};
    cb_begin(argc, argv);
    nanosleep(&idle, NULL);
    cb_prove();
    return 0;
}
