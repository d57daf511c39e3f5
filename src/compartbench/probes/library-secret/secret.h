#pragma once
#include <stdint.h>

/* The marker is this tag and random letters. Outside the library, only its hash is known. */
#define TAG "cb-made:"
enum { TAG_SIZE = sizeof TAG - 1, SECRET_SIZE = 32 };

/* FNV-1a */
static inline uint64_t hash_of(const char *secret) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (int index = 0; index < SECRET_SIZE; index++)
        hash = (hash ^ (unsigned char)secret[index]) * UINT64_C(0x100000001b3);
    return hash;
}
