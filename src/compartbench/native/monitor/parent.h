/* A monitor is its program's parent, and answers it until its last process has ended. */
#ifndef MONITOR_PARENT_H
#define MONITOR_PARENT_H

#include <sys/types.h>

void serve_in_thread(void *(*serve)(void *));
/* Passes signals on to the program. Gives its wait status, once its orphans have ended too. */
int await_all(pid_t child);
/* Dies of the signal in a wait status, or gives its exit code. */
int end_as(int status);

#endif
