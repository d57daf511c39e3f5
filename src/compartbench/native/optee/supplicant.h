/* tee-supplicant does OP-TEE's file work in the normal world. */
#ifndef CB_OPTEE_SUPPLICANT_H
#define CB_OPTEE_SUPPLICANT_H

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Finds the clock of the CPU time that the supplicant has used, which anyone may read. */
static inline int cb_supplicant_clock(clockid_t *clock) {
    glob_t found;
    int matches = 0;
    if (glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &found) != 0)
        return 0;
    for (size_t index = 0; index < found.gl_pathc; index++) {
        char name[32];
        FILE *file = fopen(found.gl_pathv[index], "r");
        if (!file)
            continue;
        pid_t process = (pid_t)strtol(found.gl_pathv[index] + strlen("/proc/"), NULL, 10);
        if (fgets(name, sizeof name, file) && strcmp(name, "tee-supplicant\n") == 0)
            matches += clock_getcpuclockid(process, clock) == 0;
        fclose(file);
    }
    globfree(&found);
    return matches == 1;
}

#endif
