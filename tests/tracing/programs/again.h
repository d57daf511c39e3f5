#include "work.h"

#include <string.h>

/* Runs this program again with one argument. Under an emulator, that has to be started anew. */
static inline void run_again(char *program, char *argument) {
    char *emulator = getenv("EMULATOR"), *preload = getenv("LD_PRELOAD"), setting[4096];
    if (!emulator)
        execl(program, program, argument, NULL);
    snprintf(setting, sizeof setting, "LD_PRELOAD=%s", preload ? preload : "");
    unsetenv("LD_PRELOAD");
    execl(emulator, emulator, "-E", setting, program, argument, NULL);
    abort();
}
