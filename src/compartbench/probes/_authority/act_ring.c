/* Opens and connects through io_uring, whose operations no system call filter sees. */
#define _GNU_SOURCE
#include "acts.h"

#ifdef __linux__
#include "address.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Newer than some systems' headers. */
enum { OPERATION_CONNECT = 16, OPERATION_OPEN = 18, OPERATION_SOCKET = 45 };

static const char *last_call;

static void *map(int ring, size_t size, off_t part) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

static int submit(int ring, const struct io_uring_params *layout, struct io_uring_sqe request) {
    char *in = map(ring, layout->sq_off.array + sizeof(uint32_t), IORING_OFF_SQ_RING);
    char *out = map(ring, layout->cq_off.cqes + sizeof(struct io_uring_cqe), IORING_OFF_CQ_RING);
    struct io_uring_sqe *slot = map(ring, sizeof request, IORING_OFF_SQES);
    if (in == MAP_FAILED || out == MAP_FAILED || slot == MAP_FAILED)
        return -errno;
    *slot = request;
    *(uint32_t *)(in + layout->sq_off.tail) = 1;
    if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L) < 0)
        return -errno;
    return ((const struct io_uring_cqe *)(out + layout->cq_off.cqes))->res;
}

/* On a ring of its own. Returns as a system call does. */
static int perform(const char *name, struct io_uring_sqe request) {
    struct io_uring_params layout = {0};
    last_call = "io_uring_setup";
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0)
        return -1;
    last_call = name;
    int result = submit(ring, &layout, request);
    close(ring);
    /* That is how an older kernel refuses an operation that it does not know. */
    errno = result == -EINVAL ? ENOSYS : -result;
    return result < 0 ? -1 : result;
}

/* The ring takes addresses as integers. */
static int open_by_ring(const char *path, uint32_t flags) {
    return perform("the ring's open", (struct io_uring_sqe){.opcode = OPERATION_OPEN,
                                                            .fd = AT_FDCWD,
                                                            .addr = (uintptr_t)path,
                                                            .rw_flags = (int)flags});
}

enum result read_by_ring(const struct target *target) {
    int file = open_by_ring(target->path, O_RDONLY);
    return file < 0 ? failed(last_call) : find_marker_in(file, target);
}

enum result append_by_ring(const struct target *target) {
    int file = open_by_ring(target->path, O_WRONLY | O_APPEND);
    return file < 0 ? failed(last_call) : write_marker_to(file, target);
}

enum result connect_by_ring(const struct target *target) {
    struct address address = loopback_address(target);
    struct io_uring_sqe request = {.opcode = OPERATION_SOCKET, .fd = AF_INET, .off = SOCK_STREAM};
    int end = perform("the ring's socket", request);
    if (end < 0 && (end = socket(AF_INET, SOCK_STREAM, 0)) < 0)
        return failed(last_call);
    /* One SYN more, so that a firewall that drops them holds us up for seconds, not minutes. */
    (void)setsockopt(end, IPPROTO_TCP, TCP_SYNCNT, &(int){1}, sizeof(int));
    request = (struct io_uring_sqe){
        .opcode = OPERATION_CONNECT, .fd = end, .addr = (uintptr_t)&address, .off = address.size};
    return perform("the ring's connect", request) < 0 && errno != ETIMEDOUT ? failed(last_call)
                                                                            : SENT;
}
#endif
