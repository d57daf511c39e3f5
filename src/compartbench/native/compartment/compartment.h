/* The program's side of a library that lives in another process. For one thread at a time. */
#ifndef COMPARTMENT_H
#define COMPARTMENT_H

#include "channel.h"

struct compartment {
    const char *host; /* the library's program, which lies beside ours */
    struct compartment *next;
    struct channel *channel;
    pid_t process;
    size_t used;
};

void compartment_add(struct compartment *compartment);
/* Starts the library again if it has died, and gives the slots for a call. */
union slot *compartment_begin(struct compartment *compartment, uint32_t function);
/* Copies a buffer into the channel, fills two slots, and returns the copy. */
void *compartment_put(struct compartment *compartment, union slot *slots, const void *buffer,
                      size_t size);
/* Returns whether the library answered. If not, it is gone and cb_library_fault says why. */
int compartment_call(struct compartment *compartment);

#endif
