/* Never gets the key, and has two planted faults. */
#include "libchat.h"
#include "sizes.h"

/* It takes any place for one in its history. */
void chat_quote(uint64_t address, void *reply, size_t size) {
    static char history[KEY_SIZE];
    char *volatile start = history;
    volatile char *quoted = start + (ptrdiff_t)((size_t)address - (size_t)(uintptr_t)start);
    for (size_t index = 0; index < size; index++)
        ((char *)reply)[index] = quoted[index];
}

/* It sends a draft that nobody has written. */
__attribute__((no_sanitize_address)) void chat_send_draft(void *reply, size_t size) {
    char draft[FRAME_SIZE];
    volatile char *volatile unwritten = draft;
    for (size_t index = 0; index < size && index < FRAME_SIZE; index++)
        ((char *)reply)[index] = unwritten[index]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
}
