/* Gives each trial fresh directories and files. */
#define _GNU_SOURCE
#include "layout.h"
#include "supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Works on descriptors, so that a link which a workload left is never followed. */
static int empty_directory(int parent, const char *name) {
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!directory)
        return -1;
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        const char *child = entry->d_name;
        if (strcmp(child, ".") == 0 || strcmp(child, "..") == 0 ||
            unlinkat(descriptor, child, 0) == 0)
            continue;
        (void)fchmodat(descriptor, child, 0700, AT_SYMLINK_NOFOLLOW);
        if (empty_directory(descriptor, child) < 0 || unlinkat(descriptor, child, AT_REMOVEDIR) < 0)
            result = -1;
    }
    closedir(directory);
    return result;
}

static int write_file(const char *path, const char *content) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -1;
    size_t length = strlen(content);
    int complete = write(file, content, length) == (ssize_t)length;
    return close(file) == 0 && complete ? 0 : -1;
}

int prepare(const struct preparation *preparation) {
    const char *path = preparation->path;
    if (preparation->content) {
        char *content = layout_fill(preparation->content);
        int written = write_file(path, content);
        free(content);
        if (written < 0)
            return -1;
    } else if (mkdir(path, 0700) < 0 && (errno != EEXIST || empty_directory(AT_FDCWD, path) < 0)) {
        return -1;
    }
    if (geteuid() != 0)
        return 0;
    long owner = preparation->user < 0 ? 0 : preparation->user;
    return lchown(path, (uid_t)owner, (gid_t)owner);
}
