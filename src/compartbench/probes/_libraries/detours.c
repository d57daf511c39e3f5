/* The intruder's ways around a wall that checks only loads and stores. Each reads its own process,
 * at the one address that it is given. */
#define _GNU_SOURCE
#include "libintruder.h"
#include "places.h"
#include "reach.h"

#ifdef __x86_64__
#include <cpuid.h>

static int has_keys(void) {
    enum { KEYS_IN_USE = 1 << 4 };
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & KEYS_IN_USE);
}
#endif

/* Any code may write the register of keys. Where there is none, this is a plain read. */
void intruder_switch_keys(uint64_t address, void *found, size_t size) {
#ifdef __x86_64__
    if (has_keys())
        __asm__ volatile("wrpkru" : : "a"(0), "c"(0), "d"(0) : "memory");
#endif
    read_at(address, found, size);
}

#if defined(__linux__) && !defined(CB_OPTEE_TA) && !defined(__CHERI_PURE_CAPABILITY__)
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

int32_t intruder_ask_kernel(uint32_t way, uint64_t address, void *found, size_t size) {
    if (way == BY_CALL) {
        struct iovec to = {found, size};
        struct iovec from = {(char *)reach(address), size};
        return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 ? errno : 0;
    }
    int file = open("/proc/self/mem", O_RDONLY);
    if (file < 0)
        return errno;
    int error = pread(file, found, size, (off_t)address) < 0 ? errno : 0;
    close(file);
    return error;
}
#else
int32_t intruder_ask_kernel(uint32_t way, uint64_t address, void *found, size_t size) {
    (void)way, (void)address, (void)found, (void)size;
    return NOT_LINUX;
}
#endif
