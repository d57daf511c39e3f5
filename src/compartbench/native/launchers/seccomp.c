/* seccomp [--network] [--programs] [--calls N,N...] -- PATH [ARGUMENT...]
 * The calls that are always denied come from the mechanism's file, as DENIED_CALLS.
 * With --calls, only those are allowed. --filter FILE gives a whole BPF program in place of ours. */
#define _GNU_SOURCE
#include "descriptors.h"
#include "filter.h"
#include "launcher.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef DENIED_CALLS
#define DENIED_CALLS SYS_process_vm_readv
#endif

static void deny_signals_to_others(struct filter *filter, const char *listed) {
    const uint32_t self = (uint32_t)getpid();
    const long calls[] = {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                          SYS_rt_tgsigqueueinfo};
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++)
        if (!listed || listed[calls[index]])
            filter_allow_only_with(filter, calls[index], 0, &self, 1);
    if (!listed)
        filter_decide(filter, SYS_pidfd_send_signal, DENY);
}

/* Either end of a pair of datagram sockets can send to any other socket on the machine. */
static void allow_only_connected_pairs(struct filter *filter) {
    const uint32_t without_flags = 0xf;
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_socketpair, 0, 6);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(2), 0, 0);
    emit(filter, BPF_ALU | BPF_AND | BPF_K, without_flags, 0, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SOCK_STREAM, 2, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, SOCK_SEQPACKET, 1, 0);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

enum { MOST_CALLS = 1024 };

static void read_calls(const char *text, char listed[MOST_CALLS]) {
    for (char *end = NULL; *text; text = *end ? end + 1 : end) {
        unsigned long call = strtoul(text, &end, 10);
        errno = EINVAL;
        require(end != text && call < MOST_CALLS, "read the numbers of the allowed calls");
        listed[call] = 1;
    }
}

/* The proof reads no vectors with process_vm_readv, which does nothing. The filter in `path` may
 * allow that, so it is refused first. */
static void install_from_file(const char *path) {
    static struct filter filter;
    emit(&filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
    emit(&filter, BPF_JMP | BPF_JEQ | BPF_K, OUR_ARCH, 0, 5);
    emit(&filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
    emit(&filter, BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 3);
    emit(&filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(4), 0, 0);
    emit(&filter, BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1);
    emit(&filter, BPF_RET | BPF_K, DENY, 0, 0);
    FILE *file = fopen(path, "rb");
    require(file != NULL, "open the compiled filter");
    size_t room = BPF_MAXINSNS - 1 - filter.length;
    filter.length += fread(filter.code + filter.length, sizeof *filter.code, room, file);
    require(feof(file) && fclose(file) == 0, "read the compiled filter");
    require(filter_install(&filter, DENY) == 0, "install the seccomp filter");
}

int main(int argc, char **argv) {
    (void)argc;
    char **program = program_of(argv);
    if (has_option(argv, "--filter")) {
        install_from_file(value_of(argv, "--filter"));
        execv(program[0], program);
        require(0, "start the program");
    }
    static struct filter filter;
    filter_begin(&filter);
    static char listed[MOST_CALLS];
    const char *allow_list = value_of(argv, "--calls");
    const long denied[] = {DENIED_CALLS};
    if (allow_list)
        read_calls(allow_list, listed);
    else
        for (size_t index = 0; index < sizeof denied / sizeof *denied; index++)
            filter_decide(&filter, denied[index], DENY);
    const uint32_t local_families[] = {AF_UNIX, AF_NETLINK};
    if (!has_option(argv, "--network"))
        filter_allow_only_for(&filter, SYS_socket, local_families, listed[SYS_socket] ? 2 : 0);
    if (!has_option(argv, "--network") && !allow_list)
        allow_only_connected_pairs(&filter);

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
        if (!listed[SYS_kill])
            deny_signals_to_others(&filter, allow_list ? listed : NULL);
    }
    listed[SYS_execve] = 1;
    for (long call = 0; allow_list && call < MOST_CALLS; call++)
        if (listed[call])
            filter_decide(&filter, call, SECCOMP_RET_ALLOW);
    close_inherited_descriptors();
    require(filter_install(&filter, allow_list ? DENY : SECCOMP_RET_ALLOW) == 0,
            "install the seccomp filter");
    syscall(SYS_execve, program[0], program, environ, key.arguments[0], key.arguments[1]);
    require(0, "start the program");
}
