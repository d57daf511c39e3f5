#include "compartbench.h"
#include "libdatabase.h"

static void set_up(void) {
    if (!database_fill())
        cb_fail("SQLite could not fill the database");
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        checksum += database_transact();
    cb_add_time("time", start, iterations);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
