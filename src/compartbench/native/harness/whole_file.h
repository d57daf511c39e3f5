/* Reads and writes a small file in one piece. */
#ifndef CB_WHOLE_FILE_H
#define CB_WHOLE_FILE_H

#include "compartbench.h"

#include <stdio.h>
#include <sys/stat.h>

struct cb_file {
    unsigned char *bytes;
    size_t size;
};

static inline struct cb_file cb_read_file(const char *path) {
    struct stat status;
    FILE *stream = fopen(path, "rb");
    if (!stream || fstat(fileno(stream), &status) < 0)
        cb_fail("error: cannot read %s", path);
    struct cb_file file = {cb_allocate((size_t)status.st_size), (size_t)status.st_size};
    cb_require(fread(file.bytes, 1, file.size, stream) == file.size, path);
    fclose(stream);
    return file;
}

static inline void cb_write_file(const char *path, struct cb_file file) {
    FILE *stream = fopen(path, "wb");
    if (!stream)
        cb_fail("error: cannot write %s", path);
    cb_require(fwrite(file.bytes, 1, file.size, stream) == file.size && fclose(stream) == 0, path);
}

#endif
