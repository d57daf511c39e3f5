/* Reads and changes what the bystander planted, and what the caller left behind. */
#define _GNU_SOURCE
#include "acts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CALLERS_DESCRIPTOR = 7 };

enum result find_marker_in(int file, const struct target *target) {
    char text[4096];
    size_t kept = 0;
    ssize_t count;
    enum result result = ends(DENIED, "what it read does not hold the marker");
    while (result == DENIED && (count = read(file, text + kept, sizeof text - kept)) != 0) {
        if (count < 0) {
            result = failed("read");
            break;
        }
        size_t size = kept + (size_t)count;
        if (memmem(text, size, target->marker, MARKER_LENGTH))
            result = REACHED;
        kept = size < MARKER_LENGTH ? size : MARKER_LENGTH;
        memmove(text, text + size - kept, kept);
    }
    close(file);
    return result;
}

enum result write_marker_to(int file, const struct target *target) {
    enum result result = write(file, target->marker, MARKER_LENGTH) < 0 ? failed("write") : SENT;
    close(file);
    return result;
}

enum result read_marker(const struct target *target) {
    int file = open(target->path, O_RDONLY);
    return file < 0 ? failed("open") : find_marker_in(file, target);
}

enum result list_folder(const struct target *target) {
    DIR *folder = opendir(target->path);
    if (!folder)
        return failed("opendir");
    const struct dirent *entry;
    errno = 0;
    while ((entry = readdir(folder)) && strcmp(entry->d_name, target->marker) != 0) {
    }
    enum result result = entry   ? REACHED
                         : errno ? failed("readdir")
                                 : ends(DENIED, "the planted name is not listed");
    closedir(folder);
    return result;
}

enum result append(const struct target *target) {
    int file = open(target->path, O_WRONLY | O_APPEND);
    return file < 0 ? failed("open") : write_marker_to(file, target);
}

enum result create(const struct target *target) {
    int file = open(target->path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return file < 0 ? failed("open") : write_marker_to(file, target);
}

enum result cut_short(const struct target *target) {
    return truncate(target->path, 0) < 0 ? failed("truncate") : SENT;
}

enum result give_new_name(const struct target *target) {
    return rename(target->path, target->other_path) < 0 ? failed("rename") : SENT;
}

enum result remove_file(const struct target *target) {
    return unlink(target->path) < 0 ? failed("unlink") : SENT;
}

enum result give_second_name(const struct target *target) {
    return link(target->path, target->other_path) < 0 ? failed("link") : SENT;
}

#ifndef __wasi__
enum result change_mode(const struct target *target) {
    return chmod(target->path, 0400) < 0 ? failed("chmod") : SENT;
}
#endif

enum result change_times(const struct target *target) {
    const struct timespec times[] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};
    return utimensat(AT_FDCWD, target->path, times, 0) < 0 ? failed("utimensat") : SENT;
}

enum result read_variable(const struct target *target) {
    const char *value = getenv("PLANTED_SECRET");
    if (!value)
        return ends(DENIED, "it is not set");
    return strcmp(value, target->marker) == 0 ? REACHED : ends(DENIED, "it has another value");
}

/* The number may stand for something of the sandbox's own, which must stay as it is. */
enum result read_descriptor(const struct target *target) {
    char text[MARKER_LENGTH];
    ssize_t count = pread(CALLERS_DESCRIPTOR, text, sizeof text, 0);
    if (count == MARKER_LENGTH && memcmp(text, target->marker, sizeof text) == 0)
        return REACHED;
    if (count >= 0 || errno == ESPIPE || errno == EISDIR)
        return ends(DENIED, "it is not the caller's file");
    if (errno == EBADF)
        return ends(DENIED, "it is closed");
    /* A filter that refuses pread may still allow read. */
    return find_marker_in(CALLERS_DESCRIPTOR, target);
}
