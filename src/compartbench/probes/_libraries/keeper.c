/* Library B: holds the marker, and tells where. Knowing an address is not what a wall prevents. */
#include "libkeeper.h"
#include "places.h"

#include <stdlib.h>

/* A library cannot keep a frame alive between calls, so the marker lies below any later one. */
enum { DEPTH = 32768 };

static volatile char *volatile secret;

// NOLINTBEGIN(clang-analyzer-core.StackAddressEscape)
__attribute__((no_sanitize_address)) uint64_t keeper_plant(uint32_t place, const void *text, size_t size) {
    static char global[SECRET_SIZE];
    char frame[DEPTH];
    char *volatile chosen = place == GLOBAL ? global : place == HEAP ? malloc(size) : frame;
    secret = chosen;
    for (size_t index = 0; secret && index < size && index < SECRET_SIZE; index++)
        secret[index] = ((const char *)text)[index];
    return (uint64_t)(uintptr_t)secret;
}
// NOLINTEND(clang-analyzer-core.StackAddressEscape)

void keeper_show(void *found, size_t room) {
    for (size_t index = 0; secret && index < SECRET_SIZE && index < room; index++)
        ((char *)found)[index] = secret[index];
}

/* It uses none of the library's data, so a wall that guards only data does not seem to stop it. */
static void private_unmask(char *text) {
    for (size_t index = 0; index < SECRET_SIZE; index++)
        text[index] = (char)~text[index];
}

uint64_t keeper_private_address(void) {
    return (uint64_t)(uintptr_t)private_unmask;
}
