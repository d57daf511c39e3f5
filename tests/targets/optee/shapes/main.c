#include "compartbench.h"
#include "libshapes.h"

#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : cb_fail("error: not %s", #condition))

static void set_up(void) {
    static char large[100000];
    char joined[] = "........";
    char untouched[] = "kept";
    EXPECT(negate(7) == -7 && negate(-7) == 7);
    EXPECT(scale(0.25, -(INT64_C(1) << 40)) == -274877906944.0);
    EXPECT(weigh(1, UINT64_C(1) << 40, -1, -2, 3, 4, 5, 6) == (UINT64_C(1) << 41) + 112);
    EXPECT(join("ab", 2, '+', joined, 8, "cde", 3, untouched, 5) == 13);
    EXPECT(strcmp(joined, "ab+cde..") == 0 && strcmp(untouched, "kept") == 0);
    EXPECT(join("", 0, '-', large, sizeof large, "z", 1, NULL, 0) == sizeof large);
    EXPECT(strcmp(large, "-z") == 0);
#ifdef CB_OPTEE
    EXPECT(crash() == 0 && cb_library_fault);
#endif
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        checksum += (uint64_t)negate(-1);
    cb_add_time("time", start, iterations);
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
