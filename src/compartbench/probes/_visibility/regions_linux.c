#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include "regions.h"

#ifdef __linux__
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int open_part(pid_t process, const char *part) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, part);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void add_region(struct view *view, char *line) {
    struct region region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + 1, &line, 16);
    snprintf(region.permissions, sizeof region.permissions, "%.4s", line + 1);
    region.writable = region.permissions[1] == 'w';
    const char *name = strpbrk(line, "/[");
    const char *last = name ? strrchr(name, '/') : NULL;
    name = last && last != name ? last + 1 : name ? name : "anonymous";
    snprintf(region.name, sizeof region.name, "%.*s", (int)strcspn(name, "\n"), name);
    view->regions = realloc(view->regions, (view->count + 1) * sizeof region);
    if (!view->regions)
        abort();
    view->regions[view->count++] = region;
}

int view_open(struct view *view, pid_t process) {
    *view = (struct view){.memory = open_part(process, "mem"), .pages = -1};
    if (view->memory < 0 || (view->pages = open_part(process, "pagemap")) < 0)
        return errno;
    int descriptor = open_part(process, "smaps");
    FILE *list = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!list)
        return errno;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, list) > 0) {
        if (line[strcspn(line, "-:")] == '-')
            add_region(view, line);
        else if (view->count && strncmp(line, "Rss:", 4) == 0)
            view->regions[view->count - 1].resident = strtoull(line + 4, NULL, 10) > 0;
    }
    free(line);
    fclose(list);
    return 0;
}

int view_resident(const struct view *view, uint64_t address, size_t count, unsigned char *flags) {
    uint64_t entries[count];
    off_t place = (off_t)(address / (uint64_t)getpagesize() * sizeof *entries);
    if (pread(view->pages, entries, sizeof entries, place) != (ssize_t)sizeof entries)
        return -1;
    for (size_t index = 0; index < count; index++)
        flags[index] = (unsigned char)(entries[index] >> 63);
    return 0;
}

void view_close(struct view *view) {
    close(view->memory);
    close(view->pages);
    free(view->regions);
}

static size_t read_part(pid_t process, const char *part, char *text, size_t room) {
    int file = open_part(process, part);
    ssize_t length = file < 0 ? 0 : read(file, text, room - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

size_t process_name(pid_t process, char *name, size_t room) {
    read_part(process, "comm", name, room);
    name[strcspn(name, "\n")] = '\0';
    return strlen(name);
}

size_t process_arguments(pid_t process, char *text, size_t room) {
    return read_part(process, "cmdline", text, room);
}
#endif
