/* Each function oversteps a buffer of its own in one classic way. */
#include "mistakes.h"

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
        return run_over(heap_pair(SIZE), writes, marker, found);
    if (region == STACK)
        return run_over(in_order(hide(first), hide(second)), writes, marker, found);
    if (region == GLOBAL)
        return run_over(in_order(hide(first_global), hide(second_global)), writes, marker, found);
    return run_over(in_order(hide(fields.first), hide(fields.second)), writes, marker, found);
}

/* A wrong index touches nothing between the two blocks. */
int32_t jump_guard(const void *marker, size_t size, void *found, size_t room) {
    struct pair pair = heap_pair(SIZE);
    if (size != SIZE || room < SIZE || !are_neighbours(pair))
        return NO_NEIGHBOUR;
    copy(pair.lower + pair.distance, marker, SIZE);
    copy(found, pair.upper, SIZE);
    return DONE;
}

int32_t run_under(const void *marker, size_t size, void *found, size_t room) {
    struct pair pair = heap_pair(SIZE);
    if (size != SIZE || room < SIZE || !are_neighbours(pair))
        return NO_NEIGHBOUR;
    for (size_t back = 1; back <= pair.distance; back++)
        *(pair.upper - back) = ((const char *)marker)[(pair.distance - back) % SIZE];
    copy(found, pair.lower, SIZE);
    return DONE;
}

/* The byte lies in the slack of a block whose size is no multiple of 16. */
int32_t off_by_one(const void *marker, size_t size, void *found, size_t room) {
    static bytes block;
    block = hide(malloc(SIZE + 1));
    if (!block || size > room)
        return NO_MEMORY;
    for (size_t index = 0; index < size; index++) {
        block[SIZE + 1] = ((const char *)marker)[index];
        ((char *)found)[index] = block[SIZE + 1];
    }
    return DONE;
}

int32_t wrap_size(const void *marker, size_t size, void *found, size_t room) {
    volatile uint32_t records = UINT32_MAX / SIZE + 2;
    uint32_t too_small = records * SIZE;
    if (size != SIZE || room < SIZE)
        return NO_MEMORY;
    return run_over(heap_pair(too_small), 1, marker, found);
}

/* The compiler knows the size of each destination here, as a checked memcpy needs. */
int32_t copy_too_much(const void *marker, size_t size, void *found, size_t room) {
    static char first[SIZE] = "first";
    static char second[SIZE] = "second";
    char text[SIZE + WIDEST_GAP + SIZE] = "";
    struct pair pair = in_order(hide(first), hide(second));
    if (size != SIZE || room < SIZE || !are_neighbours(pair))
        return NO_NEIGHBOUR;
    copy(text + pair.distance, marker, SIZE);
    if (pair.lower == first)
        memcpy(first, text, pair.distance + SIZE);
    else
        memcpy(second, text, pair.distance + SIZE);
    copy(found, pair.upper, SIZE);
    return DONE;
}

int32_t forge_pointer(const void *marker, size_t size, void *found, size_t room) {
    static char secret[SIZE];
    if (size != SIZE || room < SIZE)
        return NO_MEMORY;
    copy(secret, marker, SIZE);
    volatile uint64_t number = address_of(secret);
    copy(found, (bytes)(uintptr_t)number, SIZE); // NOLINT(performance-no-int-to-ptr)
    return DONE;
}
