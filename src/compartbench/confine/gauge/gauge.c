/* Makes `calls` calls of `size` bytes, one every `gap` nanoseconds, and says how long they took. */
#include "compartbench.h"
#include "libbusy.h"

#include <inttypes.h>
#include <string.h>

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    uint64_t calls = cb_number("calls");
    uint64_t gap = cb_number("gap");
    size_t size = (size_t)cb_number("size");
    char *buffer = memset(cb_allocate(size + 1), 1, size + 1);
    busy_with(buffer, size, 0);
    uint64_t start = cb_now();
    for (uint64_t call = 0; call < calls; call++) {
        /* A library that is worth a wall does most of the work. */
        busy_with(buffer, size, gap - gap / 8);
        for (uint64_t since = cb_now(); cb_now() - since < gap / 8;)
            cb_keep(buffer);
    }
    cb_say("took", "%" PRIu64, cb_now() - start);
    return 0;
}
