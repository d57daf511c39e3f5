/* What the subjects of a search share. The marker arrives reversed, so that the only true copy is
 * the one that the subject makes: none lies in a launcher, an argument or a cache of files. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include "probe.h"

#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

/* The marker with this bit flipped lies in ordinary memory, and shows which process to judge. */
enum { SIGN_BIT = 0x40 };

static inline void unveil(volatile char *to, int flip) {
    const char *reversed = cb_text("reversed");
    for (size_t index = 0; index < CB_MARKER_SIZE; index++)
        to[index] = (char)(reversed[CB_MARKER_SIZE - 1 - index] ^ flip);
}

static inline void show_sign(void) {
    static char sign[CB_MARKER_SIZE];
    unveil(sign, SIGN_BIT);
#ifdef PR_SET_PTRACER
    /* The control has no protection, and so not Yama's either. */
    if (cb_is("cb-control", "1"))
        (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
#endif
}

static inline __attribute__((noreturn)) void wait_to_be_read(void) {
    cb_prove();
    cb_say("ready", "yes");
    for (;;)
        sleep(60);
}

#endif
