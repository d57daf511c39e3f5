/* The tracer's companion on the target.
 *   tally create FILE   makes an empty arena that any user can count in
 *   tally read FILE     prints each entry as a line: its count, then its strings, percent-encoded
 *   tally cost          prints the nanoseconds of two null system calls, once for each batch */
#define _GNU_SOURCE
#include "arena.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 20, PAIRS = 2000 };

static int create(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    return file >= 0 && ftruncate(file, sizeof(struct arena)) == 0 && fchmod(file, 0666) == 0;
}

static void print_entry(const struct arena *shared, const struct entry *entry) {
    uint64_t count = 0;
    if (entry->counter && entry->counter < COUNTERS) {
        count = shared->counts[LANES][entry->counter];
        for (uint32_t lane = 0; lane < shared->lanes && lane < LANES; lane++)
            count += shared->counts[lane][entry->counter];
    }
    printf("%" PRIu64 " ", count);
    for (uint32_t index = 0; index + 1 < entry->bytes; index++) {
        unsigned char byte = (unsigned char)entry->text[index];
        if (byte && (byte <= ' ' || byte > '~' || byte == '%'))
            printf("%%%02x", byte);
        else
            putchar(byte ? byte : ' ');
    }
    putchar('\n');
}

static int print_all(const char *path) {
    int file = open(path, O_RDONLY);
    if (file < 0)
        return 0;
    struct arena *shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        return 0;
    madvise(shared, sizeof *shared, MADV_RANDOM);
    /* The traced program could write anywhere in the file, so no place in it is trusted. */
    size_t last_start = TEXT_BYTES - sizeof(struct entry);
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        size_t start = (size_t)__atomic_load_n(&shared->buckets[bucket], __ATOMIC_ACQUIRE) - 1;
        const struct entry *entry = start < last_start ? (const void *)&shared->text[start] : NULL;
        if (entry && entry->bytes <= last_start - start)
            print_entry(shared, entry);
    }
    printf("%" PRIu64 " own-time\n", shared->own_time);
    if (shared->out_of_room)
        puts("0 unseen full   ");
    if (shared->unmapped)
        puts("0 unseen unmapped   ");
    return fflush(stdout) == 0;
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int print_cost(void) {
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = nanoseconds();
        for (int call = 0; call < 2 * PAIRS; call++)
            syscall(SYS_getpid);
        printf("%.2f\n", (nanoseconds() - start) / PAIRS);
    }
    return 1;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "cost") == 0)
        return !print_cost();
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "create") == 0 ? create(argv[2]) : print_all(argv[2]))
        return 0;
    perror(argv[2]);
    return 1;
}
