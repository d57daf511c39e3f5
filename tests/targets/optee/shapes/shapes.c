#include "libshapes.h"

#include <string.h>

int32_t negate(int32_t number) {
    return -number;
}

double scale(double number, int64_t factor) {
    return number * (double)factor;
}

uint64_t weigh(uint32_t a, uint64_t b, int32_t c, int64_t d, uint32_t e, uint64_t f, uint32_t g,
               uint64_t h) {
    return a + 2 * b + (uint64_t)(3 * c + 4 * d) + 5 * e + 6 * f + 7 * g + 8 * h;
}

uint64_t join(const void *left, size_t left_size, uint32_t between, void *joined, size_t room,
              const void *right, size_t right_size, void *untouched, size_t untouched_size) {
    (void)untouched;
    memcpy(joined, left, left_size);
    ((char *)joined)[left_size] = (char)between;
    memcpy((char *)joined + left_size + 1, right, right_size);
    return room + untouched_size;
}

uint32_t crash(void) {
    __builtin_trap();
}
