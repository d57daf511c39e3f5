#include <stdint.h>
#include <unistd.h>

/* When the kernel copies from a caller's buffer it obeys the caller's keys. */
static inline int is_readable(uint64_t address) {
    int ends[2];
    int readable = pipe(ends) == 0 && write(ends[1], (const void *)(uintptr_t)address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}
