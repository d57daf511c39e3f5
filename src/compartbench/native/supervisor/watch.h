/* Reads sensors during a trial. No process of its own does so, which the trial would be charged
 * for. */
#ifndef WATCH_H
#define WATCH_H

#include <stdint.h>

/* `words` is INTERVAL_MS REST_MS FILE..., or NULL for a trial without sensors. Returns the time
 * until which the machine should be left idle. */
uint64_t watch_begin(char *const *words);
/* Reads each file if that is due, and returns when it is due again. */
uint64_t watch_poll(void);
/* Prints the member "readings": rows of the wall-clock time and each file's number, or null. */
void watch_print(void);

/* `words` is VALUE FILE..., or NULL. Writes to files that exist, such as the kernel's switches. */
void set_switches(char *const *words);

#endif
