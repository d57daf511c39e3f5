/* The mode behind `compartbench trace`: counts calls, and notes what it cannot count. */
#include "tracer.h"

#include "arena.h"
#include "sizes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOTE(...) arena_add((const char *const[]){__VA_ARGS__, NULL}, 0)

enum { NOWHERE = -1, INHERITED = -2, AFTER_LIST = -3 };

/* Where a function that starts a program has its path and environment, among its arguments. */
static const struct starter {
    const char *symbol;
    int path, environment;
    bool searches;
    /* The first argument is a descriptor: of the program, or of the folder that it is in. */
    bool by_descriptor;
} starters[] = {
    {"execve", 0, 2, false, false},
    {"execv", 0, INHERITED, false, false},
    {"execl", 0, INHERITED, false, false},
    {"execle", 0, AFTER_LIST, false, false},
    {"execvp", 0, INHERITED, true, false},
    {"execlp", 0, INHERITED, true, false},
    {"execvpe", 0, 2, true, false},
    {"posix_spawn", 1, 5, false, false},
    {"posix_spawnp", 1, 5, true, false},
    {"execveat", 1, 3, false, true},
    {"fexecve", NOWHERE, 2, false, true},
    {"system", NOWHERE, INHERITED, false, false},
    {"popen", NOWHERE, INHERITED, false, false},
};

static const char ARENA_VARIABLE[] = "COMPARTBENCH_TRACE";
static THREAD_LOCAL uint64_t *lane;
/* The same, as trampolines read it. */
static THREAD_LOCAL uint64_t ready_lane;
static THREAD_LOCAL bool has_asked_for_lane;
/* False in a new child, whose thread must not go on counting in its parent's lane. */
static bool *owns_lanes;
static bool loading_is_skipped;

static void forget_lane(void) {
    ready_lane = 0;
    lane = NULL;
    has_asked_for_lane = false;
    *owns_lanes = true;
}

/* Paths are noted with the directory that they are relative to. */
__attribute__((noinline)) static void note_path(const char *kind, const char *first,
                                                const char *path, const char *last) {
    char directory[PATH_MAX];
    NOTE(kind, first, path[0] != '/' && getcwd(directory, PATH_MAX) ? directory : "", path, last);
}

/* Notes the file that a link in /proc leads to, with `name` below it. */
__attribute__((noinline)) static void note_link(const char *kind, const char *first,
                                                const char *link, const char *name) {
    char file[PATH_MAX] = "";
    if (readlink(link, file, sizeof file - 1) > 0)
        NOTE(kind, first, name[0] ? file : "", name[0] ? name : file, "");
}

bool mode_start(char *const *environment) {
    const char *path = variable(environment, ARENA_VARIABLE);
    owns_lanes = path ? map_zeroed(1) : NULL;
    if (!owns_lanes || !arena_open(path))
        return false;
    madvise(owns_lanes, whole_pages(1), MADV_WIPEONFORK);
    /* Emulators ignore the advice above. */
    pthread_atfork(NULL, NULL, forget_lane);
    loading_is_skipped = variable(environment, "COMPARTBENCH_SKIP_LOADING");
    const char *program = (const char *)getauxval(AT_EXECFN);
    note_path("started", "", program, "");
    if (strncmp(program, "/dev/fd/", strlen("/dev/fd/")) == 0)
        note_link("started", "descriptor", "/proc/self/exe", "");
    return true;
}

const void *mode_lane(void) {
    return &ready_lane;
}

static const struct starter *starter_named(const char *symbol) {
    for (size_t index = 0; index < sizeof starters / sizeof *starters; index++)
        if (strcmp(symbol, starters[index].symbol) == 0)
            return &starters[index];
    return NULL;
}

static void *argument(void *const *arguments, int index) {
    return arguments[index < REGISTER_ARGUMENTS ? index : index - REGISTER_ARGUMENTS + STACK_START];
}

static char *const *environment_for(const struct starter *starter, void *const *arguments) {
    if (starter->environment != AFTER_LIST)
        return starter->environment == INHERITED ? environ : arguments[starter->environment];
    int end = starter->path + 1;
    while (argument(arguments, end))
        end++;
    return argument(arguments, end + 1);
}

