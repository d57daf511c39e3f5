/* What a program can ask of the `monitor` mechanism: prctl(MONITOR_QUERY, question). */
#ifndef COMPARTBENCH_MONITOR_QUERY_H
#define COMPARTBENCH_MONITOR_QUERY_H

#include <stdlib.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#define MONITOR_VARIABLE "COMPARTBENCH_MONITOR"
enum { MONITOR_QUERY = 0x43424d51 };
enum monitor_question { MONITOR_DECISIONS, MONITOR_NANOSECONDS, MONITOR_TAINTED };

/* Negative where there is no monitor. Other sandboxes never see the odd call. */
static inline long monitor_ask(enum monitor_question question) {
#ifdef __linux__
    if (getenv(MONITOR_VARIABLE))
        return syscall(SYS_prctl, (long)MONITOR_QUERY, (long)question, 0L, 0L, 0L);
#endif
    (void)question;
    return -1;
}

#endif
