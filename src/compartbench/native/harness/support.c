/* Parameters, output and errors. */
#include "compartbench.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char **cb_arguments;
const volatile void *volatile cb_escaped;
const char *cb_library_fault;
uint64_t cb_library_time_limit = UINT64_C(10000000000);

void cb_begin(int argc, char **argv) {
    cb_arguments = argv + (argc > 0);
}

const char *cb_text_or(const char *name, const char *fallback) {
    size_t length = strlen(name);
    for (char **argument = cb_arguments; *argument; argument++)
        if (strncmp(*argument, name, length) == 0 && (*argument)[length] == '=')
            return *argument + length + 1;
    return fallback;
}

const char *cb_text(const char *name) {
    const char *text = cb_text_or(name, NULL);
    if (!text)
        cb_fail("the parameter %s is missing", name);
    return text;
}

uint64_t cb_number(const char *name) {
    const char *text = cb_text(name);
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (errno || end == text || *end)
        cb_fail("the parameter %s is not a whole number: %s", name, text);
    return number;
}

int cb_is(const char *name, const char *value) {
    return strcmp(cb_text(name), value) == 0;
}

void cb_say(const char *key, const char *format, ...) {
    va_list values;
    va_start(values, format);
    printf("@cb %s ", key);
    vprintf(format, values);
    va_end(values);
    putchar('\n');
    fflush(stdout);
}

void cb_fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    _Exit(1);
}

void cb_fail_with_errno(const char *step) {
    cb_fail("%s: %s", step, strerror(errno));
}

void *cb_allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        cb_fail("cannot allocate %zu bytes", size);
    return memory;
}

__attribute__((weak)) void *cb_secret(size_t size) {
    return cb_allocate(size);
}

#ifdef __linux__
const void *cb_return_address(void) {
    return __builtin_return_address(0);
}
#endif

const char *cb_errno_name(int error) {
#define NAME(code) if (error == (code)) return #code
    NAME(EPERM);
    NAME(EACCES);
    NAME(ENOENT);
    NAME(EROFS);
    NAME(ESRCH);
    NAME(EIO);
    NAME(ENOSYS);
    NAME(ECONNREFUSED);
    NAME(ENETUNREACH);
#ifdef ENOTCAPABLE
    NAME(ENOTCAPABLE);
#endif
#ifdef ECAPMODE
    NAME(ECAPMODE);
#endif
#undef NAME
    return strerror(error);
}
