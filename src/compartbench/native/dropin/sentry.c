/* Preloaded into each process of a walled command. It notes the code that the process loads, in
 * which a copy of the library may hide, and each program that starts where the wall cannot follow. */
#define _GNU_SOURCE
#include "tally.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/xattr.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
enum { MOST_ARGUMENTS = 4096 };

static struct tally *tally;
/* The variables that the wall rests on. */
static const char *const needed[] = {"LD_AUDIT", "LD_PRELOAD", TALLY_VARIABLE};
static char folder[PATH_MAX], tally_path[PATH_MAX];

static int note_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object->dlpi_name[0] == '/')
        tally_note(tally, 0, "object", "-", object->dlpi_name);
    return 0;
}

__attribute__((destructor)) static void note_objects(void) {
    if (tally)
        dl_iterate_phdr(note_object, NULL);
}

__attribute__((constructor)) static void begin(void) {
    int error = errno;
    Dl_info own;
    char program[PATH_MAX] = "";
    tally = tally_open(getenv(TALLY_VARIABLE));
    if (tally && dladdr(&tally, &own) && strrchr(own.dli_fname, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(own.dli_fname, '/') - own.dli_fname),
                 own.dli_fname);
        snprintf(tally_path, sizeof tally_path, "%s", getenv(TALLY_VARIABLE));
    }
    if (tally)
        tally->programs++;
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        tally_note(tally, 0, "object", "-", program);
    note_objects();
    errno = error;
}

static int keeps_the_wall(char *const *environment) {
    int kept = 0;
    for (; environment && *environment; environment++)
        for (int index = 0; index < 3; index++) {
            size_t length = strlen(needed[index]);
            if (strncmp(*environment, needed[index], length) == 0 && (*environment)[length] == '=' &&
                strstr(*environment, index == 2 ? tally_path : folder))
                kept |= 1 << index;
        }
    return kept == 7;
}

static int is_set_id(const char *path, const struct stat *facts) {
    return (facts->st_mode & S_ISUID && facts->st_uid != getuid()) ||
           (facts->st_mode & S_ISGID && facts->st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static int is_static(const char *path) {
    union {
        ElfW(Ehdr) header;
        char bytes[2048];
    } start = {.bytes = ""};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, &start, sizeof start);
    if (file >= 0)
        close(file);
    if (size < (ssize_t)sizeof start.header || memcmp(start.bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    for (size_t index = 0; index < start.header.e_phnum; index++) {
        ElfW(Phdr) segment;
        size_t at = start.header.e_phoff + index * sizeof segment;
        if (at > (size_t)size - sizeof segment)
            break;
        memcpy(&segment, start.bytes + at, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return 0;
    }
    return 1;
}

static int check_file(const char *path, char *const *environment) {
    struct stat facts;
    if (stat(path, &facts) < 0 || !S_ISREG(facts.st_mode) || access(path, X_OK) < 0)
        return 0;
    const char *why = is_set_id(path, &facts)        ? "set-id"
                      : is_static(path)              ? "static"
                      : !keeps_the_wall(environment) ? "shed"
                                                     : NULL;
    char whole[PATH_MAX];
    if (why)
        tally_note(tally, 1, why, "-", realpath(path, whole) ? whole : path);
    return 1;
}

static void check(const char *name, int search, char *const *environment) {
    int error = errno;
    const char *folders = getenv("PATH");
    folders = folders ? folders : "/bin:/usr/bin";
    if (tally && (!search || strchr(name, '/')))
        check_file(name, environment);
    while (tally && search && !strchr(name, '/') && *folders) {
        char path[PATH_MAX];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folders, length ? "/" : "", name);
        if (check_file(path, environment))
            break;
        folders += length + (folders[length] == ':');
    }
    errno = error;
}

/* Looked up early: the child of a fork may not take the loader's lock. */
static __typeof__(&execve) real_execve, real_execvpe;
static __typeof__(&fexecve) real_fexecve;

__attribute__((constructor)) static void look_up(void) {
    real_execve = REAL(execve);
    real_execvpe = REAL(execvpe);
    real_fexecve = REAL(fexecve);
}

int execve(const char *path, char *const arguments[], char *const environment[]) {
    check(path, 0, environment);
    return (real_execve ? real_execve : REAL(execve))(path, arguments, environment);
}

int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    check(name, 1, environment);
    return (real_execvpe ? real_execvpe : REAL(execvpe))(name, arguments, environment);
}

int fexecve(int file, char *const arguments[], char *const environment[]) {
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    check(path, 0, environment);
    return (real_fexecve ? real_fexecve : REAL(fexecve))(file, arguments, environment);
}

int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }
int execvp(const char *name, char *const arguments[]) { return execvpe(name, arguments, environ); }

static int exec_list(const char *name, const char *first, va_list rest, int search, int has_environment) {
    char *arguments[MOST_ARGUMENTS] = {(char *)first};
    for (int count = 0; arguments[count]; arguments[count] = va_arg(rest, char *))
        if (++count == MOST_ARGUMENTS)
            return errno = E2BIG, -1;
    char **environment = has_environment ? va_arg(rest, char **) : environ;
    return (search ? execvpe : execve)(name, arguments, environment);
}

#define EXEC_LIST(function, search, has_environment)                                               \
    int function(const char *name, const char *first, ...) {                                       \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(name, first, rest, search, has_environment);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
EXEC_LIST(execl, 0, 0)
EXEC_LIST(execlp, 1, 0)
EXEC_LIST(execle, 0, 1)

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[],
                char *const environment[]) {
    check(path, 0, environment);
    return REAL(posix_spawn)(child, path, actions, attributes, arguments, environment);
}

int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const arguments[],
                 char *const environment[]) {
    check(name, 1, environment);
    return REAL(posix_spawnp)(child, name, actions, attributes, arguments, environment);
}

int system(const char *command) {
    check("/bin/sh", 0, environ);
    return REAL(system)(command);
}

FILE *popen(const char *command, const char *mode) {
    check("/bin/sh", 0, environ);
    return REAL(popen)(command, mode);
}
