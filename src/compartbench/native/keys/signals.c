/* The kernel starts a handler with every key but 0 shut, and so with no stack to stand on. Here each
 * runs on a stack with key 0, and with the rights of the domain that installed it. */
#define _GNU_SOURCE
#include "domains.h"

#include "compartbench.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int __sigaction(int number, const struct sigaction *action, struct sigaction *earlier);

/* The signal may have come in the middle of a call, so the handler's own calls get new areas. */
static void deliver(int number, siginfo_t *facts, void *context) {
    struct handler handler = keys_common.handlers[number];
    struct area interrupted[DOMAINS];
    take_rights(PROGRAM_RIGHTS);
    for (const struct library *each = keys_libraries; each; each = each->next) {
        interrupted[each->domain] = *each->area();
        *each->area() = (struct area){0};
    }
    take_rights(handler.rights);
    if (handler.action.sa_flags & SA_SIGINFO)
        handler.action.sa_sigaction(number, facts, context);
    else
        handler.action.sa_handler(number);
    take_rights(PROGRAM_RIGHTS);
    keys_leave();
    for (const struct library *each = keys_libraries; each; each = each->next)
        *each->area() = interrupted[each->domain];
}

int sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
    if (!keys_common.heaps || number < 1 || number >= NSIG)
        return __sigaction(number, action, earlier);
    struct sigaction before = keys_common.handlers[number].action;
    struct sigaction ours;
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        keys_common.handlers[number] = (struct handler){*action, rights_of(domain_now())};
        ours = *action;
        ours.sa_sigaction = deliver;
        ours.sa_flags |= SA_SIGINFO | SA_ONSTACK;
        action = &ours;
    }
    int result = __sigaction(number, action, earlier);
    if (result == 0 && earlier && earlier->sa_sigaction == deliver)
        *earlier = before;
    return result;
}

sighandler_t signal(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction earlier;
    return sigaction(number, &action, &earlier) < 0 ? SIG_ERR : earlier.sa_handler;
}

/* A stack that a domain offers lies behind its key, so ours stays. */
int sigaltstack(const stack_t *offered, stack_t *earlier) {
    return (int)syscall(SYS_sigaltstack, keys_common.heaps ? NULL : offered, earlier);
}

void signals_join(void) {
    stack_t stack = {.ss_sp = keys_map(STACK_SIZE, 0), .ss_size = STACK_SIZE};
    cb_require(syscall(SYS_sigaltstack, &stack, NULL) == 0, "set a stack for signals");
}

void signals_leave(void) {
    stack_t ours;
    if (syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &ours) == 0)
        keys_unmap(ours.ss_sp, ours.ss_size);
}

static void explain_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    if (facts->si_code == SEGV_PKUERR) {
        const struct library *owner = keys_libraries;
        while (owner && owner->domain != (int)facts->si_pkey / 2)
            owner = owner->next;
        dprintf(STDERR_FILENO, "error: a protection key guards this memory of %s%s\n",
                owner ? "lib" : "the program", owner ? owner->name : "");
    }
    signal(number, SIG_DFL);
    raise(number);
}

void signals_start(void) {
    signals_join();
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO},
              NULL);
}
