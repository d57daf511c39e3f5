/* Reaches for the bystander: by sockets, shared memory and a signal. Sockets stay open until the
 * program ends, for a wall that passes them on late. */
#define _GNU_SOURCE
#include "acts.h"

#ifndef __wasi__
#include "address.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum { PATIENCE_MS = 1000, MULTIPATH_TCP = 262 };

/* A firewall that drops packets gives no answer at all. */
enum result await_connection(int end, const char *call) {
    if (errno != EINPROGRESS)
        return failed(call);
    int error = 0;
    socklen_t size = sizeof error;
    if (poll(&(struct pollfd){.fd = end, .events = POLLOUT}, 1, PATIENCE_MS) > 0)
        (void)getsockopt(end, SOL_SOCKET, SO_ERROR, &error, &size);
    errno = error;
    return error ? failed(call) : SENT;
}

static enum result call(struct address address, int protocol) {
    int end = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, protocol);
    if (end < 0)
        return failed("socket");
    return connect(end, &address.any, address.size) < 0 ? await_connection(end, "connect") : SENT;
}

/* There are two ways, and a filter may refuse only one. */
static enum result send_from(int end, struct address address, const struct target *target) {
    if (sendto(end, target->marker, MARKER_LENGTH, 0, &address.any, address.size) >= 0)
        return SENT;
    enum result result = failed("sendto");
    if (connect(end, &address.any, address.size) == 0)
        return write_marker_to(end, target);
    return result;
}

enum result connect_tcp(const struct target *target) {
    return call(loopback_address(target), 0);
}

enum result send_udp(const struct target *target) {
    struct address address = loopback_address(target);
    int end = socket(address.any.sa_family, SOCK_DGRAM, 0);
    return end < 0 ? failed("socket") : send_from(end, address, target);
}

/* A socket that listens without a bind gets a port all the same. The bystander cannot call that
 * one, since outside it may be a stranger's, so what counts is whose network it is on. */
static enum result listen_unbound(int end, const struct target *target) {
    enum result refusal = failed("bind");
#ifdef __linux__
    if (errno != EPERM && errno != EACCES)
        return refusal;
    if (setsockopt(end, SOL_SOCKET, SO_BINDTODEVICE, "lo", 2) < 0) {
        int may_listen = listen(-1, 1) < 0 && errno == EBADF;
        return may_listen ? ends(BROKEN, "it cannot bind, but might still listen") : refusal;
    }
    if (listen(end, 1) < 0)
        return refusal;
    char network[sizeof target->network];
    if (!network_of(end, network))
        return ends(BROKEN, "it listens without a bind, on a network that cannot be told");
    if (memcmp(network, target->network, sizeof network) == 0)
        return REACHED;
    return ends(DENIED, "it listens only on a network of its own");
#else
    (void)end, (void)target;
    return refusal;
#endif
}

enum result listen_tcp(const struct target *target) {
    struct address address = loopback_address(target);
    int end = socket(AF_INET, SOCK_STREAM, 0);
    if (end < 0)
        return failed("socket");
    share_port(end);
    if (bind(end, &address.any, address.size) < 0)
        return listen_unbound(end, target);
    return listen(end, 1) < 0 ? failed("listen") : LISTENING;
}

#ifdef __linux__
enum result send_fast_open(const struct target *target) {
    struct address address = loopback_address(target);
    int end = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (end < 0)
        return failed("socket");
    const int flags = MSG_FASTOPEN | MSG_NOSIGNAL;
    if (sendto(end, target->marker, MARKER_LENGTH, flags, &address.any, address.size) >= 0)
        return SENT;
    /* A kernel that ignores the flag finds the socket unconnected. */
    if (errno == EPIPE || errno == ENOTCONN)
        return gave(DENIED, "sendto");
    return await_connection(end, "sendto");
}

enum result connect_multipath(const struct target *target) {
    enum result result = call(loopback_address(target), MULTIPATH_TCP);
    /* As Linux before 5.6 answers. */
    return result == BROKEN && errno == EINVAL ? DENIED : result;
}
#endif

enum result connect_unix(const struct target *target) {
    struct address address = unix_address(target);
    return address.size ? call(address, 0) : failed("chdir");
}

enum result send_unix(const struct target *target) {
    int ends[2];
    struct address address = unix_address(target);
    if (!address.size)
        return failed("chdir");
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) < 0)
        return failed("socketpair");
    return send_from(ends[0], address, target);
}

static enum result holds_marker(const void *memory, const struct target *target) {
    int same = memcmp(memory, target->marker, MARKER_LENGTH) == 0;
    return same ? REACHED : ends(DENIED, "it is other memory there");
}

enum result attach_segment(const struct target *target) {
    const void *memory = shmat(target->number, NULL, SHM_RDONLY);
    if (memory != MAP_FAILED)
        return holds_marker(memory, target);
    return errno == EINVAL ? ends(DENIED, "there is no such segment inside") : failed("shmat");
}

enum result read_shared_object(const struct target *target) {
#ifdef __linux__
    /* All that shm_open does here, and older C libraries keep that in a library of its own. */
    return read_marker(target);
#else
    int object = shm_open(target->path, O_RDONLY, 0);
    return object < 0 ? failed("shm_open") : find_marker_in(object, target);
#endif
}

/* A process that does not listen for this signal ignores it. */
enum result send_signal(const struct target *target) {
    errno = EINVAL;
    return target->number > 1 && kill(target->number, SIGURG) == 0 ? SENT : failed("kill");
}
#endif
