/* The two faults of Arm's memory tagging, which only the faulting process is told apart. */
#ifndef COMPARTBENCH_TAG_FAULT_H
#define COMPARTBENCH_TAG_FAULT_H

#include <signal.h>

#if defined(__linux__) && defined(__aarch64__)
enum { CB_HAS_TAGS = 1 };
#else
enum { CB_HAS_TAGS = 0 };
#endif
/* Linux's SEGV_MTEAERR and SEGV_MTESERR, which older C libraries lack. */
enum { CB_LATE_TAG_FAULT = 8, CB_TAG_FAULT = 9 };

static inline int cb_is_tag_fault(int number, const siginfo_t *facts) {
    return CB_HAS_TAGS && number == SIGSEGV && facts->si_code == CB_TAG_FAULT;
}

static inline int cb_is_late_tag_fault(int number, const siginfo_t *facts) {
    return CB_HAS_TAGS && number == SIGSEGV && facts->si_code == CB_LATE_TAG_FAULT;
}

#endif
