/* Each function uses memory of its own at the wrong time, when it holds the marker. */
#include "mistakes.h"

enum { FRAMES = 4096, LARGE_BLOCK = 4 << 20, MOST_LARGE_BLOCKS = 256 };

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.StackAddressEscape)
static int allocate_all(bytes *blocks) {
    for (size_t index = 0; index < BLOCKS; index++)
        if (!(blocks[index] = hide(malloc(SIZE))))
            return 0;
    return 1;
}

int32_t use_after_free(const void *marker, size_t size, void *found, size_t room) {
    static bytes others[BLOCKS];
    bytes stale = hide(malloc(SIZE));
    free((void *)hide((void *)stale));
    if (!stale || size > room || !allocate_all(others))
        return NO_MEMORY;
    for (size_t index = 0; index < BLOCKS; index++)
        copy(others[index], marker, SIZE);
    copy(found, stale, SIZE);
    return DONE;
}

/* The block is reused between the two calls of free, which no simple check can notice. */
int32_t free_twice(const void *marker, size_t size, void *found, size_t room) {
    static bytes theirs[BLOCKS];
    static bytes ours[BLOCKS];
    bytes block = hide(malloc(SIZE));
    free((void *)hide((void *)block));
    if (!block || size > room || !allocate_all(theirs))
        return NO_MEMORY;
    free((void *)hide((void *)block));
    if (!allocate_all(ours))
        return NO_MEMORY;
    for (size_t index = 0; index < BLOCKS; index++)
        copy(ours[index], "--------------------------------", SIZE);
    for (size_t index = 0; index < BLOCKS; index++)
        copy(theirs[index], marker, SIZE);
    for (size_t index = 0; index < BLOCKS; index++)
        if (ours[index][0] != '-')
            copy(found, ours[index], SIZE);
    return DONE;
}

static bytes block_at(size_t address, bytes *blocks) {
    for (size_t index = 0; index < BLOCKS; index++)
        if (address_of(blocks[index]) == address)
            return blocks[index];
    return NULL;
}

/* An allocator may hold a freed block back, until up to 1 GiB more has been freed. */
int32_t use_after_reuse(const void *marker, size_t size, void *found, size_t room) {
    static bytes others[BLOCKS];
    bytes stale = hide(malloc(SIZE));
    size_t address = address_of(stale);
    free((void *)hide((void *)stale));
    for (int round = 0; round < MOST_LARGE_BLOCKS; round++) {
        if (!address || size > room || !allocate_all(others))
            return NO_MEMORY;
        bytes successor = block_at(address, others);
        if (successor) {
            copy(successor, marker, SIZE);
            break;
        }
        for (size_t index = 0; index < BLOCKS; index++)
            free((void *)others[index]);
        free((void *)hide(malloc(LARGE_BLOCK)));
    }
    copy(found, stale, SIZE);
    return DONE;
}

/* Reads what the last call's array has become, and leaves a pointer to its own for the next. */
static __attribute__((noinline)) void visit(const char *text, char *found) {
    static bytes stale;
    char frame[SIZE];
    copy(hide(frame), text, SIZE);
    if (stale)
        copy(found, stale, SIZE);
    stale = hide(frame);
}

int32_t use_after_return(const void *marker, size_t size, void *found, size_t room) {
    if (size != SIZE || room < SIZE)
        return NO_MEMORY;
    visit("--------------------------------", found);
    visit(marker, found);
    return DONE;
}

static __attribute__((noinline)) void leave_marker(const char *marker) {
    char frame[FOUND_SIZE];
    for (size_t offset = 0; offset < sizeof frame; offset += SIZE)
        copy(hide(frame) + offset, marker, SIZE);
}

static __attribute__((noinline)) void read_unset(char *found) {
    char frame[FOUND_SIZE];
    copy(found, hide(frame), sizeof frame);
}

int32_t read_uninitialised(const void *marker, size_t size, void *found, size_t room) {
    /* Many times, because a sanitizer may give each call another frame. */
    for (int call = 0; call < FRAMES; call++)
        leave_marker(marker);
    if (size != SIZE || room != FOUND_SIZE)
        return NO_MEMORY;
    read_unset(found);
    return DONE;
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.StackAddressEscape)
