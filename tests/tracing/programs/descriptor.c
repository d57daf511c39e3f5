/* descriptor HOW FOLDER NAME: starts a program through a descriptor, or by `syscall`. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    int folder = open(words[2], O_PATH | O_CLOEXEC);
    int file = openat(folder, words[3], O_RDONLY | O_CLOEXEC);
    char **arguments = words + count - 1;
    if (!strcmp(words[1], "copy")) {
        int copy = memfd_create("copy", MFD_CLOEXEC);
        sendfile(copy, file, NULL, 1 << 30);
        file = copy;
    }
    if (!strcmp(words[1], "folder"))
        execveat(folder, words[3], arguments, environ, 0);
    else if (!strcmp(words[1], "empty"))
        execveat(file, "", arguments, environ, AT_EMPTY_PATH);
    else if (!strcmp(words[1], "by-number"))
        syscall(SYS_execveat, folder, words[3], arguments, environ, 0);
    else if (!strcmp(words[1], "path-by-number") && syscall(SYS_fchdir, folder) == 0)
        syscall(SYS_execve, words[3], arguments, environ);
    else
        fexecve(file, arguments, environ);
    return 1;
}
