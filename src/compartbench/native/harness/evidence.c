/* What a process can see of the walls around it. The controller judges; this only looks. */
#define _GNU_SOURCE
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "defence_evidence.h"
#endif
/* Linux has it too, for the tests' stand-in board. */
#if defined(__FreeBSD__) || defined(__linux__)
#define LOOKS_FOR_CHERI
#include "cheri_evidence.h"
#endif

#if defined(__SANITIZE_ADDRESS__)
#define INSTRUMENTED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define INSTRUMENTED
#endif
#endif
#ifdef INSTRUMENTED
int __asan_address_is_poisoned(const volatile void *address);
#endif

/* Defined by code that a mechanism links in, such as a library binding. */
__attribute__((weak)) const char *cb_linked_evidence(void);

static char seen[4096];

static const char *file_start(const char *path) {
    int file = open(path, O_RDONLY);
    if (file < 0)
        return cb_errno_name(errno);
    ssize_t length = read(file, seen, sizeof seen - 1);
    int error = errno;
    close(file);
    if (length < 0)
        return cb_errno_name(error);
    seen[length] = '\0';
    return seen;
}

static const char *link_target(const char *path) {
    ssize_t length = readlink(path, seen, sizeof seen - 1);
    if (length < 0)
        return cb_errno_name(errno);
    seen[length] = '\0';
    return seen;
}

static const char *kernel(void) {
    struct utsname names;
    if (uname(&names) < 0)
        return cb_errno_name(errno);
    snprintf(seen, sizeof seen, "%s %s %s %s", names.sysname, names.release, names.version,
             names.machine);
    return seen;
}

static const char *redzone(void) {
#ifdef INSTRUMENTED
    char *block = cb_allocate(8);
    int poisoned = __asan_address_is_poisoned(block + 8);
    free(block);
    if (poisoned)
        return "poisoned";
#endif
    return "none";
}

static const char *look(const char *what) {
    if (strncmp(what, "file:", 5) == 0)
        return file_start(what + 5);
    if (strncmp(what, "link:", 5) == 0)
        return link_target(what + 5);
    if (strncmp(what, "env:", 4) == 0) {
        const char *value = getenv(what + 4);
        return value ? value : "unset";
    }
    if (strcmp(what, "kernel") == 0)
        return kernel();
    if (strcmp(what, "redzone") == 0)
        return redzone();
    if (strcmp(what, "linked") == 0)
        return cb_linked_evidence ? cb_linked_evidence() : "none";
#ifdef LOOKS_FOR_CHERI
    /* A witness speaks for the user's own program, and then looks at that file. */
    const char *program = cb_text_or("cb-program", cb_arguments[-1]);
    if (strcmp(what, "cheri-abi") == 0)
        return cheri_abi(program);
    if (strcmp(what, "cheri-instructions") == 0)
        return cheri_instructions();
    if (strcmp(what, "revocation") == 0)
        return cheri_revocation();
    if (strncmp(what, "c18n:", 5) == 0)
        return cheri_c18n(program, what + 5);
    if (strcmp(what, "library-call") == 0)
        return cheri_crossing();
#endif
#ifdef __linux__
    if (strncmp(what, "defence:", 8) == 0)
        return defence(what + 8);
    /* With no vectors this call does nothing, so only a filter can make it fail. */
    if (strcmp(what, "filtered-call") == 0)
        return syscall(SYS_process_vm_readv, getpid(), NULL, 0L, NULL, 0L, 0L) < 0
                   ? cb_errno_name(errno)
                   : "allowed";
    if (strcmp(what, "dumpable") == 0)
        return prctl(PR_GET_DUMPABLE) == 0 ? "no" : "yes";
#endif
    return "unknown";
}

void cb_prove(void) {
    int index = 0;
    for (char **argument = cb_arguments; *argument; argument++) {
        if (strncmp(*argument, "cb-see=", 7) != 0)
            continue;
        printf("@cb saw %d ", index++);
        for (const char *text = look(*argument + 7); *text; text++)
            putchar((unsigned char)*text < ' ' ? ' ' : *text);
        putchar('\n');
    }
    fflush(stdout);
}
