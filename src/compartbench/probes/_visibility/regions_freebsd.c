/* FreeBSD's side of regions.h. Only procstat shows CheriBSD's capability permissions. */
#define _GNU_SOURCE
#include "regions.h"

#ifndef __linux__
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_SPARSE_REGION (UINT64_C(256) << 20)
#define SMALLEST_BITMAP (UINT64_C(2) << 30)

enum column { START, END, PRT, RES, TP, PATH, COLUMNS };
enum { MOST_WORDS = 24 };

/* The commands are constants, and the process id is a number. */
static FILE *ask(const char *command, pid_t process) {
    char line[96];
    snprintf(line, sizeof line, "%s %d 2>/dev/null", command, (int)process);
    FILE *answer = popen(line, "r"); // NOLINT(cert-env33-c)
    cb_require(answer != NULL, command);
    return answer;
}

/* Word number `last` takes the rest of the line, since a path may hold spaces. */
static size_t split(char *line, char *words[MOST_WORDS], size_t last) {
    size_t count = 0;
    line[strcspn(line, "\n")] = '\0';
    while (count < MOST_WORDS && *(line += strspn(line, " "))) {
        words[count] = line;
        if (count++ == last)
            break;
        line += strcspn(line, " ");
        if (*line)
            *line++ = '\0';
    }
    return count;
}

/* Releases differ in their columns. */
static void find_columns(char *header, size_t places[COLUMNS]) {
    static const char *const names[COLUMNS] = {"START", "END", "PRT", "RES", "TP", "PATH"};
    char *words[MOST_WORDS];
    size_t count = split(header, words, MOST_WORDS);
    for (size_t column = 0; column < COLUMNS; column++) {
        size_t place = 0;
        while (place < count && strcmp(words[place], names[column]) != 0)
            place++;
        if (place == count || (column == PATH && place != count - 1))
            cb_fail("procstat -v has no column %s where one is expected", names[column]);
        places[column] = place;
    }
}

/* It has one bit for every 16 bytes of the address space, and lies in its upper half: 2 TiB on
 * Morello, and 2 GiB on RISC-V with 39-bit addresses. */
static int is_revocation_bitmap(const struct region *region, const char *permissions) {
    uint64_t size = region->end - region->start;
    return strcmp(permissions, "rw---") == 0 && size >= SMALLEST_BITMAP &&
           size >= region->end / 128 && size < region->end / 64;
}

static struct region read_row(char *row, const size_t places[COLUMNS]) {
    char *words[MOST_WORDS];
    size_t count = split(row, words, places[PATH]);
    if (count < places[PATH])
        cb_fail("procstat -v printed a row with too few columns");
    const char *permissions = words[places[PRT]];
    uint64_t pages = strtoull(words[places[RES]], NULL, 10);
    struct region region = {.start = strtoull(words[places[START]], NULL, 16),
                            .end = strtoull(words[places[END]], NULL, 16),
                            .writable = permissions[1] == 'w',
                            .resident = pages > INT_MAX ? INT_MAX : (int)pages};
    const char *name = count > places[PATH] ? words[places[PATH]] : "anonymous";
    if (is_revocation_bitmap(&region, permissions)) {
        name = "the revocation bitmap";
        region.resident = 0;
    }
    /* To read a device's memory is to operate the device. */
    if (strstr("dv md sg", words[places[TP]]))
        region.resident = 0;
    snprintf(region.permissions, sizeof region.permissions, "%s", permissions);
    snprintf(region.name, sizeof region.name, "%s", *name == '/' ? strrchr(name, '/') + 1 : name);
    return region;
}

static void list_regions(struct view *view, pid_t process) {
    FILE *list = ask("procstat -v", process);
    char *line = NULL;
    size_t capacity = 0;
    size_t places[COLUMNS];
    if (getline(&line, &capacity, list) > 0) {
        find_columns(line, places);
        while (getline(&line, &capacity, list) > 0) {
            struct region *more = realloc(view->regions, (view->count + 1) * sizeof *more);
            if (!more)
                abort();
            view->regions = more;
            view->regions[view->count++] = read_row(line, places);
        }
    }
    free(line);
    pclose(list);
}

static int is_in_procfs(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)process);
    return access(path, F_OK) == 0;
}

int view_open(struct view *view, pid_t process) {
    static int has_paused;
    /* If this crashes the board, word of what was running must have left it first. */
    if (!has_paused++)
        usleep(500000);
    if (!is_in_procfs(getpid()))
        cb_fail("procfs is not mounted. As root: mount -t procfs proc /proc");
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", (int)process);
    *view = (struct view){.memory = open(path, O_RDONLY | O_CLOEXEC), .pages = -1};
    if (view->memory < 0) {
        int error = errno;
        /* procfs refuses by hiding the file of a process that we may not debug. */
        int lives = is_in_procfs(process) || (kill(process, 0) < 0 && errno == EPERM);
        return error == ENOENT && lives ? EPERM : error;
    }
    list_regions(view, process);
    /* With no list, a marker that is not found would look like one that is not there. */
    if (!view->count && is_in_procfs(process))
        cb_fail("procstat -v lists no region of a process whose memory is open to us");
    return 0;
}

/* The system tells only how many pages of a region are resident, so all of them are read. */
int view_resident(const struct view *view, uint64_t address, size_t count, unsigned char *flags) {
    for (const struct region *each = view->regions; each < view->regions + view->count; each++) {
        uint64_t held = (uint64_t)each->resident * (uint64_t)getpagesize();
        if (each->start <= address && address < each->end &&
            each->end - each->start > held + LARGEST_SPARSE_REGION)
            return -1;
    }
    memset(flags, 1, count);
    return 0;
}

void view_close(struct view *view) {
    close(view->memory);
    free(view->regions);
}

static size_t ask_ps(const char *command, pid_t process, char *text, size_t room) {
    FILE *answer = ask(command, process);
    size_t length = fread(text, 1, room - 1, answer);
    pclose(answer);
    length -= length && text[length - 1] == '\n';
    text[length] = '\0';
    return length;
}

size_t process_name(pid_t process, char *name, size_t room) {
    return ask_ps("ps -ww -o comm= -p", process, name, room);
}

size_t process_arguments(pid_t process, char *text, size_t room) {
    return ask_ps("ps -ww -o args= -p", process, text, room);
}
#endif
