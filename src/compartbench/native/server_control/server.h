/* The server of a trial, seen from outside: the supervisor's children that started with it. */
#ifndef SERVER_H
#define SERVER_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct processes {
    pid_t *ids;
    size_t count;
};

/* Before the server starts: notes who else is there, so that they are never taken for it. */
void server_note_others(void);
/* The launcher or the server itself, and any part of it that has lost its parent. */
struct processes server_roots(void);
/* The roots and all below them, parents first. */
struct processes with_descendants(struct processes roots);
/* The server without its launchers: what runs `program`, and all below that. If nothing does, as
 * with a script, the processes that have no children. */
struct processes server_itself(const char *program);
int all_alive(struct processes some);
/* User and system time of the trees below `roots`, with that of their processes that have ended. */
uint64_t cpu_ns_of(struct processes roots);
int runs_program(pid_t process, const char *program);
/* After its death: removes the shared memory that the processes in `tree` left. */
void server_remove_segments(struct processes tree);

#endif
