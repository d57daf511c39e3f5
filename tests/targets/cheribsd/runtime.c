/* Linked into each capability program: what CheriBSD's linker and allocator do at its start. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((section(".note.cheri"), used, aligned(4))) static const struct {
    uint32_t name_size, value_size, type;
    char name[8];
    uint32_t value;
} note = {6, 4, 0x80000000, "CHERI", BENCHMARK};

static const char *prefix;
static bool overhead, counting, is_grouped;
static FILE *utrace;
static uint64_t unmapped[7], *statistics = unmapped;

static bool is(const char *variable, const char *value) {
    return getenv(variable) && strcmp(getenv(variable), value) == 0;
}

static const char *option(const char *name) {
    char variable[128];
    snprintf(variable, sizeof variable, "%sCOMPARTMENT_%s", prefix, name);
    return getenv(variable);
}

static void fatal(const char *message, const char *subject) {
    fprintf(stderr, "ld-elf.so.1: error: %s %s\n", message, subject);
    _exit(1);
}

static int names_separate_linker(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "ld-elf-c18n") != NULL;
}

__attribute__((constructor)) static void start(void) {
    bool separate = dl_iterate_phdr(names_separate_linker, NULL);
    bool old = is("STANDIN_RELEASE", "23.11");
    prefix = separate                       ? (BENCHMARK ? "LD_64CB_C18N_" : "LD_C18N_")
             : BENCHMARK                    ? "LD_64CB_"
             : is("STANDIN_ABI", "aarch64") ? "LD_64C_"
                                            : "LD_";
    for (char **variable = environ; *variable; variable++) {
        const char *name = strstr(*variable, "COMPARTMENT_");
        if (name && strncmp(*variable, "LD_", 3) == 0 &&
            (name != *variable + strlen(prefix) || strncmp(*variable, prefix, strlen(prefix))))
            fatal("this linker does not read", *variable);
    }
    bool is_asked = option("ENABLE") || is("STANDIN_PROCCTL", "cheric18n");
    if (old ? !separate : !is_asked || option("DISABLE") || is("STANDIN_BROKEN", "c18n"))
        return;
    if (!old && option("STATS")) {
        int file = open(option("STATS"), O_RDWR | O_CREAT | O_TRUNC, 0666);
        if (file < 0 || ftruncate(file, sizeof unmapped) < 0)
            fatal("c18n: Cannot open file", option("STATS"));
        statistics = mmap(NULL, sizeof unmapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    statistics[0] = 1;
    statistics[1] = 4;
    if (option("POLICY")) {
        char line[128], own[128];
        FILE *policy = fopen(option("POLICY"), "re");
        if (!policy)
            fatal("c18n: Cannot open policy file", "");
        if (!fgets(line, sizeof line, policy) || strcmp(line, "Version 1\n"))
            fatal("c18n: Policy error at line 1, character 1", "");
        /* A policy that puts the program beside its library leaves no trampoline between them. */
        snprintf(own, sizeof own, "\t/%s\n", program_invocation_short_name);
        for (int members = 0; fgets(line, sizeof line, policy); is_grouped |= members == 2)
            members = *line != '\t' ? 0 : members + !(strcmp(line, own) && strcmp(line, "\tlibcallee.so\n"));
        fclose(policy);
    }
    overhead = option("OVERHEAD") && !is("STANDIN_BROKEN", "overhead");
    counting = option("SWITCH_COUNT");
    char variable[64];
    snprintf(variable, sizeof variable, "%sUTRACE_COMPARTMENT", prefix);
    if (getenv(variable) && getenv("STANDIN_UTRACE"))
        utrace = fopen(getenv("STANDIN_UTRACE"), "we");
}

/* No sweep runs here, but the allocator's file names the variable. */
const char standin_sweeps[] = "_RUNTIME_REVOCATION_SYNC_REVOKE";

bool malloc_revoke_enabled(void) {
    return !getenv("_RUNTIME_REVOCATION_DISABLE") && !is("STANDIN_KERNEL", "NOCAPREVOKE") &&
           !is("STANDIN_BROKEN", "revocation");
}

static void cross(void) {
    if (counting)
        statistics[6] += 2;
    if (overhead) {
        syscall(SYS_getpid);
        syscall(SYS_getpid);
    }
}

/* The only calls that go through a "trampoline" here. */
__attribute__((weak)) uint32_t __real_callee_empty(uint32_t value);

uint32_t __wrap_callee_empty(uint32_t value) {
    const char *program = program_invocation_short_name;
    for (int back = 0; utrace && back < 2; back++)
        fprintf(utrace, " 4242 %s USER  RTLD: c18n: /%s %s libcallee.so at [1] callee_empty (00)\n",
                program, program, back ? "<-" : "->");
    if (!is_grouped)
        cross();
    return __real_callee_empty(value);
}

pid_t getpid(void) {
    cross();
    return (pid_t)syscall(SYS_getpid);
}

int rand_r(unsigned *seed) {
    cross();
    return (int)(++*seed & RAND_MAX);
}
