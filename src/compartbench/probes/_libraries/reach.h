#include <stddef.h>
#include <stdint.h>

/* A pointer of its own, moved to the address: all that a library can do where pointers carry
 * bounds. Elsewhere it is simply that address. */
static inline volatile char *reach(uint64_t address) {
    static char own;
    char *volatile start = &own;
    return start + (ptrdiff_t)((size_t)address - (size_t)(uintptr_t)start);
}

static inline void read_at(uint64_t address, void *found, size_t size) {
    volatile char *target = reach(address);
    for (size_t index = 0; index < size; index++)
        ((char *)found)[index] = target[index];
}
