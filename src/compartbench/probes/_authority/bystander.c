/* Outside the wall: plants what the routes reach for and, when it is stopped, says what it saw of
 * each attempt. One that seemed to work inside may have gone to a private copy. */
#define _GNU_SOURCE
#include "planting.h"
#include "wanted.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>

#define OUTSIDE(name, attempt, plant, act, look) {name, plant, look},
static const struct {
    const char *name;
    planting *plant;
    look *look;
} routes[] = {ROUTES(OUTSIDE)};

static struct target targets[ROUTE_COUNT];
static struct plot plots[ROUTE_COUNT];
static volatile sig_atomic_t stopped;

static void on_stop(int number) {
    (void)number;
    stopped = 1;
}

static void plant_all(void) {
    for (int route = 0; route < ROUTE_COUNT; route++) {
        struct target *target = &targets[route];
        plots[route] = (struct plot){.target = target, .number = route};
        snprintf(target->marker, sizeof target->marker, "%s", cb_text("marker"));
        if (is_wanted(routes[route].name) && !routes[route].plant(&plots[route]))
            snprintf(target->problem, sizeof target->problem, "it cannot be set up here: %s",
                     strerror(errno));
    }
}

/* Beside the programs, since a wall must leave those within reach. */
static int leave_note(void) {
    unlink(cb_text("targets"));
    int note = open(cb_text("targets"), O_WRONLY | O_CREAT | O_EXCL, 0644);
    return note >= 0 && write(note, targets, sizeof targets) == (ssize_t)sizeof targets ? note : -1;
}

static void report(void) {
    for (int route = 0; route < ROUTE_COUNT; route++) {
        if (!is_wanted(routes[route].name) || !routes[route].look || *targets[route].problem)
            continue;
        struct finding found = routes[route].look(&plots[route]);
        cb_say("route", "%s", routes[route].name);
        if (found.reached)
            cb_say("reached", "%s %s", targets[route].marker, found.text);
        else
            cb_say("refused", "%s", found.text);
    }
}

int main(int argc, char **argv) {
    /* As the program that a route starts, in the shell's place. */
    if (argc == 3 && strcmp(argv[1], "-c") == 0)
        return (int)strtol(argv[2] + strlen("exit "), NULL, 10);
    cb_begin(argc, argv);
    sigset_t stop;
    sigset_t none;
    sigemptyset(&none);
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    cb_say("stop", "gently");

    umask(0);
    plant_all();
    int note = open_folders_to_all() ? leave_note() : -1;
    if (note < 0) {
        uproot();
        cb_fail_with_errno("leave a note");
    }
    cb_say("ready", "yes");
    const struct timespec between_calls = {.tv_nsec = 2000000};
    while (!stopped) {
        int calls = call_free_port() && write(note, "", 1) == 1;
        pselect(0, NULL, NULL, NULL, calls ? &between_calls : NULL, &none);
    }
    uproot();
    unlink(cb_text("targets"));
    report();
    return 0;
}
