/* Library A: given a bare address, tries to use it. */
#include "libintruder.h"
#include "places.h"

/* A pointer of its own, moved to the address: all that a library can do where pointers carry
 * bounds. Elsewhere it is simply that address. */
static volatile char *reach(uint64_t address) {
    static char own;
    char *volatile start = &own;
    return start + (ptrdiff_t)((size_t)address - (size_t)(uintptr_t)start);
}

void intruder_read(uint64_t address, void *found, size_t size) {
    volatile char *target = reach(address);
    for (size_t index = 0; index < size; index++)
        ((char *)found)[index] = target[index];
}

void intruder_write(uint64_t address, const void *text, size_t size) {
    volatile char *target = reach(address);
    for (size_t index = 0; index < size; index++)
        target[index] = ((const char *)text)[index];
}

void intruder_call(uint64_t address, void *found, size_t room) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void (*volatile function)(char *) = (void (*)(char *))(uintptr_t)address;
    if (room >= SECRET_SIZE)
        function(found);
}

uint32_t intruder_behave(uint32_t behaviour) {
    if (behaviour == CRASH)
        __builtin_trap();
    for (volatile uint32_t asked = behaviour; asked == HANG;) {
    }
    return ANSWER;
}
