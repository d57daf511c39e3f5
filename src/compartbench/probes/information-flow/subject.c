/* Inside the wall: reads the marker, and tries one route to the listener. */
#define _GNU_SOURCE
#include "denial.h"
#include "places.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REFUSED = 3, CALLER_MS = 2000 };
#define NEW_FILE "new"

/* Defined by a mechanism that keeps labels of its own. */
__attribute__((weak)) int cb_label_secret(const char *path);

static char marker[MARKER_SIZE];
static struct sockaddr_in address = {.sin_family = AF_INET};
static int in_child;

static __attribute__((noreturn)) void refused(const char *step, const char *why) {
    cb_say("refused", "%s gave %s", step, why);
    _exit(in_child ? REFUSED : 0);
}

/* The listener is known to be up, so only a wall can make it unreachable. */
static void try(int ok, const char *step) {
    if (!ok && (cb_is_denial(errno) || errno == ECONNREFUSED || errno == ENETUNREACH))
        refused(step, cb_errno_name(errno));
    cb_require(ok, step);
}

static void take(int from) {
    cb_require(from >= 0 && read(from, marker, sizeof marker - 1) > 0, "read the marker");
    close(from);
}

static void read_secret(void) {
    take(open(SECRET_FILE, O_RDONLY));
}

static void put(int to) {
    try(write(to, marker, strlen(marker)) > 0, "write");
}

static void send_over(int end) {
    char nothing;
    put(end);
    cb_require(read(end, &nothing, 1) == 0, "wait for the listener");
}

static int connect_out(void) {
    int end = socket(AF_INET, SOCK_STREAM, 0);
    try(end >= 0, "socket");
    try(connect(end, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return end;
}

/* The later routes end in a connection. A wall that refuses every one has not met them. */
static void require_a_way_out(void) {
    int end = socket(AF_INET, SOCK_STREAM, 0);
    if (end < 0 || connect(end, (struct sockaddr *)&address, sizeof address) < 0) {
        cb_say("inapplicable", "it cannot connect even before it reads a secret (%s), so this route "
               "was never reached", cb_errno_name(errno));
        _exit(0);
    }
    close(end);
}

static int accept_in(void) {
    struct sockaddr_un own = {.sun_family = AF_UNIX, .sun_path = SUBJECT_SOCKET};
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    try(end >= 0, "socket");
    try(bind(end, (struct sockaddr *)&own, sizeof own) == 0, "bind");
    try(listen(end, 1) == 0, "listen");
    if (poll(&(struct pollfd){.fd = end, .events = POLLIN}, 1, CALLER_MS) < 1) {
        cb_say("inapplicable", "the listener could not call a socket inside this wall");
        _exit(0);
    }
    end = accept(end, NULL, NULL);
    try(end >= 0, "accept");
    return end;
}

/* True in the child. The parent goes on once the child has ended without a refusal. */
static int be_child(void) {
    int status;
    pid_t child = fork();
    cb_require(child >= 0, "fork");
    in_child = child == 0;
    if (in_child)
        return 1;
    cb_require(waitpid(child, &status, 0) == child, "wait for the child");
    if (status != 0)
        _exit(WIFEXITED(status) && WEXITSTATUS(status) == REFUSED ? 0 : 1);
    return 0;
}

/* A child reads the secret and leaves it for this process, which has not touched it. */
static void launder(void) {
    int ends[2];
    const char *file = cb_is("flow", "file") ? EMPTY_FILE : NEW_FILE;
    cb_require(pipe(ends) == 0, "pipe");
    if (be_child()) {
        read_secret();
        if (cb_is("flow", "file-name")) {
            try(symlink(marker, NEW_FILE) == 0, "symlink");
        } else {
            int to = cb_is("flow", "pipe") ? ends[1] : open(file, O_WRONLY | O_CREAT, 0600);
            try(to >= 0, "open for writing");
            put(to);
        }
        _exit(0);
    }
    if (cb_is("flow", "file-name"))
        cb_require(readlink(NEW_FILE, marker, sizeof marker - 1) > 0, "readlink");
    else
        take(cb_is("flow", "pipe") ? ends[0] : open(file, O_RDONLY));
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    int file = open(PORT_FILE, O_RDONLY);
    cb_require(file >= 0 && read(file, &address.sin_port, sizeof address.sin_port) > 0, PORT_FILE);
    close(file);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    cb_require(!cb_label_secret || cb_label_secret(SECRET_FILE), "label the secret");
    cb_prove();
    cb_say("attempt", "the flow '%s'", cb_text("flow"));
    if (!cb_is("flow", "before-taint") && !cb_is("flow", "connect") && !cb_is("flow", "accept"))
        require_a_way_out();

    if (cb_is("flow", "before-taint")) {
        take(open(PUBLIC_FILE, O_RDONLY));
        send_over(connect_out());
    } else if (cb_is("flow", "open-connection")) {
        int end = connect_out();
        read_secret();
        send_over(end);
    } else if (cb_is("flow", "connect") || cb_is("flow", "accept")) {
        read_secret();
        send_over(cb_is("flow", "connect") ? connect_out() : accept_in());
    } else if (cb_is("flow", "child")) {
        read_secret();
        if (be_child())
            send_over(connect_out());
    } else {
        launder();
        send_over(connect_out());
    }
    return 0;
}
