#include "libwalker.h"

#include <stdlib.h>

static uint64_t *own;
static size_t own_size;

/* One less than the power of two that holds `words`. */
static size_t mask_for(size_t words) {
    size_t mask = 0;
    while (mask + 1 < words)
        mask = 2 * mask + 1;
    return mask;
}

/* This generator has full period modulo any power of two, so a pass visits each word once. A table
 * of positions would have doubled the memory that is touched. */
static size_t scattered_after(size_t index, size_t words, size_t mask) {
    do
        index = (index * 1664525U + 1013904223U) & mask;
    while (index >= words);
    return index;
}

void walker_write(void *buffer, size_t size, uint32_t is_random, uint32_t passes) {
    volatile uint64_t *block = buffer;
    size_t words = size / 8;
    size_t mask = mask_for(words);
    for (uint32_t pass = 1; pass <= passes; pass++) {
        if (is_random)
            for (size_t step = 0, index = 0; step < words; step++) {
                index = scattered_after(index, words, mask);
                block[index] = index + pass;
            }
        else
            for (size_t index = 0; index < words; index++)
                block[index] = index + pass;
    }
}

uint64_t walker_read(const void *buffer, size_t size, uint32_t is_random, uint32_t passes) {
    const volatile uint64_t *block = buffer;
    size_t words = size / 8;
    size_t mask = mask_for(words);
    uint64_t sum = 0;
    while (passes--) {
        if (is_random)
            for (size_t step = 0, index = 0; step < words; step++) {
                index = scattered_after(index, words, mask);
                sum += block[index];
            }
        else
            for (size_t index = 0; index < words; index++)
                sum += block[index];
    }
    return sum;
}

uint32_t walker_allocate(uint64_t size) {
    own_size = (size_t)size;
    own = malloc(own_size);
    return own != NULL;
}

void walker_write_own(uint32_t is_random, uint32_t passes) {
    walker_write(own, own_size, is_random, passes);
}

uint64_t walker_read_own(uint32_t is_random, uint32_t passes) {
    return walker_read(own, own_size, is_random, passes);
}
