/* For a role that listens, and tells the other roles where. */
#ifndef COMPARTBENCH_LOOPBACK_H
#define COMPARTBENCH_LOOPBACK_H

#include "compartbench.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A number in a file of the working directory, which is the scratch directory. */
static inline void cb_leave_note(const char *name, unsigned long number) {
    FILE *file = fopen(name, "w");
    cb_require(file && fprintf(file, "%lu\n", number) > 0 && fclose(file) == 0 &&
                   chmod(name, 0644) == 0,
               "leave a note");
}

/* Listens on a free loopback port, and leaves its number in the file `note`. */
static inline int cb_listen(const char *note) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    cb_require(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                   listen(listener, SOMAXCONN) == 0 &&
                   getsockname(listener, (struct sockaddr *)&address, &size) == 0,
               "listen on loopback");
    cb_leave_note(note, ntohs(address.sin_port));
    return listener;
}

#endif
