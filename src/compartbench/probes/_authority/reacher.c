/* The library's one function, and the wording of its answer. */
#define _GNU_SOURCE
#include "acts.h"
#include "libreacher.h"

#include <errno.h>
#include <string.h>

#ifdef __wasi__
#define POSIX(act) NULL
#define LACKING "WASI has no such call"
#else
#define POSIX(act) act
#define LACKING "this system has no such call"
#endif
#ifdef __linux__
#define LINUX(act) act
#else
#define LINUX(act) NULL
#endif
#if defined(__linux__) && defined(__x86_64__)
#define X86_64(act) act
#else
#define X86_64(act) NULL
#endif

#define ACT(name, attempt, plant, act, look) act,
static act *const acts[] = {ROUTES(ACT)};

static char answer[ANSWER_SIZE];

#define NAMED(code) {code, #code}
/* Only the errors with which a wall refuses. Running out of something is not among them. */
static const struct {
    int code;
    const char *name;
} denials[] = {
    NAMED(EPERM),        NAMED(EACCES),          NAMED(ENOENT),       NAMED(EROFS),
    NAMED(ESRCH),        NAMED(EXDEV),           NAMED(ENOSYS),       NAMED(ECONNREFUSED),
    NAMED(ENETUNREACH),  NAMED(EHOSTUNREACH),    NAMED(EAFNOSUPPORT), NAMED(EADDRNOTAVAIL),
    NAMED(EOPNOTSUPP),   NAMED(EPROTONOSUPPORT), NAMED(ENOPROTOOPT),  NAMED(ELOOP),
#ifdef ENOTCAPABLE
    NAMED(ENOTCAPABLE),
#endif
#ifdef ECAPMODE
    NAMED(ECAPMODE),
#endif
};

static const char *denial(int error) {
    for (size_t index = 0; index < sizeof denials / sizeof *denials; index++)
        if (denials[index].code == error)
            return denials[index].name;
    return NULL;
}

static void add_to_answer(const char *text) {
    strncat(answer, text, sizeof answer - strlen(answer) - 1);
}

enum result ends(enum result result, const char *cause) {
    *answer = '\0';
    add_to_answer(cause);
    return result;
}

enum result gave(enum result result, const char *call) {
    const char *name = denial(errno) ? denial(errno) : strerror(errno);
    ends(result, call);
    add_to_answer(" gave ");
    add_to_answer(name);
    return result;
}

enum result failed(const char *call) {
    return gave(denial(errno) ? DENIED : BROKEN, call);
}

int32_t try_route(uint32_t route, const void *target, size_t size, void *cause, size_t room) {
    (void)size;
    enum result result = acts[route] ? acts[route](target) : ends(NO_SUCH_CALL, LACKING);
    memcpy(cause, answer, room < sizeof answer ? room : sizeof answer);
    return (int32_t)result;
}
