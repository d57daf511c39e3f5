/* Shared by the launchers, which confine themselves and then become the program. */
#ifndef LAUNCHER_H
#define LAUNCHER_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CANNOT_CONFINE = 125 };

static inline void require(int ok, const char *step) {
    if (ok)
        return;
    fprintf(stderr, "cannot %s: %s\n", step, strerror(errno));
    exit(CANNOT_CONFINE);
}

/* The arguments after `--`. */
static inline char **program_of(char **argv) {
    while (*argv && strcmp(*argv, "--") != 0)
        argv++;
    errno = EINVAL;
    require(*argv && argv[1], "find a program after --");
    return argv + 1;
}

static inline int has_option(char **argv, const char *option) {
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        if (strcmp(*argv, option) == 0)
            return 1;
    return 0;
}

static inline const char *value_of(char **argv, const char *option) {
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        if (strcmp(*argv, option) == 0)
            return argv[1];
    return NULL;
}

#endif
