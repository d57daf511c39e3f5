/* An iteration writes one buffer and reads one, each going round the file from where it stopped. */
#define _GNU_SOURCE
#include "denial.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FILL_BYTES = 1 << 20 };

static int file;
static size_t size;
static uint64_t blocks, next_write, next_read;
static unsigned char *buffer;

static void allowed(int ok, const char *call) {
    static const char *const metrics[] = {"write", "read", NULL};
    cb_require_allowed(ok, call, metrics);
}

/* The first and last byte of each block say which block it is. */
static unsigned char stamp_of(uint64_t block) {
    return (unsigned char)(1 + block % 251);
}

static void stamp(unsigned char *bytes, uint64_t block) {
    bytes[0] = bytes[size - 1] = stamp_of(block);
}

static void write_all(const unsigned char *bytes, size_t count) {
    errno = ENOSPC; /* the cause of a short write */
    allowed(write(file, bytes, count) == (ssize_t)count, "write");
}

static void set_up(void) {
    size = (size_t)cb_number("size");
    blocks = cb_number("file_size") / size;
    if (!blocks)
        cb_fail("the buffer (size) is larger than the file (file_size)");
    uint64_t at_once = 1 + FILL_BYTES / size;
    buffer = cb_allocate(size * (size_t)at_once);
    memset(buffer, 'x', size * (size_t)at_once);
    file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    allowed(file >= 0, "open");
    for (uint64_t block = 0; block < blocks;) {
        size_t count = 0;
        for (; count < at_once && block < blocks; count++)
            stamp(buffer + count * size, block++);
        write_all(buffer, count * size);
    }
}

static void seek_to(uint64_t block) {
    cb_require(lseek(file, (off_t)(block * size), SEEK_SET) >= 0, "lseek");
}

static uint64_t after(uint64_t block) {
    if (block + 1 < blocks)
        return block + 1;
    seek_to(0);
    return 0;
}

static uint64_t run(uint64_t iterations) {
    seek_to(next_write);
    uint64_t start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        stamp(buffer, next_write);
        write_all(buffer, size);
        next_write = after(next_write);
    }
    cb_add_time("write", start, iterations);

    uint64_t checksum = 0;
    seek_to(next_read);
    start = cb_now();
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        errno = EIO;
        allowed(read(file, buffer, size) == (ssize_t)size, "read");
        if (buffer[0] != stamp_of(next_read) || buffer[size - 1] != buffer[0])
            cb_fail("a block came back changed");
        checksum += size;
        next_read = after(next_read);
    }
    cb_add_time("read", start, iterations);
    return checksum;
}

/* Before the kernel writes it to the disk, during someone else's sample. */
static void tear_down(void) {
    (void)unlink("file");
    close(file);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
