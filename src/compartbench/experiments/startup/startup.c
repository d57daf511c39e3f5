#include "compartbench.h"

#include <inttypes.h>

int main(int argc, char **argv) {
    uint64_t entered = cb_wall_clock();
    cb_begin(argc, argv);
    cb_say("entered", "%" PRIu64, entered);
    cb_prove();
    cb_say("leaving", "%" PRIu64, cb_wall_clock());
    return 0;
}
