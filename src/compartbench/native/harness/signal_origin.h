/* Tells a fault of the program's own from a signal that was sent to it. Only it can know which. */
#ifndef COMPARTBENCH_SIGNAL_ORIGIN_H
#define COMPARTBENCH_SIGNAL_ORIGIN_H

#ifdef __wasi__
static inline void cb_watch_for_signals(void) {
}
#else
#include "tag_fault.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static inline struct sigaction *cb_earlier_action(int number) {
    static struct sigaction actions[SIGSYS + 32];
    return &actions[number];
}

static inline int cb_was_sent_by_another(const siginfo_t *facts) {
    int sent = facts->si_code == SI_USER || facts->si_code == SI_QUEUE;
#ifdef SI_TKILL
    sent |= facts->si_code == SI_TKILL;
#endif
#ifdef SI_LWP
    sent |= facts->si_code == SI_LWP;
#endif
    return sent && facts->si_pid != getpid();
}

static inline void cb_tell_at_once(const char *text) {
    (void)!write(STDOUT_FILENO, text, strlen(text));
}

static inline void cb_tell_signal(int number, siginfo_t *facts, void *context) {
    const struct sigaction *earlier = cb_earlier_action(number);
    int foreign = cb_was_sent_by_another(facts);
    cb_tell_at_once(foreign ? "@cb signal foreign\n" : "@cb signal own\n");
    if (cb_is_tag_fault(number, facts))
        cb_tell_at_once("@cb fault wrong tag, caught at the access\n");
    if (cb_is_late_tag_fault(number, facts))
        cb_tell_at_once("@cb late yes\n@cb fault wrong tag, reported after the access\n");
    /* A mechanism's own handler may explain the fault, or recover from it. */
    if (!foreign && earlier->sa_handler != SIG_DFL && earlier->sa_handler != SIG_IGN) {
        if (earlier->sa_flags & SA_RESETHAND)
            signal(number, SIG_DFL);
        if (earlier->sa_flags & SA_SIGINFO)
            earlier->sa_sigaction(number, facts, context);
        else
            earlier->sa_handler(number);
        return;
    }
    signal(number, SIG_DFL);
    raise(number);
    /* The first process of a namespace survives its own signals. */
    _exit(128 + number);
}

static inline void cb_watch_for_signals(void) {
    static char spare[1 << 16];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    const int faults[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGSEGV, SIGSYS};
    struct sigaction action = {.sa_sigaction = cb_tell_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t index = 0; index < sizeof faults / sizeof *faults; index++)
        sigaction(faults[index], &action, cb_earlier_action(faults[index]));
}
#endif

#endif
