#define _GNU_SOURCE
#include "sandbox.h"

#include "compartbench.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <wasm-rt.h>

landing sandbox_landing;
volatile int sandbox_entered;
static struct sandbox *all;

/* wabt's run-time calls this for every trap, also from its signal handler. */
void sandbox_trap(wasm_rt_trap_t trap) {
    static char fault[128];
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &faults, NULL);
    if (!sandbox_entered) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
        abort();
    }
    sandbox_entered = 0;
    snprintf(fault, sizeof fault, "the library trapped: %s", wasm_rt_strerror(trap));
    cb_library_fault = fault;
    RETURN_TO(sandbox_landing);
}

void sandbox_add(struct sandbox *sandbox) {
    if (!all)
        wasm_rt_init();
    sandbox->next = all;
    all = sandbox;
}

const char *cb_linked_evidence(void) {
    const char *earlier = cb_library_fault;
    for (const struct sandbox *each = all; each; each = each->next)
        if (!each->is_bounded())
            return "a library can read beyond its memory";
    cb_library_fault = earlier;
    return all ? "a load beyond each library's memory traps" : "none";
}
