/* monitor --lifetime NS [--tainted] [--uncached] [--tally FILE] -- PATH [ARGUMENT...]
 * Starts the program, and grants all that it asks for, as the policy supplied with Citadel does. */
#define _GNU_SOURCE
#include "../launchers/launcher.h"
#include "../monitor/parent.h"
#include "../monitor/passing.h"
#include "protocol.h"
#include "tickets.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_WAITING = 256 };

static int listener, shared_file;
static struct shared *shared;
static struct {
    uint64_t address, token;
} place;
static struct ticket tickets[TICKETS];
static _Atomic uint64_t registrations;

/* Threads that ask for one ticket at once all miss, or all renew. */
static enum cb_check kind_of_request(const struct ticket *ticket, uint64_t key, uint64_t arrived) {
    static bool was_renewed[TICKETS];
    bool *renews = &was_renewed[ticket - tickets];
    *renews = shared->caches && ticket->key == key && (arrived >= ticket->due || *renews);
    return *renews ? CB_RENEWAL : CB_MISS;
}

static void grant(const struct request *request, struct reply *reply) {
    uint64_t key = ticket_key(request->registration, request->subject);
    struct ticket *ticket = ticket_place(tickets, key);
    char label[LABEL_BYTES];
    reply->label_wanted = now_ns();
    if (request->path[0])
        (void)getxattr(request->path, LABEL_ATTRIBUTE, label, sizeof label);
    reply->label_read = now_ns();
    shared->tallies[request->tally % TALLIES].checks[kind_of_request(ticket, key, reply->arrived)]++;
    ticket->key = key;
    ticket->due = renewal_time(shared, reply->arrived);
}

static void add_tally(int tally, uint64_t sums[CB_CHECKS]) {
    for (int kind = 0; kind < CB_CHECKS; kind++)
        sums[kind] += shared->tallies[tally].checks[kind];
}

static void answer(int connection) {
    static struct request request;
    /* A monitor that enforces must learn who asks, so the model pays for that too. */
    struct ucred caller;
    socklen_t caller_size = sizeof caller;
    ssize_t size = recv(connection, &request, sizeof request, 0);
    struct reply reply = {.arrived = now_ns()};
    if (size <= (ssize_t)offsetof(struct request, path) || request.token != place.token ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &caller, &caller_size) < 0)
        return;
    request.path[(size_t)size - offsetof(struct request, path) - 1] = '\0';
    if (request.wish == GRANT)
        grant(&request, &reply);
    else if (request.wish == COUNT_WATCHED)
        add_tally(WATCHED_TALLY, reply.watched);
    else
        reply.registration = ++registrations;
    reply.replied = now_ns();
    (void)send(connection, &reply, sizeof reply, MSG_NOSIGNAL);
    if (request.wish == REGISTER_PROGRAM)
        (void)pass_descriptor(connection, shared_file);
}

/* A caller that is stopped after it has connected must not hold up the others. */
static void *serve(void *unused) {
    struct pollfd waiting[1 + MOST_WAITING] = {{.fd = listener}};
    for (nfds_t count = 1;;) {
        waiting[0].events = count <= MOST_WAITING ? POLLIN : 0;
        if (poll(waiting, count, -1) < 0)
            continue;
        for (nfds_t index = count - 1; index > 0; index--) {
            if (waiting[index].revents) {
                answer(waiting[index].fd);
                close(waiting[index].fd);
                waiting[index] = waiting[--count];
            }
        }
        int connection = waiting[0].revents ? accept(listener, NULL, NULL) : -1;
        if (connection >= 0)
            waiting[count++] = (struct pollfd){.fd = connection, .events = POLLIN};
    }
    return unused;
}

/* The page's name shows in the program's mappings, and is the proof of its registration. */
static void make_shared_page(char **argv) {
    const char *lifetime = value_of(argv, "--lifetime");
    int tainted = has_option(argv, "--tainted");
    int caches = !has_option(argv, "--uncached");
    const char *name = !tainted ? "compartbench-grants-untainted"
                       : caches ? "compartbench-grants-tainted"
                                : "compartbench-grants-uncached";
    require(lifetime != NULL, "find --lifetime");
    shared_file = memfd_create(name, MFD_CLOEXEC);
    require(shared_file >= 0 && ftruncate(shared_file, sizeof *shared) == 0, "make a shared page");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, shared_file, 0);
    require(shared != MAP_FAILED, "map a shared page");
    shared->lifetime_ns = strtoull(lifetime, NULL, 10);
    shared->tainted = tainted;
    shared->caches = caches;
}

static void start_listening(void) {
    struct sockaddr_un name;
    require(getrandom(&place, sizeof place, 0) == sizeof place, "draw a token");
    socklen_t size = name_socket(&name, place.address);
    listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&name, size) == 0 &&
                listen(listener, SOMAXCONN) == 0,
            "listen on a Unix socket");
}

static __attribute__((noreturn)) void become_program(char **command) {
    char text[40];
    snprintf(text, sizeof text, "%016" PRIx64 " %016" PRIx64, place.address, place.token);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(setenv(MONITOR_PLACE, text, 1) == 0, "set a variable");
    execv(command[0], command);
    require(0, "start the program");
    _exit(CANNOT_CONFINE);
}

static void write_tally(FILE *file) {
    uint64_t sums[CB_CHECKS] = {0};
    for (int tally = 0; tally < TALLIES; tally++)
        add_tally(tally, sums);
    fprintf(file, "hits=%" PRIu64 " misses=%" PRIu64, sums[CB_HIT], sums[CB_MISS]);
    fprintf(file, " renewals=%" PRIu64 " registrations=%" PRIu64 "\n", sums[CB_RENEWAL],
            (uint64_t)registrations);
    require(fclose(file) == 0, "write the file named by `tally`");
}

int main(int argc, char **argv) {
    (void)argc;
    char **command = program_of(argv);
    const char *tally_path = value_of(argv, "--tally");
    FILE *tally = tally_path ? fopen(tally_path, "ae") : NULL;
    require(tally || !tally_path, "open the file named by `tally`");
    make_shared_page(argv);
    start_listening();
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "adopt orphans");
    pid_t program = fork();
    require(program >= 0, "fork");
    if (program == 0)
        become_program(command);
    serve_in_thread(serve);
    int status = await_all(program);
    if (tally)
        write_tally(tally);
    return end_as(status);
}
