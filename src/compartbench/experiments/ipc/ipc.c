/* An iteration sends one buffer. The clock stops when the receiver has answered for the last. */
#define _GNU_SOURCE
#include "denial.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };

static int data[2], orders[2], answers[2];
static size_t size;
static unsigned char *sent;
static pid_t child;
static pthread_t thread;

static void allowed(int ok, const char *call) {
    static const char *const metrics[] = {"time", NULL};
    cb_require_allowed(ok, call, metrics);
}

static void connect_over_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    allowed(listener >= 0, "socket");
    allowed(bind(listener, name, length) == 0, "bind");
    allowed(listen(listener, 1) == 0, "listen");
    cb_require(getsockname(listener, name, &length) == 0, "getsockname");
    data[WRITE_END] = socket(AF_INET, SOCK_STREAM, 0);
    allowed(data[WRITE_END] >= 0, "socket");
    allowed(connect(data[WRITE_END], name, length) == 0, "connect");
    data[READ_END] = accept(listener, NULL, NULL);
    allowed(data[READ_END] >= 0, "accept");
    close(listener);
}

static void tell(int end, uint64_t number) {
    cb_require(write(end, &number, sizeof number) == sizeof number, "write");
}

static uint64_t hear(int end) {
    uint64_t number;
    return read(end, &number, sizeof number) == sizeof number ? number : 0;
}

static unsigned char stamp_of(uint64_t index) {
    return (unsigned char)(1 + index % 251);
}

/* Answers each order with the bytes that arrived in buffers with the right stamps. */
static void *receive(void *unused) {
    unsigned char *buffer = cb_allocate(size);
    cb_pin(1);
    for (uint64_t count; (count = hear(orders[READ_END]));) {
        uint64_t intact = 0;
        tell(answers[WRITE_END], count);
        for (uint64_t index = 0; index < count; index++) {
            for (size_t done = 0; done < size;) {
                ssize_t got = read(data[READ_END], buffer + done, size - done);
                cb_require(got > 0, "read");
                done += (size_t)got;
            }
            if (buffer[0] == stamp_of(index) && buffer[size - 1] == buffer[0])
                intact += size;
        }
        tell(answers[WRITE_END], intact);
    }
    free(buffer);
    return unused;
}

static void set_up(void) {
    size = (size_t)cb_number("size");
    sent = cb_allocate(size);
    memset(sent, 'x', size);
    allowed(pipe(orders) == 0 && pipe(answers) == 0, "pipe");
    if (cb_is("channel", "tcp"))
        connect_over_tcp();
    else if (cb_is("channel", "pipe"))
        allowed(pipe(data) == 0, "pipe");
    else
        allowed(socketpair(AF_UNIX, SOCK_STREAM, 0, data) == 0, "socketpair");
    if (cb_is("between", "threads")) {
        errno = pthread_create(&thread, NULL, receive, NULL);
        allowed(errno == 0, "pthread_create");
        return;
    }
    child = fork();
    allowed(child >= 0, "fork");
    if (child == 0) {
        close(orders[WRITE_END]);
        receive(NULL);
        _exit(0);
    }
    close(answers[WRITE_END]);
    close(data[READ_END]);
}

/* Nagle's algorithm would hold back the last few bytes until a delayed acknowledgement. Turning it
 * off sends them, and turning it on again keeps TCP as programs find it. */
static void push_last_bytes(void) {
    for (int off = 1; off >= 0; off--)
        (void)setsockopt(data[WRITE_END], IPPROTO_TCP, TCP_NODELAY, &off, sizeof off);
}

static uint64_t run(uint64_t iterations) {
    int over_tcp = cb_is("channel", "tcp");
    tell(orders[WRITE_END], iterations);
    if (hear(answers[READ_END]) != iterations)
        cb_fail("the receiver has gone");
    uint64_t start = cb_now();
    for (uint64_t index = 0; index < iterations; index++) {
        sent[0] = sent[size - 1] = stamp_of(index);
        for (size_t done = 0; done < size;) {
            ssize_t count = write(data[WRITE_END], sent + done, size - done);
            allowed(count > 0, "write");
            done += (size_t)count;
        }
    }
    if (over_tcp)
        push_last_bytes();
    uint64_t intact = hear(answers[READ_END]);
    cb_add_time("time", start, iterations);
    if (intact != iterations * size)
        cb_fail("a buffer arrived changed");
    return intact;
}

static void tear_down(void) {
    close(orders[WRITE_END]);
    if (child)
        cb_require(waitpid(child, NULL, 0) == child, "wait for the child");
    else
        pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
