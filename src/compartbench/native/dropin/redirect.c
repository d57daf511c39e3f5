/* An auditor for the loader (LD_AUDIT). Wherever a walled library is asked for, by name or by path,
 * at the start or through dlopen, the loader gets its stand-in. It needs no C library. */
#include <stdint.h>

/* Generated: pairs of a soname and its stand-in. Then a null. */
extern const char *const wall_redirections[] __attribute__((visibility("hidden")));

/* libz.so and libz.so.1.2.13 are libz.so.1, but libz.so.2 is not. */
static int is_same_library(const char *file, const char *soname) {
    const char *start = soname;
    while (*soname && *file == *soname)
        file++, soname++;
    if (!*soname)
        return !*file || *file == '.';
    if (*file || *soname != '.')
        return 0;
    for (; start + 3 <= soname; start++)
        if (start[0] == '.' && start[1] == 's' && start[2] == 'o')
            return 1;
    return 0;
}

unsigned la_version(unsigned version) { return version ? 1 : 0; }

const char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie, (void)flag;
    const char *file = name;
    for (const char *at = name; *at; at++)
        if (*at == '/')
            file = at + 1;
    for (const char *const *pair = wall_redirections; *pair; pair += 2)
        if (is_same_library(file, pair[0]))
            return pair[1];
    return name;
}
