/* Builds and installs a seccomp-bpf filter. */
#ifndef FILTER_H
#define FILTER_H

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define OUR_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OUR_ARCH AUDIT_ARCH_AARCH64
#elif defined(__riscv)
#define OUR_ARCH AUDIT_ARCH_RISCV64
#else
#error "the seccomp filter knows x86-64, AArch64 and RISC-V 64"
#endif

#define DENY (SECCOMP_RET_ERRNO | EPERM)
/* Little-endian, like all three architectures. */
#define ARGUMENT_WORD(word) (offsetof(struct seccomp_data, args) + sizeof(uint32_t) * (word))

struct filter {
    struct sock_filter code[BPF_MAXINSNS];
    unsigned short length;
};

static inline void emit(struct filter *filter, uint16_t code, size_t value, size_t if_true,
                        size_t if_false) {
    if (filter->length == sizeof filter->code / sizeof *filter->code)
        abort();
    filter->code[filter->length++] =
        (struct sock_filter){code, (uint8_t)if_true, (uint8_t)if_false, (uint32_t)value};
}

static inline void filter_begin(struct filter *filter) {
    const uint32_t x32_calls = 0x40000000;
    filter->length = 0;
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, OUR_ARCH, 0, 2);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
    emit(filter, BPF_JMP | BPF_JGE | BPF_K, x32_calls, 0, 1);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
}

static inline void filter_decide(struct filter *filter, long call, uint32_t action) {
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, (size_t)call, 0, 1);
    emit(filter, BPF_RET | BPF_K, action, 0, 0);
}

/* Allows `call` only if its arguments hold `values`, from the 32-bit word `first` on. */
static inline void filter_allow_only_with(struct filter *filter, long call, size_t first,
                                          const uint32_t *values, size_t count) {
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, (size_t)call, 0, 2 * count + 2);
    for (size_t index = 0; index < count; index++) {
        emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(first + index), 0, 0);
        emit(filter, BPF_JMP | BPF_JEQ | BPF_K, values[index], 0, 2 * (count - index) - 1);
    }
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
}

/* Decides `call` by whether its first argument is one of `values`. */
static inline void filter_allow_only_for(struct filter *filter, long call, const uint32_t *values,
                                         size_t count) {
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, (size_t)call, 0, count + 3);
    emit(filter, BPF_LD | BPF_W | BPF_ABS, ARGUMENT_WORD(0), 0, 0);
    for (size_t index = 0; index < count; index++)
        emit(filter, BPF_JMP | BPF_JEQ | BPF_K, values[index], count - index, 0);
    emit(filter, BPF_RET | BPF_K, DENY, 0, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

static inline int filter_install(struct filter *filter, uint32_t otherwise) {
    emit(filter, BPF_RET | BPF_K, otherwise, 0, 0);
    struct sock_fprog program = {filter->length, filter->code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

#endif
