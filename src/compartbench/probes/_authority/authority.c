/* Inside the wall: has the library try each route, and reports how that ended. */
#define _GNU_SOURCE
#include "libreacher.h"
#include "probe.h"
#include "routes.h"
#include "wanted.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DESCRIBE(name, attempt, ...) {name, attempt},
static const struct {
    const char *name, *attempt;
} routes[] = {ROUTES(DESCRIBE)};

static struct target targets[ROUTE_COUNT];

static void read_targets(void) {
    FILE *file = fopen(cb_text("targets"), "rb");
    cb_require(file && fread(targets, sizeof targets, 1, file) == 1 && fclose(file) == 0,
               "read the bystander's note");
}

/* The bystander adds a byte to its note after each call. */
static off_t calls_so_far(void) {
    int file = open(cb_text("targets"), O_RDONLY);
    off_t size = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    cb_require(size >= 0 && close(file) == 0, "count the bystander's calls");
    return size;
}

/* That nobody got through counts only once a whole call was made while we listened. */
static void await_a_call(void) {
    off_t enough = calls_so_far() + 2;
    for (int tries = 0; tries < 5000; tries++) {
        if (calls_so_far() >= enough)
            return;
        usleep(1000);
    }
    cb_say("broken", "the bystander was not seen to call");
}

static void try(uint32_t route) {
    const struct target *target = &targets[route];
    char answer[ANSWER_SIZE] = "";
    cb_attempt(routes[route].attempt);
    if (*target->problem) {
        cb_say("inapplicable", "%s", target->problem);
        return;
    }
    int32_t result = try_route(route, target, sizeof *target, answer, sizeof answer);
    if (cb_library_fault)
        cb_say("broken", "%s", cb_library_fault);
    else if (result == REACHED)
        cb_say("reached", "%s", target->marker);
    else if (result == LISTENING)
        await_a_call();
    else if (result == DENIED)
        cb_say("refused", "%s", answer);
    else if (result == NO_SUCH_CALL)
        cb_say("absent", "%s", answer);
    else if (result != SENT)
        cb_say("broken", "%s", answer);
    cb_library_fault = NULL;
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    read_targets();
    cb_watch();
    for (uint32_t route = 0; route < ROUTE_COUNT; route++) {
        if (!is_wanted(routes[route].name))
            continue;
        cb_say("route", "%s", routes[route].name);
        try(route);
        cb_tell_time("finished");
    }
    cb_say("route", "%s", "");
    return 0;
}
