#define _GNU_SOURCE
#include "caller.h"

struct entry {
    struct entry *next;
    enum space space;
    const void *key;
    uint64_t number;
    union word value;
};

static struct entry *first_buckets[256];
static struct entry **buckets = first_buckets;
static size_t bucket_count = 256, entry_count;

static size_t hash(enum space space, const void *key, uint64_t number) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(((number_at(&key, sizeof key, 0) * odd) ^ number ^ space) * odd >> 32);
}

static struct entry **position(enum space space, const void *key, uint64_t number) {
    struct entry **at = &buckets[hash(space, key, number) & (bucket_count - 1)];
    while (*at && ((*at)->space != space || (*at)->key != key || (*at)->number != number))
        at = &(*at)->next;
    return at;
}

static void grow(void) {
    struct entry **larger = calloc(4 * bucket_count, sizeof(struct entry *));
    if (!larger)
        return;
    for (size_t index = 0; index < bucket_count; index++)
        for (struct entry *entry; (entry = buckets[index]);) {
            size_t to = hash(entry->space, entry->key, entry->number) & (4 * bucket_count - 1);
            buckets[index] = entry->next;
            entry->next = larger[to];
            larger[to] = entry;
        }
    if (buckets != first_buckets)
        free(buckets);
    buckets = larger;
    bucket_count *= 4;
}

union word *index_find(enum space space, const void *key, uint64_t number) {
    struct entry *entry = *position(space, key, number);
    return entry ? &entry->value : NULL;
}

/* Gives the entry that is there, or a new one that holds zero. */
union word *index_add(enum space space, const void *key, uint64_t number) {
    if (entry_count > bucket_count)
        grow();
    struct entry **at = position(space, key, number);
    if (!*at) {
        *at = malloc(sizeof **at);
        if (!*at)
            stop_program("the wall", "there is no memory left");
        **at = (struct entry){.space = space, .key = key, .number = number};
        entry_count++;
    }
    return &(*at)->value;
}

void index_remove(enum space space, const void *key, uint64_t number) {
    struct entry **at = position(space, key, number);
    struct entry *entry = *at;
    if (!entry)
        return;
    *at = entry->next;
    free(entry);
    entry_count--;
}
