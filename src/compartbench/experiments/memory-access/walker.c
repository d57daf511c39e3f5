#include "libwalker.h"

#include <stdlib.h>

/* So that each width gets loops of its own, with no test in them. */
#define SPECIALISED static inline __attribute__((always_inline))

static void *own;
static size_t own_size;

/* One less than the power of two that holds `places`. */
static size_t mask_for(size_t places) {
    size_t mask = 0;
    while (mask + 1 < places)
        mask = 2 * mask + 1;
    return mask;
}

/* This generator has full period modulo any power of two, so a pass visits each place once. A table
 * of positions would have doubled the memory that is touched. */
static size_t scattered_after(size_t index, size_t places, size_t mask) {
    do
        index = (index * 1664525U + 1013904223U) & mask;
    while (index >= places);
    return index;
}

SPECIALISED void put(void *block, size_t width, size_t index, uint64_t value) {
    if (width == 1)
        ((volatile uint8_t *)block)[index] = (uint8_t)value;
    else
        ((volatile uint64_t *)block)[index] = value;
}

SPECIALISED uint64_t get(const void *block, size_t width, size_t index) {
    return width == 1 ? ((const volatile uint8_t *)block)[index]
                      : ((const volatile uint64_t *)block)[index];
}

SPECIALISED void write_all(void *block, size_t places, size_t width, uint32_t is_random,
                           uint32_t passes) {
    size_t mask = mask_for(places);
    for (uint32_t pass = 1; pass <= passes; pass++) {
        if (is_random)
            for (size_t step = 0, index = 0; step < places; step++) {
                index = scattered_after(index, places, mask);
                put(block, width, index, index + pass);
            }
        else
            for (size_t index = 0; index < places; index++)
                put(block, width, index, index + pass);
    }
}

SPECIALISED uint64_t read_all(const void *block, size_t places, size_t width, uint32_t is_random,
                              uint32_t passes) {
    size_t mask = mask_for(places);
    uint64_t sum = 0;
    while (passes--) {
        if (is_random)
            for (size_t step = 0, index = 0; step < places; step++) {
                index = scattered_after(index, places, mask);
                sum += get(block, width, index);
            }
        else
            for (size_t index = 0; index < places; index++)
                sum += get(block, width, index);
    }
    return sum;
}

void walker_write(void *block, size_t size, uint32_t width, uint32_t is_random, uint32_t passes) {
    if (width == 1)
        write_all(block, size, 1, is_random, passes);
    else
        write_all(block, size / 8, 8, is_random, passes);
}

uint64_t walker_read(const void *block, size_t size, uint32_t width, uint32_t is_random,
                     uint32_t passes) {
    return width == 1 ? read_all(block, size, 1, is_random, passes)
                      : read_all(block, size / 8, 8, is_random, passes);
}

uint32_t walker_allocate(uint64_t size) {
    own_size = (size_t)size;
    own = malloc(own_size);
    return own != NULL;
}

void walker_write_own(uint32_t width, uint32_t is_random, uint32_t passes) {
    walker_write(own, own_size, width, is_random, passes);
}

uint64_t walker_read_own(uint32_t width, uint32_t is_random, uint32_t passes) {
    return walker_read(own, own_size, width, is_random, passes);
}
