#include "librecord.h"

/* FNV-1a, standing for the parser that such a process runs on what it fetched. */
uint64_t record_digest(const void *record, size_t size) {
    uint64_t digest = UINT64_C(14695981039346656037);
    for (size_t index = 0; index < size; index++)
        digest = (digest ^ ((const unsigned char *)record)[index]) * UINT64_C(1099511628211);
    return digest;
}
