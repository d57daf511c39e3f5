/* Names the cause of a capability fault, which only the faulting process is told. */
#ifndef COMPARTBENCH_CHERI_FAULT_H
#define COMPARTBENCH_CHERI_FAULT_H

#ifndef __wasi__
#include <signal.h>
#endif

#ifdef SIGPROT
#include <string.h>
#include <unistd.h>

static inline void cb_tell_capability_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    const char *line = "@cb fault a capability fault of another kind\n";
    if (facts->si_code == PROT_CHERI_BOUNDS)
        line = "@cb fault outside the capability's bounds (PROT_CHERI_BOUNDS)\n";
    else if (facts->si_code == PROT_CHERI_TAG)
        line = "@cb fault the pointer is no valid capability (PROT_CHERI_TAG)\n";
    else if (facts->si_code == PROT_CHERI_SEALED)
        line = "@cb fault the capability is sealed (PROT_CHERI_SEALED)\n";
    else if (facts->si_code == PROT_CHERI_PERM)
        line = "@cb fault the capability lacks the permission (PROT_CHERI_PERM)\n";
    (void)!write(STDOUT_FILENO, line, strlen(line));
    raise(number);
}

static inline void cb_watch_for_capability_faults(void) {
    struct sigaction action = {.sa_sigaction = cb_tell_capability_fault,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND | SA_NODEFER)};
    sigaction(SIGPROT, &action, NULL);
}
#else
static inline void cb_watch_for_capability_faults(void) {
}
#endif

#endif
