/* seccomp [--network] [--programs] -- PATH [ARGUMENT...]
 * The calls that are always denied come from the mechanism's file, as DENIED_CALLS. */
#define _GNU_SOURCE
#include "filter.h"
#include "launcher.h"

#include <sys/random.h>
#include <unistd.h>

#ifndef DENIED_CALLS
#define DENIED_CALLS SYS_process_vm_readv
#endif

static void deny_signals_to_others(struct filter *filter) {
    const uint32_t self = (uint32_t)getpid();
    const long calls[] = {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                          SYS_rt_tgsigqueueinfo};
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++)
        filter_allow_only_with(filter, calls[index], 0, &self, 1);
    filter_decide(filter, SYS_pidfd_send_signal, DENY);
}

int main(int argc, char **argv) {
    (void)argc;
    char **program = program_of(argv);
    static struct filter filter;
    filter_begin(&filter);
    const long denied[] = {DENIED_CALLS};
    for (size_t index = 0; index < sizeof denied / sizeof *denied; index++)
        filter_decide(&filter, denied[index], DENY);
    if (!has_option(argv, "--network"))
        filter_decide(&filter, SYS_socket, DENY);

    /* Our own exec must pass the filter. It carries a random key in two arguments that execve
     * ignores, and the key is gone once the program has replaced us. */
    union {
        uint32_t words[4];
        long arguments[2];
    } key = {0};
    if (!has_option(argv, "--programs")) {
        require(getrandom(&key, sizeof key, 0) == (ssize_t)sizeof key, "get random bytes");
        filter_allow_only_with(&filter, SYS_execve, 6, key.words, 4);
        filter_decide(&filter, SYS_execveat, DENY);
        /* A filter cannot tell a program's own children from strangers. */
        deny_signals_to_others(&filter);
    }
    require(filter_install(&filter, SECCOMP_RET_ALLOW) == 0, "install the seccomp filter");
    syscall(SYS_execve, program[0], program, environ, key.arguments[0], key.arguments[1]);
    require(0, "start the program");
}
