/* The run time of a stand-in server, in which every malloc is a crossing. */
#include "runtime.c"

void *__libc_malloc(size_t size);

/* Like the linker that the web-services paper had to patch, it asks the environment again. */
void *malloc(size_t size) {
    if (overhead && !option("OVERHEAD"))
        overhead = false;
    cross();
    return __libc_malloc(size);
}

/* For procstat. It runs after `start`. */
__attribute__((constructor)) static void show_compartments(void) {
    if (statistics[1])
        mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, memfd_create("standin-c18n", MFD_CLOEXEC), 0);
}
