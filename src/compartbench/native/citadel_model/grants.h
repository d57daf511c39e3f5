/* The program's side: its registration, and the grants that it keeps. */
#ifndef CITADEL_MODEL_GRANTS_H
#define CITADEL_MODEL_GRANTS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Whether there is a monitor. There is none for the launcher, into which we are loaded too. */
bool is_monitored(void);
bool register_process(void);
/* True at once for an untainted process, and for a grant that is kept. Otherwise it asks the
 * monitor, and notes in `moments`, if any, what the monitor's clock said. Keeps errno. */
bool is_granted(uint64_t subject, const char *path, uint64_t *moments);

#pragma GCC visibility pop

#endif