/* A program that is asked for here, and never reports its start, ran unseen. */
static void note_start(const struct starter *starter, void *const *arguments) {
    char *const *environment = environment_for(starter, arguments);
    const char *preload = variable(environment, "LD_PRELOAD");
    bool followed = variable(environment, ARENA_VARIABLE) && preload &&
                    strstr(preload, path_of(object_at(starters)));
    const char *path = starter->path == NOWHERE ? "" : arguments[starter->path];
    const char *search = starter->searches ? variable(environ, "PATH") : NULL;
    int descriptor = (int)(intptr_t)arguments[0];
    if (starter->by_descriptor && descriptor >= 0 && path && path[0] != '/') {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        note_link("exec", followed ? "followed" : "cleared", link, path);
        return;
    }
    if (!path || (followed && !path[0]))
        return;
    if (starter->searches && !strchr(path, '/'))
        search = search ? search : "/bin:/usr/bin";
    else if (path[0] && access(path, X_OK) != 0)
        return;
    else
        search = "";
    note_path("exec", followed ? "followed" : "cleared", path, search);
}

/* For the C library's `syscall`, whose arguments follow the number. */
static void note_system_call(void *const *arguments) {
    long number = (long)(intptr_t)arguments[0];
    if (number == SYS_execve || number == SYS_execveat)
        note_start(starter_named(number == SYS_execve ? "execve" : "execveat"), arguments + 1);
}

static void count_bytes(const struct site *site, void *const *arguments) {
    const struct size_rule *first = &size_rules[site->size_rule];
    int64_t bytes = 0;
    for (const struct size_rule *rule = first; strcmp(rule->symbol, first->symbol) == 0; rule++)
        bytes += bytes_by(rule, argument(arguments, rule->argument));
    uint64_t *counts = lane ? lane : arena->counts[LANES];
    __atomic_fetch_add(&counts[site->byte_counter], bytes > 0 ? (uint64_t)bytes : 0, __ATOMIC_RELAXED);
}

void mode_call(struct site *site, void *const *arguments, bool every_time) {
    const char *symbol = symbol_of(site);
    if (LOAD(loading_is_skipped)) {
        if (strcmp(symbol, "__libc_start_main") != 0)
            return;
        STORE(loading_is_skipped, false);
    }
    if (!*owns_lanes)
        forget_lane();
    if (!has_asked_for_lane) {
        has_asked_for_lane = true;
        lane = arena_claim_lane();
        ready_lane = lane ? (uintptr_t)lane | READY : 0;
    }
    uint32_t counter = LOAD(site->counter);
    if (!counter) {
        const char *caller = path_of(site->caller->map), *callee = path_of(site->callee);
        counter = arena_add((const char *const[]){"call", caller, callee, symbol, NULL}, 1);
        if (site->caller->map != site->callee)
            site->size_rule = first_size_rule(library_name(site->callee), symbol);
        if (site->size_rule)
            site->byte_counter = arena_add((const char *const[]){"bytes", callee, NULL}, 1);
        STORE(site->counter, counter);
    }
    __atomic_fetch_add(&(lane ? lane : arena->counts[LANES])[counter], 1, __ATOMIC_RELAXED);
    if (LOAD(*site->offset))
        return;
    if (strcmp(symbol, "syscall") == 0) {
        note_system_call(arguments);
        return;
    }
    const struct starter *starter = starter_named(symbol);
    if (starter)
        note_start(starter, arguments);
    else if (site->size_rule)
        count_bytes(site, arguments);
    else if (!every_time)
        STORE(*site->offset, counter * sizeof(uint64_t) | READY);
}

void mode_loaded(const struct link_map *map) {
    note_path("library", library_name(map), path_of(map), "");
}

void mode_spent(int64_t nanoseconds) {
    __atomic_fetch_add(&arena->own_time, (uint64_t)nanoseconds, __ATOMIC_RELAXED);
}

void mode_unseen(const char *why, const struct link_map *caller, const struct link_map *callee,
                 const char *symbol) {
    NOTE("unseen", why, path_of(caller), callee ? path_of(callee) : "", symbol);
}

/* Never reached: no site of this mode has arch_charge as its handler. */
void charge(void) {
}
