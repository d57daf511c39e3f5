/* Which routes this launch tries. */
#ifndef WANTED_H
#define WANTED_H

#include "compartbench.h"

#include <string.h>

static inline int is_wanted(const char *route) {
    for (char **argument = cb_arguments; *argument; argument++)
        if (strncmp(*argument, "cb-route=", 9) == 0 && strcmp(*argument + 9, route) == 0)
            return 1;
    return 0;
}

#endif
