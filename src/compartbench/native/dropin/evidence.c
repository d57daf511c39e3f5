/* What the program's side tells the user, and records as proof that the wall was in force. */
#define _GNU_SOURCE
#include "caller.h"

#include <errno.h>

enum { STOPPED = 125 };

void (*wall_on_fault)(const char *why);
static struct tally *tally;
static char program[64];

/* At once, since the program may later give up its rights, its environment or its name. */
__attribute__((constructor(101))) static void open_tally(void) {
    int error = errno;
    if (wall_description.index < MOST_WALLS)
        tally = tally_open(getenv(TALLY_VARIABLE));
    snprintf(program, sizeof program, "%s", program_invocation_short_name);
    tally_note(tally, 0, "loaded", wall_description.name, program);
    errno = error;
}

struct row *next_row(void) {
    static struct row unread;
    return tally ? &tally->rows[wall_description.index][tally->next_row++ % TALLY_ROWS] : &unread;
}

static void say(const char *event, const char *what, const char *why, const char *outcome) {
    char text[400];
    snprintf(text, sizeof text, "%s: %s", what, why);
    tally_note(tally, 1, event, wall_description.name, text);
    dprintf(STDERR_FILENO, "compartbench: %s: %s. %s\n", wall_description.name, text, outcome);
}

void stop_program(const char *what, const char *why) {
    say("stopped", what, why, "The program is stopped.");
    _exit(STOPPED);
}

void wall_undescribed(const char *name) {
    stop_program(name, "this function is not in the library's description");
}

void report_fault(const char *function, const char *why) {
    if (wall_on_fault)
        wall_on_fault(why);
    else
        say("fault", function, why, "The call returns its error value.");
}

/* -1 if the file cannot be read. */
static int has_line_ending(const char *path, const char *ending) {
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    size_t size = strlen(ending);
    int found = 0;
    if (!file)
        return -1;
    for (ssize_t length; !found && (length = getline(&line, &room, file)) > 0;)
        found = (size_t)length > size && memcmp(line + length - 1 - size, ending, size) == 0;
    free(line);
    (void)fclose(file);
    return found;
}

/* Asks the kernel. Where a sandbox hides /proc, the word of the library's process stands, which it
 * gave before any of the library's code had run. */
int is_filtered(pid_t process) {
    char status[64];
    snprintf(status, sizeof status, "/proc/%d/status", (int)process);
    return has_line_ending(status, "Seccomp:\t2") != 0;
}

void report_start(const struct link *link) {
    next_row()->starts++;
    if (!is_filtered(link->process))
        stop_program("the wall", "the library's process has no filter");
    int mapped = has_line_ending("/proc/self/maps", wall_description.real) > 0;
    tally_note(tally, mapped, mapped ? "mapped" : "walled", wall_description.name, program);
}
