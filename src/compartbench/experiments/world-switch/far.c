#include "counter.h"
#include "libfar.h"
#ifdef CB_OPTEE_TA
#include <tee_internal_api.h>
#endif

static uint64_t calls;

void far_nothing(void) {
    calls++;
}

uint64_t far_values(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth) {
    return calls += first + second + third + fourth;
}

uint64_t far_buffer(const void *buffer, size_t size) {
    return calls += ((const unsigned char *)buffer)[size - 1];
}

/* What arrived since the last time that this was asked. */
uint64_t far_calls(void) {
    uint64_t arrived = calls;
    calls = 0;
    return arrived;
}

uint64_t far_counter(uint32_t counter) {
    return read_counter((enum counter)counter);
}

uint64_t far_time_counter(uint32_t counter, uint32_t times) {
    uint64_t first = read_counter((enum counter)counter);
    uint64_t last = first;
    while (times--)
        last = read_counter((enum counter)counter);
    return last - first;
}

void far_read_clock(uint32_t times) {
    while (times--) {
#ifdef CB_OPTEE_TA
        TEE_Time now;
        TEE_GetSystemTime(&now);
#endif
    }
}
