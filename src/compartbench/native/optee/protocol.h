/* How a library call travels between the normal world and a trusted application (TA).
 *
 * The command is the function's index. A shape has one letter for each parameter: s for a
 * scalar, i for a buffer that the library reads, o for one that it may change. Up to four scalars
 * travel as the four value parameters. Anything else travels in one block of shared memory, as
 * parameter 1. The result comes back in parameter 0. */
#ifndef CB_OPTEE_PROTOCOL_H
#define CB_OPTEE_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    CB_TA_VALUES = 4,
    CB_TA_ARGUMENTS = 8,
    /* The block starts with one word for each argument. The buffers follow, each aligned. */
    CB_TA_HEADER = CB_TA_ARGUMENTS * 8,
    CB_TA_ALIGNMENT = 64,
    /* Commands that every TA of ours has. */
    CB_TA_DESCRIBE = 0x7fff0000,
    CB_TA_ERASE,
    CB_TA_LARGEST_HEAP,
};

/* The parameter types of GlobalPlatform's two APIs have the same numbers. */
enum { CB_TA_INPUT = 1, CB_TA_OUTPUT = 2, CB_TA_BLOCK = 7 };

struct cb_ta_argument {
    uint64_t word; /* a scalar's bits, or a buffer's size */
    void *buffer;
};

struct cb_ta_function {
    const char *shape;
    int has_result;
    uint64_t (*run)(const struct cb_ta_argument *arguments); /* in the TA only */
};

static inline int cb_ta_needs_block(const char *shape) {
    for (size_t index = 0; shape[index]; index++)
        if (shape[index] != 's' || index == CB_TA_VALUES)
            return 1;
    return 0;
}

static inline uint32_t cb_ta_types(const struct cb_ta_function *function, uint32_t block_type) {
    uint32_t types = function->has_result ? CB_TA_OUTPUT : 0;
    if (cb_ta_needs_block(function->shape))
        return types | block_type << 4;
    for (size_t index = 0; function->shape[index]; index++)
        types |= (uint32_t)CB_TA_INPUT << (4 * index);
    return types;
}

static inline uint64_t cb_ta_padded(uint64_t size) {
    return (size + CB_TA_ALIGNMENT - 1) / CB_TA_ALIGNMENT * CB_TA_ALIGNMENT;
}

static inline uint64_t cb_ta_bits(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline double cb_ta_double(uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

#endif
