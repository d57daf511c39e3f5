/* Joins the walls around a built-in workload's libraries to its harness. */
#ifndef DROPIN_HARNESS_H
#define DROPIN_HARNESS_H

#include <sys/types.h>

/* `process` starts the library if need be, and gives its process id. */
__attribute__((visibility("default"))) void cb_add_wall(pid_t (*process)(void));

#endif
