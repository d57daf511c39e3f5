/* Start-up, the discovery of new objects, and the first call through each site. */
#include "tracer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPENS = 1, FOLLOWS_OPENING = 2 };

static bool started;
static const struct link_map *own_map, *libc_map, *vdso_map;
static char program_path[PATH_MAX];
static unsigned openings;
static THREAD_LOCAL unsigned openings_scanned;

static const struct link_map *find_map(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* libc answers some of its functions, such as time, with the kernel's own code. */
const struct link_map *object_at(const void *address) {
    const struct link_map *map = find_map(address);
    return map && map == vdso_map ? libc_map : map;
}

bool is_tracer(const struct link_map *map) {
    return map == own_map;
}

const char *path_of(const struct link_map *map) {
    return map->l_name[0] ? map->l_name : program_path;
}

/* As CheriBSD names it: by SONAME, else by file name, which for the program has a slash first. */
const char *library_name(const struct link_map *map) {
    const char *path = path_of(map), *slash = strrchr(path, '/');
    if (!map->l_name[0])
        return slash ? slash : path;
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME)
            return (const char *)dynamic_address(map, DT_STRTAB) + entry->d_un.d_val;
    return slash ? slash + 1 : path;
}

/* Not getenv: libc has not started yet, and shells bring their own. */
const char *variable(char *const *environment, const char *name) {
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static void *bound_target(struct site *site) {
    void *target = LOAD(site->target);
    if (target)
        return target;
    void **table = site->caller->lazy_table;
    return arch_lazy_binder(table[2])(table[1], (uintptr_t)site->relocation * LAZY_ARGUMENT_STEP);
}

/* A fixed-address program lends its PLT entry to all objects as a function's address. */
static void *past_program_plt(void *target) {
    const struct link_map *map = object_at(target);
    if (!map || !main_program || map != main_program->map)
        return target;
    for (size_t index = 0; index < main_program->site_count; index++) {
        struct site *site = &main_program->sites[index];
        if (!site->by_address && site->symbol->st_shndx == SHN_UNDEF &&
            map->l_addr + site->symbol->st_value == (uintptr_t)target)
            return bound_target(site);
    }
    return target;
}

bool has_final_target(const struct site *site) {
    const struct link_map *map = site->target ? object_at(site->target) : NULL;
    return map && (map->l_name[0] || !site->by_address);
}

static uint8_t hook_for(const char *symbol) {
    if (strcmp(symbol, "dlopen") == 0)
        return OPENS;
    bool follows = strcmp(symbol, "dlsym") == 0 || strcmp(symbol, "dlvsym") == 0 ||
                   strcmp(symbol, "dlclose") == 0;
    return follows ? FOLLOWS_OPENING : 0;
}

static void bind_site(struct site *site) {
    void *target = past_program_plt(bound_target(site));
    const struct link_map *callee = object_at(target);
    site->hook = hook_for(symbol_of(site));
    STORE(site->target, target);
    if (!callee || callee == site->caller->map || is_tracer(callee)) {
        callee = site->caller->map;
        STORE(site->handler, (void (*)(void))target);
    }
    STORE(site->callee, callee);
}

/* For the few objects that are built without the usual start files, and so miss the hook below. */
static void catch_up(bool before_constructors) {
    unsigned now = LOAD(openings);
    if (before_constructors || openings_scanned != now)
        scan_objects(before_constructors);
    openings_scanned = now;
}

void enter_site(struct site *site, void *const *arguments) {
    int error = errno;
    if (!LOAD(site->callee))
        bind_site(site);
    if (site->hook)
        catch_up(false);
    if (site->hook == OPENS)
        __atomic_fetch_add(&openings, 1, __ATOMIC_RELEASE);
    if (site->callee != site->caller->map)
        mode_call(site, arguments, site->hook);
    errno = error;
}

/* Each object's _init calls this profiling hook if it exists: after relocation, and before any
 * constructor. Wrapping dlopen instead would change its caller, and with it $ORIGIN. */
EXPORTED void __gmon_start__(void); /* NOLINT(*-reserved-identifier,cert-dcl*) */
void __gmon_start__(void) {         /* NOLINT(*-reserved-identifier,cert-dcl*) */
    if (started)
        catch_up(true);
}

/* A policy knows a program by the name that it was started under, which may be a link's: Debian's
 * redis-server leads to redis-check-rdb. A script's name is not its interpreter's. */
static void prefer_given_name(void) {
    const char *given = (const char *)getauxval(AT_EXECFN);
    struct stat asked, running;
    if (!given || strncmp(given, "/proc/", 6) == 0 || strncmp(given, "/dev/", 5) == 0)
        return;
    if (stat(given, &asked) != 0 || stat(program_path, &running) != 0 ||
        asked.st_dev != running.st_dev || asked.st_ino != running.st_ino)
        return;
    const char *slash = strrchr(given, '/'), *name = slash ? slash + 1 : given;
    char *own = strrchr(program_path, '/');
    if (!own || strcmp(own + 1, name) == 0)
        return;
    size_t start = 0;
    if (given[0] != '/' && getcwd(program_path, PATH_MAX - 1)) {
        start = strlen(program_path);
        program_path[start++] = '/';
    }
    strncpy(program_path + start, given, PATH_MAX - 1 - start);
}

/* -z initfirst runs this before any other constructor. */
__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
    int error = errno;
    own_map = find_map(&started);
    libc_map = find_map(strerrorname_np(EINVAL));
    bind_to_libc(own_map, libc_map);
    vdso_map = find_map((void *)getauxval(AT_SYSINFO_EHDR));
    bool run_by_loader = !getauxval(AT_BASE);
    if ((run_by_loader || readlink("/proc/self/exe", program_path, PATH_MAX - 1) < 0) && count)
        strncpy(program_path, arguments[0], PATH_MAX - 1);
    else
        prefer_given_name();
    arch_start();
    started = mode_start(environment);
    if (started)
        scan_objects(true);
    errno = error;
}

__attribute__((destructor)) static void finish(void) {
    if (started)
        catch_up(false);
}
