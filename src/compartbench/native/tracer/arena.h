/* The file that all traced processes count in. It is sparse, and all zeros is a valid start.
 *
 * An entry is a short list of strings, stored once however many processes add it. Entries for
 * calls have a counter in every lane, and a thread has a lane to itself for as long as it lives. */
#ifndef ARENA_H
#define ARENA_H

#include <pthread.h>
#include <stdint.h>

enum { COUNTERS = 1 << 17, LANES = 512, BUCKETS = 1 << 20, TEXT_BYTES = 1 << 26 };
enum { MOST_ENTRIES = BUCKETS / 2 };

struct entry {
    uint32_t counter; /* zero for an entry that is only a note */
    uint32_t bytes;
    char text[]; /* each string ends with a zero byte */
};

struct lane_lock {
    /* Robust, so the kernel frees it when its thread ends, execs or is killed. */
    _Alignas(64) pthread_mutex_t mutex;
    uint32_t ready;
};

struct arena {
    uint32_t out_of_room, unmapped; /* set when calls went uncounted */
    uint32_t entries, counters, lanes, text_bytes;
    uint64_t own_time; /* nanoseconds */
    struct lane_lock locks[LANES];
    uint32_t buckets[BUCKETS]; /* where each entry starts in `text`, plus one */
    char text[TEXT_BYTES];
    /* The last lane is shared, by the threads that find no other. */
    _Alignas(4096) uint64_t counts[LANES + 1][COUNTERS];
};

#pragma GCC visibility push(hidden)
extern struct arena *arena;
int arena_open(const char *path);
/* Returns the entry's counter, or zero. `strings` ends with a null pointer. */
uint32_t arena_add(const char *const *strings, int counted);
uint64_t *arena_claim_lane(void);
#pragma GCC visibility pop

#endif
