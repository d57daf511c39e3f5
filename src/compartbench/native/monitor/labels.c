/* Which processes are tainted, and which files are secret. */
#define _GNU_SOURCE
#include "monitor.h"

#include "../launchers/launcher.h"

#include <sys/resource.h>
#include <sys/xattr.h>

#define SECRET_ATTRIBUTE "user.compartbench.secret"

/* The taint is a hard limit of zero on RLIMIT_LOCKS, which Linux has not enforced since 2.4. The
 * kernel shares it between threads and copies it on fork, so no child is ever seen unmarked. */
int process_is_tainted(pid_t thread) {
    struct rlimit limit;
    return prlimit(thread, RLIMIT_LOCKS, NULL, &limit) < 0 || limit.rlim_max == 0;
}

int process_taint(pid_t thread) {
    return prlimit(thread, RLIMIT_LOCKS, &(struct rlimit){0, 0}, NULL);
}

static struct stat *named;
static size_t named_count;

void label_for_this_run(const char *path) {
    named = realloc(named, (named_count + 1) * sizeof *named);
    require(named != NULL, "allocate");
    if (stat(path, &named[named_count]) < 0 || !S_ISREG(named[named_count].st_mode)) {
        fprintf(stderr, "cannot label %s as secret: there is no such regular file\n", path);
        exit(CANNOT_CONFINE);
    }
    named_count++;
}

int file_is_secret(int file, const char *path, const struct stat *facts) {
    if (!S_ISREG(facts->st_mode))
        return 0;
    for (size_t index = 0; index < named_count; index++)
        if (named[index].st_dev == facts->st_dev && named[index].st_ino == facts->st_ino)
            return 1;
    return (path ? getxattr(path, SECRET_ATTRIBUTE, NULL, 0)
                 : fgetxattr(file, SECRET_ATTRIBUTE, NULL, 0)) >= 0;
}

int file_label(int file) {
    return fsetxattr(file, SECRET_ATTRIBUTE, "1", 1, 0);
}
