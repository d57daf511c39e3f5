#include "work.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static volatile int trapped, result;

static void count(int number) {
    trapped += number == SIGSYS;
}

/* Prints how many getpid calls come with 100 calls of each of three functions. */
int main(int words, char **word) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    signal(SIGSYS, count);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    char *volatile text = word[words - 1];
    int seen[4] = {trapped};
    for (int kind = 1; kind <= 3; kind++) {
        for (int index = 0; index < 100; index++)
            result = kind == 1 ? work(1) : kind == 2 ? (int)strlen(text) : memcmp(text, "a", 1);
        seen[kind] = trapped;
    }
    printf("%d %d %d\n", seen[1] - seen[0], seen[2] - seen[1], seen[3] - seen[2]);
}
