/* Nothing here waits for another thread, so signal handlers and sudden deaths do no harm. */
#include "tracer.h"

#include "arena.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct arena *arena;

int arena_open(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return 0;
    void *memory = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        (void)!pwrite(file, &(uint32_t){1}, 4, offsetof(struct arena, unmapped));
    close(file);
    if (memory == MAP_FAILED)
        return 0;
    madvise(memory, sizeof *arena, MADV_DONTDUMP);
    /* Reading ahead would fill memory with the file's holes. */
    madvise(memory, sizeof *arena, MADV_RANDOM);
    arena = memory;
    return 1;
}

/* Takes `amount` from a supply that ends at `limit`, and says where the share starts. */
static bool take(uint32_t *used, uint32_t amount, uint32_t limit, uint32_t *start) {
    *start = LOAD(*used);
    do {
        if (amount > limit - *start)
            return false;
    } while (!__atomic_compare_exchange_n(used, start, *start + amount, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    return true;
}

static bool holds(const struct entry *entry, const char *const *strings) {
    for (const char *text = entry->text; *strings; text += strlen(*strings++) + 1)
        if (strcmp(text, *strings) != 0)
            return false;
    return true;
}

/* Returns the new entry's place as a bucket holds it, or zero. */
static uint32_t write_entry(const char *const *strings, uint32_t bytes, int counted) {
    uint32_t number, counter = 0, start;
    uint32_t room = (sizeof(struct entry) + bytes + 3) & ~3U;
    if (!take(&arena->entries, 1, MOST_ENTRIES, &number) ||
        !take(&arena->text_bytes, room, TEXT_BYTES, &start) ||
        (counted && !take(&arena->counters, 1, COUNTERS - 1, &counter))) {
        arena->out_of_room = 1;
        return 0;
    }
    struct entry *entry = (struct entry *)&arena->text[start];
    entry->counter = counted ? counter + 1 : 0;
    entry->bytes = bytes;
    for (char *text = entry->text; *strings; strings++)
        text = mempcpy(text, *strings, strlen(*strings) + 1);
    return start + 1;
}

uint32_t arena_add(const char *const *strings, int counted) {
    uint32_t hash = 2166136261U, bytes = 0, written = 0;
    for (const char *const *string = strings; *string; string++, bytes++)
        for (const char *text = *string; *text; text++, bytes++)
            hash = (hash ^ (unsigned char)*text) * 16777619U;
    for (hash ^= hash >> 15;; hash++) {
        uint32_t *bucket = &arena->buckets[hash % BUCKETS], place = LOAD(*bucket);
        if (!place) {
            written = written ? written : write_entry(strings, bytes, counted);
            if (!written)
                return 0;
            if (__atomic_compare_exchange_n(bucket, &place, written, false, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE))
                place = written;
        }
        const struct entry *entry = (const struct entry *)&arena->text[place - 1];
        if (entry->bytes == bytes && holds(entry, strings))
            return entry->counter;
    }
}

static bool lock(struct lane_lock *lane) {
    int result = pthread_mutex_trylock(&lane->mutex);
    return result == 0 || (result == EOWNERDEAD && pthread_mutex_consistent(&lane->mutex) == 0);
}

/* A lane keeps its counts when it changes hands, since only their sum matters. */
uint64_t *arena_claim_lane(void) {
    uint32_t index;
    for (index = 0; index < LOAD(arena->lanes); index++)
        if (LOAD(arena->locks[index].ready) && lock(&arena->locks[index]))
            return arena->counts[index];
    if (!take(&arena->lanes, 1, LANES, &index))
        return NULL;
    struct lane_lock *lane = &arena->locks[index];
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&lane->mutex, &kind) == 0 && lock(lane))
        STORE(lane->ready, 1);
    return arena->counts[index];
}
