/* What the walls of one command saw, in a file that all its processes map. Counts survive a
 * process that is killed. No library can reach the file. */
#ifndef TALLY_H
#define TALLY_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TALLY_VARIABLE "COMPARTBENCH_WALLS"
enum { MOST_WALLS = 8, TALLY_ROWS = 32 };

/* Threads take rows in turn, so that they seldom share a cache line. */
struct row {
    _Alignas(64) _Atomic uint64_t calls;
    _Atomic uint64_t callbacks, bytes, answered_here, starts, faults;
};

struct tally {
    _Atomic uint32_t next_row, text_used, programs;
    struct row rows[MOST_WALLS][TALLY_ROWS];
    char text[48 << 10];
};

static inline struct tally *tally_open(const char *path) {
    int file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600) : -1;
    if (file < 0)
        return NULL;
    struct stat facts;
    void *mapped = MAP_FAILED;
    if (fstat(file, &facts) == 0 &&
        (facts.st_size == sizeof(struct tally) || ftruncate(file, sizeof(struct tally)) == 0))
        mapped = mmap(NULL, sizeof(struct tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* Adds a line, unless it is there. Routine lines leave half of the room to those that warn. */
static inline void tally_note(struct tally *tally, int warns, const char *event,
                              const char *library, const char *detail) {
    char line[600];
    size_t length = (size_t)snprintf(line, sizeof line, "%.20s %.100s %.400s\n", event, library, detail);
    for (size_t index = 0; index + 1 < length; index++)
        if ((unsigned char)line[index] < ' ')
            line[index] = '?';
    size_t used = tally ? tally->text_used : SIZE_MAX;
    if (used > sizeof tally->text / (warns ? 1 : 2) || memmem(tally->text, used, line, length))
        return;
    used = atomic_fetch_add(&tally->text_used, (uint32_t)length);
    if (used + length <= sizeof tally->text)
        memcpy(tally->text + used, line, length);
}

#endif
