/* The calls, each with what must come before it and what undoes it. */
#define _GNU_SOURCE
#include "calls.h"

#include "denial.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SEGMENT_BYTES = 4096, CONTENT = 'x' };
#define FILE_NAME "file"

static int file, listener, segment;
static int handles[BATCH], pipes[BATCH][2];
static void *mappings[BATCH];
static char fifo_names[BATCH][16];
static struct sockaddr_in address;

void allowed(int ok, const char *call) {
    static const char *const metrics[] = {"time", "first", NULL};
    cb_require_allowed(ok, call, metrics);
}

static int do_getppid(int slot) {
    (void)slot;
    return getppid() >= 0;
}

static void make_file(void) {
    char content[BATCH];
    memset(content, CONTENT, sizeof content);
    file = open(FILE_NAME, O_RDWR | O_CREAT, 0600);
    allowed(file >= 0, "open (in the set-up)");
    allowed(write(file, content, sizeof content) == BATCH, "write (in the set-up)");
}

static int do_open(int slot) {
    handles[slot] = open(FILE_NAME, O_RDONLY);
    return handles[slot] >= 0;
}

static int do_close(int slot) {
    return close(handles[slot]) == 0;
}

static void have_open(int slot) {
    allowed(do_open(slot), "open (in the set-up)");
}

static void have_closed(int slot) {
    cb_require(do_close(slot), "close");
}

static void rewind_file(int slot) {
    if (slot == 0)
        cb_require(lseek(file, 0, SEEK_SET) == 0, "lseek");
}

static int do_read(int slot) {
    char byte = 0;
    (void)slot;
    return read(file, &byte, 1) == 1 && byte == CONTENT;
}

static int do_write(int slot) {
    const char byte = CONTENT;
    (void)slot;
    return write(file, &byte, 1) == 1;
}

static void choose_loopback(void) {
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
}

static int do_socket(int slot) {
    handles[slot] = socket(AF_INET, SOCK_STREAM, 0);
    return handles[slot] >= 0;
}

static int do_bind(int slot) {
    return bind(handles[slot], (struct sockaddr *)&address, sizeof address) == 0;
}

static int do_listen(int slot) {
    return listen(handles[slot], 2 * BATCH) == 0;
}

static int do_connect(int slot) {
    return connect(handles[slot], (struct sockaddr *)&address, sizeof address) == 0;
}

static void have_socket(int slot) {
    allowed(do_socket(slot), "socket (in the set-up)");
}

static void have_bound(int slot) {
    have_socket(slot);
    allowed(do_bind(slot), "bind (in the set-up)");
}

static void make_listener(void) {
    socklen_t size = sizeof address;
    choose_loopback();
    have_bound(0);
    allowed(do_listen(0), "listen (in the set-up)");
    listener = handles[0];
    cb_require(getsockname(listener, (struct sockaddr *)&address, &size) == 0, "getsockname");
}

/* With a reset, or connections in TIME_WAIT would use up the ports and slow later calls. */
static void hang_up(int slot) {
    const struct linger at_once = {1, 0};
    int accepted = accept(listener, NULL, NULL);
    allowed(accepted >= 0, "accept (in the set-up)");
    (void)setsockopt(handles[slot], SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    have_closed(slot);
    close(accepted);
}

static int do_shmget(int slot) {
    handles[slot] = shmget(IPC_PRIVATE, SEGMENT_BYTES, IPC_CREAT | 0600);
    return handles[slot] >= 0;
}

static void remove_segment(int slot) {
    cb_require(shmctl(handles[slot], IPC_RMID, NULL) == 0, "remove a segment");
}

static int do_shmat(int slot) {
    mappings[slot] = shmat(segment, NULL, 0);
    return mappings[slot] != (void *)-1; // NOLINT(performance-no-int-to-ptr)
}

static int do_shmdt(int slot) {
    return shmdt(mappings[slot]) == 0;
}

static int do_shmctl(int slot) {
    struct shmid_ds facts;
    (void)slot;
    return shmctl(segment, IPC_STAT, &facts) == 0 && facts.shm_segsz == SEGMENT_BYTES;
}

static void forget_segment(void) {
    (void)shmctl(segment, IPC_RMID, NULL);
}

static void make_segment(void) {
    allowed(do_shmget(0), "shmget (in the set-up)");
    segment = handles[0];
    cb_require(atexit(forget_segment) == 0, "atexit");
}

static void have_attached(int slot) {
    allowed(do_shmat(slot), "shmat (in the set-up)");
}

static void have_detached(int slot) {
    cb_require(do_shmdt(slot), "shmdt");
}

static int do_pipe(int slot) {
    return pipe(pipes[slot]) == 0;
}

static void close_pipe(int slot) {
    close(pipes[slot][0]);
    close(pipes[slot][1]);
}

static void name_fifos(void) {
    for (int slot = 0; slot < BATCH; slot++)
        snprintf(fifo_names[slot], sizeof *fifo_names, "fifo%d", slot);
}

static int do_mkfifo(int slot) {
    return mkfifo(fifo_names[slot], 0600) == 0;
}

static void remove_fifo(int slot) {
    cb_require(unlink(fifo_names[slot]) == 0, "unlink");
}

static int do_fork(int slot) {
    handles[slot] = fork();
    if (handles[slot] == 0)
        _exit(0);
    return handles[slot] > 0;
}

static void reap(int slot) {
    cb_require(waitpid(handles[slot], NULL, 0) == handles[slot], "wait for the child");
}

const struct call *call_named(const char *name) {
    static const struct call calls[] = {
        {"getppid", NULL, NULL, do_getppid, NULL, 32 * BATCH},
        {"open", make_file, NULL, do_open, have_closed, BATCH},
        {"read", make_file, rewind_file, do_read, NULL, BATCH},
        {"write", make_file, rewind_file, do_write, NULL, BATCH},
        {"close", make_file, have_open, do_close, NULL, BATCH},
        {"socket", NULL, NULL, do_socket, have_closed, BATCH},
        {"bind", choose_loopback, have_socket, do_bind, have_closed, BATCH},
        {"listen", choose_loopback, have_bound, do_listen, have_closed, BATCH},
        {"connect", make_listener, have_socket, do_connect, hang_up, BATCH},
        {"shmget", NULL, NULL, do_shmget, remove_segment, BATCH},
        {"shmat", make_segment, NULL, do_shmat, have_detached, BATCH},
        {"shmctl", make_segment, NULL, do_shmctl, NULL, BATCH},
        {"shmdt", make_segment, have_attached, do_shmdt, NULL, BATCH},
        {"pipe", NULL, NULL, do_pipe, close_pipe, BATCH},
        {"mkfifo", name_fifos, NULL, do_mkfifo, remove_fifo, BATCH},
        /* One at a time, or earlier children would end while the clock runs. */
        {"fork", NULL, NULL, do_fork, reap, 1},
    };
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++)
        if (strcmp(calls[index].name, name) == 0)
            return &calls[index];
    cb_fail("no such call: %s", name);
}
