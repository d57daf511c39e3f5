/* Controls a server from outside its wall. Each use is one step of a trial:
 *   control port                          names a free port
 *   control expect PORT                   just before the server starts
 *   control await PORT SECONDS [COMMAND]  until the port is open, and then COMMAND succeeds
 *   control load COMMAND                  runs a client, and says what each side used
 *   control look PROGRAM [SIGHT...]       reads /proc/self/... sights in each server process, or
 *                                         gives its id to each sight that is run:SCRIPT
 *   control stop PROGRAM SIGNAL */
#define _GNU_SOURCE
#include "compartbench.h"
#include "server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Below the ports that Linux gives to outgoing connections. */
enum { FIRST_PORT = 20000, PORTS = 12000 };
enum { RETRY_MS = 5, WATCH_MS = 200, STOP_MS = 3000 };

static int try_port(long port, int to_listen) {
    const int yes = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int end = socket(AF_INET, SOCK_STREAM, 0);
    cb_require(end >= 0 && setsockopt(end, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0,
               "make a socket");
    int ok = to_listen ? bind(end, (struct sockaddr *)&address, sizeof address) == 0
                       : connect(end, (struct sockaddr *)&address, sizeof address) == 0;
    int error = errno;
    close(end);
    errno = error;
    return ok;
}

static void name_port(void) {
    uint64_t start = cb_now();
    for (uint64_t offset = 0; offset < PORTS; offset++) {
        long port = FIRST_PORT + (long)((start + offset) % PORTS);
        if (try_port(port, 1)) {
            cb_say("port", "%ld", port);
            return;
        }
    }
    cb_fail("cannot bind any port of 127.0.0.1: %s", strerror(errno));
}

static void expect(long port) {
    if (!try_port(port, 1))
        cb_fail("port %ld of 127.0.0.1 is %s: %s", port,
                errno == EADDRINUSE ? "busy" : "not ours to use", strerror(errno));
    server_note_others();
}

static pid_t start(char **command, int output) {
    pid_t child = fork();
    cb_require(child >= 0, "fork");
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        execvp(command[0], command);
        cb_fail("cannot start %s: %s", command[0], strerror(errno));
    }
    return child;
}

static int succeeds(char **command, int output) {
    int status;
    return waitpid(start(command, output), &status, 0) > 0 && status == 0;
}

static __attribute__((noreturn)) void report_death(struct processes tree) {
    server_remove_segments(tree);
    cb_say("died", "yes");
    cb_fail("the server has ended");
}

static void await(long port, long seconds, char **command) {
    uint64_t deadline = cb_now() + (uint64_t)seconds * 1000000000U;
    for (int open = 0;; poll(NULL, 0, open ? 10 * RETRY_MS : RETRY_MS)) {
        struct processes roots = server_roots();
        if (!roots.count)
            report_death(roots);
        free(roots.ids);
        open = open || try_port(port, 0);
        if (open && (!*command || succeeds(command, STDERR_FILENO)))
            return;
        if (cb_now() > deadline)
            cb_fail("after %ld s, %s 127.0.0.1:%ld", seconds,
                    open ? "the `ready` command still fails on" : "nothing listens on", port);
    }
}

struct usage {
    uint64_t wall, server, client;
};

/* Lets an instrument take a reading as the measured window opens or closes. */
static void run_hook(const char *variable) {
    char *command[] = {"/bin/sh", "-c", getenv(variable), NULL};
    fflush(stdout);
    if (command[2] && !succeeds(command, STDOUT_FILENO))
        cb_fail("the command in %s failed", variable);
}

static struct usage usage_now(struct processes roots, pid_t client) {
    return (struct usage){cb_now(), cpu_ns_of(roots), cpu_ns_of((struct processes){&client, 1})};
}

