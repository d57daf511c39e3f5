/* Keeps secrets in memory that the kernel has taken out of its own map. */
#define _GNU_SOURCE
#include "compartbench.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MEMFD_SECRET = 447 };

static int has_secret;

void *cb_secret(size_t size) {
    int file = (int)syscall(MEMFD_SECRET, 0);
    cb_require(file >= 0 && ftruncate(file, (off_t)size) == 0, "memfd_secret");
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    cb_require(memory != MAP_FAILED, "map secret memory");
    close(file);
    has_secret = 1;
    return memory;
}

const char *cb_linked_evidence(void) {
    char line[512];
    int found = 0;
    if (!has_secret)
        cb_secret(1);
    FILE *regions = fopen("/proc/self/maps", "re");
    cb_require(regions != NULL, "list our own regions");
    while (!found && fgets(line, sizeof line, regions))
        found = strstr(line, "/secretmem") != NULL;
    fclose(regions);
    return found ? "secrets lie in /secretmem" : "none";
}
