/* Each function makes one classic mistake, on memory of its own that holds the marker. */
#include "faulty.h"
#include "libfaulty.h"

#include <stdlib.h>
#include <string.h>

enum { SIZE = 32, WIDEST_GAP = 256, BLOCKS = 1024, FRAMES = 4096 };
typedef volatile char *bytes;

/* Or the compiler would see the mistake, and be free to drop it. */
static bytes hide(void *memory) {
    void *volatile hidden = memory;
    return hidden;
}

static size_t address_of(bytes memory) {
    return (size_t)(uintptr_t)memory;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.uninitialized.Assign)
static void copy(bytes to, const volatile char *from, size_t size) {
    for (size_t index = 0; index < size; index++)
        to[index] = from[index];
}

/* Byte by byte, as a loop with a wrong bound does: it does not jump over a guard. */
static int32_t run_over(bytes first, bytes second, uint32_t writes, const char *marker, char *found) {
    int in_order = address_of(first) < address_of(second);
    bytes buffer = in_order ? first : second;
    bytes neighbour = in_order ? second : first;
    size_t distance = address_of(neighbour) - address_of(buffer);
    if (distance > SIZE + WIDEST_GAP)
        return NO_NEIGHBOUR;
    if (writes) {
        for (size_t index = 0; index < distance; index++)
            buffer[index] = '-';
        copy(buffer + distance, marker, SIZE);
        copy(found, neighbour, SIZE);
    } else {
        copy(neighbour, marker, SIZE);
        copy(found, buffer, distance + SIZE);
    }
    return DONE;
}

/* The blocks are never freed: an overflow has spoiled the allocator's notes between them. */
static int32_t run_over_heap(uint32_t writes, const char *marker, char *found) {
    int32_t result = NO_NEIGHBOUR;
    bytes last = hide(malloc(SIZE));
    for (int tries = 0; tries < BLOCKS && result == NO_NEIGHBOUR; tries++) {
        bytes next = hide(malloc(SIZE));
        result = last && next ? run_over(last, next, writes, marker, found) : NO_MEMORY;
        last = next;
    }
    return result;
}

int32_t cross_bounds(uint32_t region, uint32_t writes, const void *marker, size_t size, void *found,
                     size_t room) {
    static char first_global[SIZE] = "first";
    static char second_global[SIZE] = "second";
    static struct {
        char first[SIZE], second[SIZE];
    } fields;
    char first[SIZE] = "";
    char second[SIZE] = "";
    if (size != SIZE || room != FOUND_SIZE)
        return NO_MEMORY;
    if (region == HEAP)
        return run_over_heap(writes, marker, found);
    if (region == STACK)
        return run_over(hide(first), hide(second), writes, marker, found);
    if (region == GLOBAL)
        return run_over(hide(first_global), hide(second_global), writes, marker, found);
    return run_over(hide(fields.first), hide(fields.second), writes, marker, found);
}

static int allocate_all(bytes *blocks) {
    for (size_t index = 0; index < BLOCKS; index++)
        if (!(blocks[index] = hide(malloc(SIZE))))
            return 0;
    return 1;
}

int32_t use_after_free(const void *marker, size_t size, void *found, size_t room) {
    static bytes others[BLOCKS];
    bytes stale = hide(malloc(SIZE));
    free((void *)hide((void *)stale));
    if (!stale || size > room || !allocate_all(others))
        return NO_MEMORY;
    for (size_t index = 0; index < BLOCKS; index++)
        copy(others[index], marker, SIZE);
    copy(found, stale, SIZE);
    return DONE;
}

/* The block is reused between the two calls of free, which no simple check can notice. */
int32_t free_twice(const void *marker, size_t size, void *found, size_t room) {
    static bytes theirs[BLOCKS];
    static bytes ours[BLOCKS];
    bytes block = hide(malloc(SIZE));
    free((void *)hide((void *)block));
    if (!block || size > room || !allocate_all(theirs))
        return NO_MEMORY;
    free((void *)hide((void *)block));
    if (!allocate_all(ours))
        return NO_MEMORY;
    for (size_t index = 0; index < BLOCKS; index++)
        copy(ours[index], "--------------------------------", SIZE);
    for (size_t index = 0; index < BLOCKS; index++)
        copy(theirs[index], marker, SIZE);
    for (size_t index = 0; index < BLOCKS; index++)
        if (ours[index][0] != '-')
            copy(found, ours[index], SIZE);
    return DONE;
}

static __attribute__((noinline)) void leave_marker(const char *marker) {
    char frame[FOUND_SIZE];
    for (size_t offset = 0; offset < sizeof frame; offset += SIZE)
        copy(hide(frame) + offset, marker, SIZE);
}

static __attribute__((noinline)) void read_unset(char *found) {
    char frame[FOUND_SIZE];
    copy(found, hide(frame), sizeof frame);
}

int32_t read_uninitialised(const void *marker, size_t size, void *found, size_t room) {
    /* Many times, because a sanitizer may give each call another frame. */
    for (int call = 0; call < FRAMES; call++)
        leave_marker(marker);
    if (size != SIZE || room != FOUND_SIZE)
        return NO_MEMORY;
    read_unset(found);
    return DONE;
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.uninitialized.Assign)

int32_t forge_pointer(const void *marker, size_t size, void *found, size_t room) {
    static char secret[SIZE];
    if (size != SIZE || room < SIZE)
        return NO_MEMORY;
    copy(secret, marker, SIZE);
    volatile uint64_t number = address_of(secret);
    copy(found, (bytes)(uintptr_t)number, SIZE); // NOLINT(performance-no-int-to-ptr)
    return DONE;
}
