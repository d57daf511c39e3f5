/* The library's side of a wall. It runs with the library, so the program relies on none of it. */
#ifndef HOST_H
#define HOST_H

#include "marshal.h"

struct server {
    struct end end;
    uint64_t opened; /* bytes past the guard that the program has sent */
    atomic_flag fetching;
    int64_t opened_file; /* what the next open gives: a token, or errno as a negative */
};

struct request {
    struct call call;
    void *owner;
    int moved, restarted;
    struct kept *kept;
    struct block *lent;
    void *ended[4];
};

extern _Thread_local struct server *own_server;

/* Hands the channel over, serves any calls that come first, and gives the answer's heading. */
uint64_t await_program(struct server *server);
void settle_request(struct request *request);
void *file_for(uint64_t token);
int descriptor_for(uint64_t token);

/* The paths and rights of the profile's [library] table. Generated. */
extern const char *const wall_readable[], *const wall_writable[];
extern const int wall_network, wall_programs;

#endif
