/* Starts and stops the replicas of one command. */
#ifndef REPLICAS_H
#define REPLICAS_H

#include <stddef.h>
#include <stdint.h>

struct census {
    size_t started, alive, ready;
    /* The wait status of the last one that ended by itself. */
    int ending;
};

enum start { STARTED, ENDED, TOO_SLOW, NO_PROCESS };

extern struct census census;

void replicas_init(char **command, size_t most);
/* Starts one, and waits until it is ready. */
enum start replicas_add(uint64_t *nanoseconds);
/* Notes those that have ended, while it waits. */
void replicas_wait(int milliseconds);
/* Whether one that was taken for ready, for want of a sign, has grown much since. */
int replicas_grew_late(void);
/* The end of what the newest printed. */
const char *replicas_output(void);
void replicas_kill(void);
/* The last replica may have been taken as ready at nine tenths of its size. Waits for the rest. */
void replicas_settle(void);

#endif
