/* The C library's file functions, as the walled library finds them. On a file that the program has
 * lent they become requests to the program; on any other they are the real ones. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "host.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* A lent FILE is an address in this array, which is never touched. */
static char streams[MOST_FILE_TOKENS];

void *file_for(uint64_t token) { return token ? streams + token : NULL; }
int descriptor_for(uint64_t token) { return token ? MOST_FILE_TOKENS + (int)token : -1; }

static uint64_t token_of(const FILE *file) {
    const char *address = (const char *)file;
    return address > streams && address < streams + sizeof streams ? (uint64_t)(address - streams) : 0;
}

static uint64_t token_in(int descriptor) {
    return descriptor > MOST_FILE_TOKENS ? (uint64_t)(descriptor - MOST_FILE_TOKENS) : 0;
}

static int64_t ask(enum file_request kind, uint64_t token, int64_t amount, int whence,
                   const void *from, void *to) {
    if (!own_server)
        abort();
    struct request request = {0};
    struct call *call = &request.call;
    amount = (from || to) && amount > MOST_FILE_BYTES ? MOST_FILE_BYTES : amount;
    call_begin(call, &own_server->end, NULL);
    put(call, heading(FILE_REQUEST, kind, 0));
    put(call, token);
    put(call, (uint64_t)amount);
    put(call, (uint64_t)whence);
    unsigned char *data = kind <= FILE_WRITE ? reserve(call, (uint64_t)amount) : NULL;
    if (data && from)
        memcpy(data, from, (size_t)amount);
    int error = errno_in(await_program(own_server));
    int64_t result = (int64_t)get(call);
    if (data && to && result > 0)
        memcpy(to, data, (size_t)result);
    call_finish(call);
    errno = error;
    return result;
}

static int64_t ask_about(enum file_request kind, uint64_t token) {
    return ask(kind, token, 0, 0, NULL, NULL);
}

/* The file that the program opened for this call, 0 if it opened none, or -1. */
static int64_t take_opened(void) {
    int64_t token = own_server ? own_server->opened_file : 0;
    if (token)
        own_server->opened_file = 0;
    if (token < 0)
        errno = (int)-token;
    return token < 0 ? -1 : token;
}

int open(const char *path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    int mode = flags & O_CREAT ? va_arg(more, int) : 0;
    va_end(more);
    int64_t token = take_opened();
    if (token)
        return token < 0 ? -1 : descriptor_for((uint64_t)token);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t read(int descriptor, void *data, size_t size) {
    uint64_t token = token_in(descriptor);
    return token ? ask(FILE_READ, token, (int64_t)size, 0, NULL, data)
                 : syscall(SYS_read, descriptor, data, size);
}

ssize_t write(int descriptor, const void *data, size_t size) {
    uint64_t token = token_in(descriptor);
    return token ? ask(FILE_WRITE, token, (int64_t)size, 0, data, NULL)
                 : syscall(SYS_write, descriptor, data, size);
}

off_t lseek(int descriptor, off_t offset, int whence) {
    uint64_t token = token_in(descriptor);
    return token ? ask(FILE_SEEK, token, offset, whence, NULL, NULL)
                 : syscall(SYS_lseek, descriptor, offset, whence);
}

int close(int descriptor) {
    uint64_t token = token_in(descriptor);
    return (int)(token ? ask_about(FILE_CLOSE, token) : syscall(SYS_close, descriptor));
}

static FILE *buffered(uint64_t token) {
    return ask_about(FILE_BUFFER, token) < 0 ? NULL : file_for(token);
}

FILE *fopen(const char *path, const char *mode) {
    int64_t token = take_opened();
    return token < 0 ? NULL : token ? buffered((uint64_t)token) : REAL(fopen)(path, mode);
}

FILE *fdopen(int descriptor, const char *mode) {
    return token_in(descriptor) ? buffered(token_in(descriptor)) : REAL(fdopen)(descriptor, mode);
}

static size_t transfer(uint64_t token, const char *from, char *to, size_t size, size_t count) {
    size_t done = 0;
    for (int64_t moved = MOST_FILE_BYTES; moved == MOST_FILE_BYTES && done < size * count;) {
        moved = ask(from ? FILE_WRITE : FILE_READ, token, (int64_t)(size * count - done), 0,
                    from ? from + done : NULL, to ? to + done : NULL);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return size ? done / size : 0;
}

size_t fread(void *data, size_t size, size_t count, FILE *file) {
    return token_of(file) ? transfer(token_of(file), NULL, data, size, count)
                          : REAL(fread)(data, size, count, file);
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
    return token_of(file) ? transfer(token_of(file), data, NULL, size, count)
                          : REAL(fwrite)(data, size, count, file);
}

int fgetc(FILE *file) {
    unsigned char byte = 0;
    return fread(&byte, 1, 1, file) == 1 ? byte : EOF;
}

int fputc(int character, FILE *file) {
    unsigned char byte = (unsigned char)character;
    return fwrite(&byte, 1, 1, file) == 1 ? byte : EOF;
}

int ungetc(int character, FILE *file) {
    if (!token_of(file))
        return REAL(ungetc)(character, file);
    return character == EOF ? EOF : (int)ask(FILE_UNREAD, token_of(file), character, 0, NULL, NULL);
}

int fseek(FILE *file, long offset, int whence) {
    if (!token_of(file))
        return REAL(fseek)(file, offset, whence);
    return ask(FILE_SEEK, token_of(file), offset, whence, NULL, NULL) < 0 ? -1 : 0;
}

long ftell(FILE *file) {
    return token_of(file) ? ask(FILE_SEEK, token_of(file), 0, SEEK_CUR, NULL, NULL) : REAL(ftell)(file);
}

int ferror(FILE *file) {
    return token_of(file) ? (int)ask_about(FILE_FAILED, token_of(file)) : REAL(ferror)(file);
}

int feof(FILE *file) {
    return token_of(file) ? (int)ask_about(FILE_ENDED, token_of(file)) : REAL(feof)(file);
}

int fflush(FILE *file) {
    return token_of(file) ? (int)ask_about(FILE_FLUSH, token_of(file)) : REAL(fflush)(file);
}

int fclose(FILE *file) {
    return token_of(file) ? (int)ask_about(FILE_CLOSE, token_of(file)) : REAL(fclose)(file);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open"), nonnull(1)));
off64_t lseek64(int descriptor, off64_t offset, int whence) { return lseek(descriptor, offset, whence); }
FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }
int getc(FILE *file) { return fgetc(file); }
int putc(int character, FILE *file) { return fputc(character, file); }
