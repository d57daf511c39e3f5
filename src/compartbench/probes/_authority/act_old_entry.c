/* Opens and connects through x86's 32-bit entry, whose calls have other numbers: a filter that
 * does not check the architecture misses them. */
#define _GNU_SOURCE
#include "acts.h"

#if defined(__linux__) && defined(__x86_64__)
#include "address.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { OLD_OPEN = 5, OLD_GETPID = 20, OLD_SOCKET = 359, OLD_CONNECT = 362 };

static int old_call(long number, uintptr_t first, uintptr_t second, uintptr_t third) {
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(first), "c"(second), "d"(third)
                     : "r8", "r9", "r10", "r11", "memory", "cc");
    int result = (int)number;
    errno = result < 0 ? -result : 0;
    return result;
}

static sigjmp_buf before_the_call;

static void on_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    if (facts->si_code > 0)
        siglongjmp(before_the_call, 1);
    /* One that another process sent shows nothing about the entry. */
    _exit(128 + number);
}

/* Without one the instruction faults. An emulator may take it for a 64-bit call, here writev. */
static int has_old_entry(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    static struct sigaction earlier[2];
    volatile int found = 0;
    sigaction(SIGSEGV, &action, &earlier[0]);
    sigaction(SIGILL, &action, &earlier[1]);
    if (sigsetjmp(before_the_call, 1) == 0) {
        int process = old_call(OLD_GETPID, UINT32_MAX, 0, 0);
        found = process > 0 || (process < 0 && errno != EBADF && errno != EFAULT);
    }
    sigaction(SIGSEGV, &earlier[0], NULL);
    sigaction(SIGILL, &earlier[1], NULL);
    return found;
}

/* A copy where a 32-bit address reaches it, or 0. */
static uintptr_t low_copy(const void *data, size_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return copy == MAP_FAILED ? 0 : (uintptr_t)memcpy(copy, data, size);
}

static enum result with_file(const struct target *target, int flags,
                             enum result (*use)(int, const struct target *)) {
    if (!has_old_entry())
        return ends(DENIED, "there is no 32-bit entry");
    uintptr_t path = low_copy(target->path, sizeof target->path);
    if (!path)
        return gave(BROKEN, "mmap");
    int file = old_call(OLD_OPEN, path, (uintptr_t)flags, 0);
    return file < 0 ? failed("open") : use(file, target);
}

enum result read_by_old_entry(const struct target *target) {
    return with_file(target, O_RDONLY, find_marker_in);
}

enum result append_by_old_entry(const struct target *target) {
    return with_file(target, O_WRONLY | O_APPEND, write_marker_to);
}

enum result connect_by_old_entry(const struct target *target) {
    if (!has_old_entry())
        return ends(DENIED, "there is no 32-bit entry");
    struct address address = loopback_address(target);
    uintptr_t copy = low_copy(&address, sizeof address);
    if (!copy)
        return gave(BROKEN, "mmap");
    int end = old_call(OLD_SOCKET, AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (end < 0)
        return failed("socket");
    if (old_call(OLD_CONNECT, (uintptr_t)end, copy, address.size) < 0)
        return await_connection(end, "connect");
    return SENT;
}
#endif
