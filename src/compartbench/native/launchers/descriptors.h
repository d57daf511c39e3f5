/* A descriptor that the caller left open leads past any wall around paths and sockets. */
#ifndef DESCRIPTORS_H
#define DESCRIPTORS_H

#include <unistd.h>

/* Keeps standard input, output and error. */
static inline void close_inherited_descriptors(void) {
#ifdef __linux__
    enum { CLOSE_RANGE = 436 };
    if (syscall(CLOSE_RANGE, 3U, ~0U, 0U) == 0)
        return;
#endif
    /* Some systems allow a billion, which would take minutes. */
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
}

#endif
