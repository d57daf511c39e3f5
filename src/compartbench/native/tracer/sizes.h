/* Counts the bytes that go with calls to described libraries, by the rules of tracing/sizes.py.
 * Only the start of a call is seen, so a stream's bytes are counted at its next call. */
#ifndef SIZES_H
#define SIZES_H

#include "tracer.h"

#include <string.h>

#ifndef SIZE_RULES
#define SIZE_RULES
#endif

/* Those of one function lie together. */
static const struct size_rule {
    const char *library, *symbol;
    enum { ARGUMENT, BEHIND, GROWTH, RESTART } kind;
    int argument, offset, width, each;
} size_rules[] = {{"", "", ARGUMENT, 0, 0, 0, 0}, SIZE_RULES{"", "", ARGUMENT, 0, 0, 0, 0}};

/* 0 if there is none. */
static inline uint16_t first_size_rule(const char *library, const char *symbol) {
    for (uint16_t index = 1; *size_rules[index].symbol; index++)
        if (strcmp(symbol, size_rules[index].symbol) == 0 &&
            strncmp(library, size_rules[index].library, strlen(size_rules[index].library)) == 0)
            return index;
    return 0;
}

static inline int64_t bytes_by(const struct size_rule *rule, void *argument) {
    static THREAD_LOCAL struct {
        const void *place;
        int64_t total;
    } seen[64];
    if (rule->kind != ARGUMENT && !argument)
        return 0;
    const void *place = rule->kind == ARGUMENT ? (void *)&argument : (char *)argument + rule->offset;
    int64_t value = 0;
    for (int index = rule->kind == RESTART ? 0 : rule->width; index--;)
        value = (int64_t)((uint64_t)value << 8 | ((const unsigned char *)place)[index]);
    if (rule->kind == ARGUMENT || rule->kind == BEHIND)
        return value < 0 || (rule->width == 4 && value > INT32_MAX) ? 0 : value * rule->each;
    size_t slot = (size_t)((uintptr_t)place * UINT64_C(0x9e3779b97f4a7c15) >> 58);
    /* A stream that we have lost track of is taken up from here. */
    int64_t before = seen[slot].place == place ? seen[slot].total : value;
    seen[slot].place = place;
    seen[slot].total = value;
    return value >= before ? value - before : value;
}

#endif
