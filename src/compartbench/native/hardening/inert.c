/* Is loaded and started as any preloaded library is, and leaves only a sign of that. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Low, since a proof reads only the start of /proc/PID/maps, and libraries come late in it. */
#define SIGN_ADDRESS 0x100000L

__attribute__((constructor)) static void show_sign(void) {
    long file = memfd_create("compartbench-preload", MFD_CLOEXEC);
    if (file < 0)
        return;
    syscall(SYS_mmap, SIGN_ADDRESS, 1L, (long)PROT_NONE, (long)MAP_PRIVATE, file, 0L);
    close((int)file);
}
