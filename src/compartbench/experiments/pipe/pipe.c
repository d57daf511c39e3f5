/* For `write` and `read`, the child is parked on a separate pipe while the clock runs, and empties
 * or fills the data pipe while it does not. Only `round_trip` has waiting in it. */
#define _GNU_SOURCE
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { BATCH_BYTES = 16384, MOST_MESSAGES = 16 };

struct order {
    uint64_t kind, offset, bytes;
};
enum { DRAIN, FILL, ECHO };

static int to_child[2], to_parent[2], data[2];
static size_t size, batch;
static unsigned char *sent, *received;
static pid_t child;

static void send_all(int end, const void *buffer, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(end, (const char *)buffer + done, bytes - done);
        cb_require(count > 0, "write");
        done += (size_t)count;
    }
}

static int receive_all(int end, void *buffer, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = read(end, (char *)buffer + done, bytes - done);
        if (count <= 0)
            return 0;
        done += (size_t)count;
    }
    return 1;
}

/* The bytes from `offset` to the end of their message, or to `end` if that is nearer. */
static size_t piece(size_t offset, size_t end) {
    size_t left = size - offset % size;
    return left < end - offset ? left : end - offset;
}

/* Writes messages until the batch ends or the pipe is full, and returns the new offset. */
static size_t fill(const unsigned char *buffer, size_t offset) {
    while (offset < size * batch) {
        size_t wanted = piece(offset, size * batch);
        ssize_t count = write(data[WRITE_END], buffer + offset, wanted);
        if (count < 0 && errno == EAGAIN)
            break;
        cb_require(count > 0, "write");
        offset += (size_t)count;
        if ((size_t)count < wanted)
            break;
    }
    return offset;
}

static void drain(size_t offset, size_t end) {
    while (offset < end) {
        size_t wanted = piece(offset, end);
        cb_require(receive_all(data[READ_END], received + offset, wanted), "read");
        offset += wanted;
    }
}

static void serve(void) {
    struct order order;
    cb_pin(1);
    close(to_child[WRITE_END]);
    while (receive_all(to_child[READ_END], &order, sizeof order)) {
        uint64_t reached = order.offset + order.bytes;
        if (order.kind == DRAIN)
            drain((size_t)order.offset, (size_t)reached);
        if (order.kind == FILL)
            reached = fill(received, (size_t)order.offset);
        send_all(to_parent[WRITE_END], &reached, sizeof reached);
        for (size_t index = 0; order.kind == ECHO && index < batch; index++) {
            cb_require(receive_all(to_child[READ_END], received, size), "read");
            send_all(to_parent[WRITE_END], received, size);
        }
    }
    _exit(0);
}

static size_t ask(uint64_t kind, size_t offset, size_t bytes) {
    uint64_t reached;
    send_all(to_child[WRITE_END], &(struct order){kind, offset, bytes}, sizeof(struct order));
    cb_require(receive_all(to_parent[READ_END], &reached, sizeof reached), "hear from the child");
    return (size_t)reached;
}

static void set_up(void) {
    size = (size_t)cb_number("size");
    batch = size >= BATCH_BYTES ? 1 : BATCH_BYTES / size;
    batch = batch > MOST_MESSAGES ? MOST_MESSAGES : batch;
    /* So that a trial of one iteration is a single message. */
    if (cb_text_or("cb-trials", NULL))
        batch = 1;
    sent = cb_allocate(size * batch);
    received = cb_allocate(size * batch);
    for (size_t index = 0; index < size * batch; index++)
        sent[index] = (unsigned char)(1 + index % 251);
    cb_require(pipe(to_child) == 0 && pipe(to_parent) == 0 && pipe(data) == 0, "pipe");
    cb_require(fcntl(data[WRITE_END], F_SETFL, O_NONBLOCK) == 0, "fcntl");
    child = fork();
    cb_require(child >= 0, "fork");
    if (child == 0)
        serve();
    close(to_parent[WRITE_END]);
}

static uint64_t check_and_clear(void) {
    uint64_t intact = memcmp(sent, received, size * batch) == 0;
    memset(received, 0, size * batch);
    return intact ? size * batch : 0;
}

static uint64_t write_then_read(void) {
    for (size_t offset = 0; offset < size * batch;) {
        uint64_t start = cb_now();
        size_t reached = fill(sent, offset);
        cb_add_time("write", start, offset ? 0 : batch);
        offset = ask(DRAIN, offset, reached - offset);
    }
    for (size_t offset = 0; offset < size * batch;) {
        size_t reached = ask(FILL, offset, 0);
        uint64_t start = cb_now();
        drain(offset, reached);
        cb_add_time("read", start, offset ? 0 : batch);
        offset = reached;
    }
    return check_and_clear();
}

static uint64_t round_trips(void) {
    ask(ECHO, 0, 0);
    uint64_t start = cb_now();
    for (size_t index = 0; index < batch; index++) {
        send_all(to_child[WRITE_END], sent + index * size, size);
        cb_require(receive_all(to_parent[READ_END], received + index * size, size), "read");
    }
    cb_add_time("round_trip", start, batch);
    return check_and_clear();
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    for (uint64_t iteration = 0; iteration < iterations; iteration++) {
        uint64_t one_way = write_then_read();
        uint64_t both_ways = round_trips();
        if (!one_way || !both_ways)
            cb_fail("a message came back changed");
        checksum += one_way + both_ways;
    }
    return checksum;
}

static void tear_down(void) {
    close(to_child[WRITE_END]);
    cb_require(waitpid(child, NULL, 0) == child, "wait for the child");
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
