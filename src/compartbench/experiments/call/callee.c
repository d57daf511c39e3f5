#include "libcallee.h"

uint32_t callee_empty(uint32_t value) {
    return value;
}

uint64_t callee_sum(const void *buffer, size_t size) {
    const unsigned char *bytes = buffer;
    uint64_t sum = 0;
    size_t offset = 0;
    for (uint64_t word; offset + sizeof word <= size; offset += sizeof word) {
        __builtin_memcpy(&word, bytes + offset, sizeof word);
        sum += word;
    }
    for (; offset < size; offset++)
        sum += bytes[offset];
    return sum;
}
