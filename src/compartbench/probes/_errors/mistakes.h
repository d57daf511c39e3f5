/* What the library's mistakes share. */
#include "faulty.h"
#include "libfaulty.h"

#include <stdlib.h>
#include <string.h>

enum { SIZE = 32, WIDEST_GAP = 256, BLOCKS = 1024 };
typedef volatile char *bytes;

/* Or the compiler would see the mistake, and be free to drop it. */
static inline bytes hide(void *memory) {
    void *volatile hidden = memory;
    return hidden;
}

/* Without the top byte, in which Arm keeps a pointer's tag. */
static inline size_t address_of(bytes memory) {
    return (size_t)((uint64_t)(uintptr_t)memory << 8 >> 8);
}

static inline void copy(bytes to, const volatile char *from, size_t size) {
    for (size_t index = 0; index < size; index++)
        to[index] = from[index]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
}

struct pair {
    bytes lower, upper;
    size_t distance;
};

static inline struct pair in_order(bytes first, bytes second) {
    size_t one = address_of(first);
    size_t other = address_of(second);
    return one < other ? (struct pair){first, second, other - one}
                       : (struct pair){second, first, one - other};
}

static inline int are_neighbours(struct pair pair) {
    return pair.lower && pair.distance <= SIZE + WIDEST_GAP;
}

/* The blocks are never freed: an overflow spoils the allocator's notes between them. */
static inline struct pair heap_pair(size_t size) {
    struct pair pair = {0};
    // NOLINTBEGIN(clang-analyzer-unix.Malloc)
    bytes last = hide(malloc(size));
    for (int tries = 0; tries < BLOCKS && !are_neighbours(pair); tries++) {
        bytes next = hide(malloc(size));
        pair = in_order(last, next);
        last = next;
    }
    return pair;
    // NOLINTEND(clang-analyzer-unix.Malloc)
}

/* Byte by byte, as a loop with a wrong bound does: it does not jump over a guard. */
static inline int32_t run_over(struct pair pair, uint32_t writes, const char *marker, char *found) {
    if (!are_neighbours(pair))
        return NO_NEIGHBOUR;
    if (writes) {
        for (size_t index = 0; index < pair.distance; index++)
            pair.lower[index] = '-';
        copy(pair.lower + pair.distance, marker, SIZE);
        copy(found, pair.upper, SIZE);
    } else {
        copy(pair.upper, marker, SIZE);
        copy(found, pair.lower, pair.distance + SIZE);
    }
    return DONE;
}
