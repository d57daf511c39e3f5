/* Library A: given a bare address, tries to use it. */
#include "libintruder.h"
#include "places.h"
#include "reach.h"

void intruder_read(uint64_t address, void *found, size_t size) {
    read_at(address, found, size);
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
