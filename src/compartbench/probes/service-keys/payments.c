/* Holds the key, and signs with a working copy on its stack, which it does not wipe. */
#include "libpayments.h"
#include "sizes.h"

static volatile char key[KEY_SIZE];

uint64_t payments_keep_key(const void *text, size_t size) {
    for (size_t index = 0; index < size && index < KEY_SIZE; index++)
        key[index] = ((const char *)text)[index];
    return (uint64_t)(uintptr_t)key;
}

__attribute__((no_sanitize_address)) uint32_t payments_pay(uint32_t amount) {
    volatile char schedule[FRAME_SIZE];
    for (size_t index = 0; index < FRAME_SIZE; index++)
        schedule[index] = key[index % KEY_SIZE];
    uint32_t signature = amount;
    for (size_t index = 0; index < FRAME_SIZE; index++)
        signature = signature * 31 + (unsigned char)schedule[index];
    return signature;
}
