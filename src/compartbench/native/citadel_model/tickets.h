/* Which process may use which subject, and when that is due for renewal. The monitor and the
 * caller each keep such a table. It takes no lock, so that signal handlers and forks are safe:
 * a race between threads costs at most one request too many or too few. */
#ifndef CITADEL_MODEL_TICKETS_H
#define CITADEL_MODEL_TICKETS_H

#include <stdatomic.h>
#include <stdint.h>

enum { TICKET_BITS = 16, TICKETS = 1 << TICKET_BITS, TICKET_NEIGHBOURS = 8 };

struct ticket {
    _Atomic uint64_t key, due;
};

/* With the registration in the key, a child inherits no ticket. */
static inline uint64_t ticket_key(uint64_t registration, uint64_t subject) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    return (subject * golden + registration) * golden | 1;
}

/* The key's own ticket or else, among its neighbours, the one that is due first. */
static inline struct ticket *ticket_place(struct ticket table[TICKETS], uint64_t key) {
    uint64_t first = key >> (64 - TICKET_BITS);
    struct ticket *oldest = &table[first];
    for (uint64_t step = 0; step < TICKET_NEIGHBOURS; step++) {
        struct ticket *each = &table[(first + step) % TICKETS];
        if (each->key == key)
            return each;
        if (each->due < oldest->due)
            oldest = each;
    }
    return oldest;
}

#endif