static uint64_t ended_children_ns(void) {
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000000U +
           (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000U;
}

/* A client that prints `@cb begin` and `@cb end` keeps its own set-up out of the figures. */
static int load(char **command) {
    static char text[1 << 16];
    struct processes roots = server_roots();
    struct processes tree = with_descendants(roots);
    int output[2];
    int status;
    cb_require(pipe2(output, O_CLOEXEC) == 0, "make a pipe");
    run_hook("COMPARTBENCH_AT_BEGIN");
    uint64_t hook_ns = ended_children_ns();
    struct usage first = {cb_now(), cpu_ns_of(roots), 0};
    struct usage last = {0};
    pid_t client = start(command, output[1]);
    close(output[1]);
    for (ssize_t length = 1; length > 0 && all_alive(roots);) {
        if (poll(&(struct pollfd){.fd = output[0], .events = POLLIN}, 1, WATCH_MS) < 1)
            continue;
        length = read(output[0], text, sizeof text - 1);
        text[length > 0 ? length : 0] = '\0';
        if (strstr(text, "@cb begin\n")) {
            first = usage_now(roots, client);
            run_hook("COMPARTBENCH_AT_BEGIN");
        }
        if (strstr(text, "@cb end\n")) {
            last = usage_now(roots, client);
            run_hook("COMPARTBENCH_AT_END");
        }
        fputs(text, stdout);
    }
    putchar('\n');
    if (!all_alive(roots))
        report_death(tree);
    cb_require(waitpid(client, &status, 0) == client, "wait for the client");
    if (!last.wall) {
        last = (struct usage){cb_now(), cpu_ns_of(roots), ended_children_ns() - hook_ns};
        run_hook("COMPARTBENCH_AT_END");
    }
    /* A client may notice a death before the supervisor does. */
    if (status != 0)
        poll(NULL, 0, WATCH_MS);
    if (!all_alive(roots))
        report_death(tree);
    cb_say("used", "%" PRIu64 " %" PRIu64 " %" PRIu64, last.wall - first.wall,
           last.server > first.server ? last.server - first.server : 0, last.client - first.client);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static ssize_t run_sight(pid_t process, char *script, char *seen, size_t size) {
    char id[32];
    snprintf(id, sizeof id, "%d", (int)process);
    char *command[] = {"/bin/sh", "-c", script, "sh", id, NULL};
    int output = open("seen", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    cb_require(output >= 0, "keep what a script sees");
    fflush(stdout);
    succeeds(command, output);
    ssize_t length = pread(output, seen, size - 1, 0);
    close(output);
    return length;
}

static ssize_t read_sight(pid_t process, const char *sight, char *seen, size_t size) {
    const size_t skipped = strlen("file:/proc/self/");
    snprintf(seen, size, "/proc/%d/%s", (int)process, sight + skipped);
    char *path = strdup(seen);
    int file = sight[0] == 'f' && path ? open(path, O_RDONLY) : -1;
    ssize_t length = sight[0] == 'l' && path ? readlink(path, seen, size - 1)
                     : file >= 0             ? read(file, seen, size - 1)
                                             : -1;
    if (file >= 0)
        close(file);
    free(path);
    return length;
}

static int see(pid_t process, char *sight, char *seen, size_t size) {
    ssize_t length = sight[0] == 'r' ? run_sight(process, sight + strlen("run:"), seen, size)
                                     : read_sight(process, sight, seen, size);
    for (ssize_t index = 0; index < length; index++)
        seen[index] = (char)((unsigned char)seen[index] < ' ' ? ' ' : seen[index]);
    seen[length > 0 ? length : 0] = '\0';
    return length > 0; /* a process that is ending shows nothing */
}

static void look(const char *program, char **sights) {
    static char seen[4096];
    struct processes tree = server_itself(program);
    for (size_t index = 0; index < tree.count; index++) {
        pid_t process = tree.ids[index];
        for (int sight = 0; sights[sight]; sight++)
            if (see(process, sights[sight], seen, sizeof seen))
                cb_say("worker", "%d %d %s", (int)process, sight, seen);
    }
    free(tree.ids);
}

/* The signal goes to the server's own first process, and only where we can see it: a launcher would
 * die of it. What is left, the supervisor kills. */
static void stop(const char *program, int number) {
    struct processes roots = server_roots();
    struct processes tree = with_descendants(roots);
    if (!roots.count)
        report_death(tree);
    size_t first = 0;
    while (first < tree.count && !runs_program(tree.ids[first], program))
        first++;
    int asked = number && first < tree.count && kill(tree.ids[first], number) == 0;
    for (int waited = 0; asked && all_alive(roots) && waited < STOP_MS; waited += RETRY_MS)
        poll(NULL, 0, RETRY_MS);
    free(roots.ids);
    free(tree.ids);
}

static long number_in(const char *word) {
    return strtol(word, NULL, 10);
}

int main(int argc, char **argv) {
    const char *job = argc > 1 ? argv[1] : "";
    if (strcmp(job, "port") == 0)
        name_port();
    else if (strcmp(job, "expect") == 0 && argc == 3)
        expect(number_in(argv[2]));
    else if (strcmp(job, "await") == 0 && argc >= 4)
        await(number_in(argv[2]), number_in(argv[3]), argv + 4);
    else if (strcmp(job, "load") == 0 && argc >= 3)
        return load(argv + 2);
    else if (strcmp(job, "look") == 0 && argc >= 3)
        look(argv[2], argv + 3);
    else if (strcmp(job, "stop") == 0 && argc == 4)
        stop(argv[2], (int)number_in(argv[3]));
    else
        cb_fail("usage: control port|expect|await|load|look|stop ...");
    return 0;
}
