#define _POSIX_C_SOURCE 200809L
#include "compartbench.h"

#include <string.h>
#include <unistd.h>

enum { DATA = 1 << 20 };

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    cb_keep(memset(cb_allocate(DATA), 1, DATA));
    cb_prove();
    cb_say("ready", "yes");
    for (;;)
        sleep(60);
}
