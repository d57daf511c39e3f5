/* The client of a user's own HTTP server. It can reach nothing but loopback addresses.
 *   client ADDRESSES PORT REQUEST vacant                 fails if anyone listens there already
 *   client ADDRESSES PORT REQUEST await SECONDS          says when the first good reply came
 *   client ADDRESSES PORT REQUEST fetch                  prints one reply's body and status
 *   client ADDRESSES PORT REQUEST load CONNECTIONS NANOSECONDS
 *   client ADDRESSES PORT REQUEST memory                 of the server and its sandbox
 * ADDRESSES has commas between them. The first that takes a connection is used. */
#define _GNU_SOURCE
#include "../tree.h"
#include "compartbench.h"
#include "http.h"
#include "server.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
/* For the replies that are under way when a load ends. */
#define PATIENCE (10 * SECOND)
enum { MOST_ADDRESSES = 2, FIRST_ERROR = 400, BAD_GATEWAY = 502, POLL_MS = 100 };
/* Latencies are counted in buckets that are a thousandth wide. */
enum { FINE_BITS = 10, BUCKETS = (64 - FINE_BITS + 1) << FINE_BITS };

static struct addrinfo *addresses[MOST_ADDRESSES];
static size_t address_count;
static const char *request;
static uint32_t latencies[BUCKETS];

struct connection {
    int end; /* -1: none */
    size_t sent;
    uint64_t began;
    struct reply reply;
};

static int is_loopback(const struct addrinfo *address) {
    if (address->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address->ai_addr)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address->ai_addr)->sin_addr.s_addr) >> 24 == 127;
}

static void read_addresses(char *list, const char *port) {
    const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    for (const char *host; address_count < MOST_ADDRESSES && (host = strsep(&list, ","));) {
        struct addrinfo **address = &addresses[address_count++];
        if (getaddrinfo(host, port, &numeric, address) != 0 || !is_loopback(*address))
            cb_fail("%s is no loopback address", host);
    }
}

static void vacant(const char *port) {
    const int yes = 1;
    for (size_t index = 0; index < address_count; index++) {
        const struct addrinfo *address = addresses[index];
        int end = socket(address->ai_family, SOCK_STREAM, 0);
        if (end < 0)
            continue;
        setsockopt(end, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
        if (bind(end, address->ai_addr, address->ai_addrlen) < 0 && errno == EADDRINUSE)
            cb_fail("port %s is busy before the server has started", port);
        close(end);
    }
}

static void hang_up(struct connection *connection) {
    /* After the server's own close, a reset frees its port at once for the next run. */
    const struct linger reset = {.l_onoff = 1};
    if (connection->reply.closes)
        setsockopt(connection->end, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(connection->end);
    connection->end = -1;
}

static void ask(struct connection *connection, const struct addrinfo *address, FILE *body) {
    *connection = (struct connection){connection->end, 0, cb_now(), {.body = body}};
    if (connection->end >= 0)
        return;
    connection->end = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    /* A failure shows when the request is sent. */
    (void)!connect(connection->end, address->ai_addr, address->ai_addrlen);
}

static short awaited(const struct connection *connection) {
    return request[connection->sent] ? POLLOUT : POLLIN;
}

/* Returns whether the connection is still open. */
static int advance(struct connection *connection) {
    static char bytes[1 << 16];
    const char *rest = request + connection->sent;
    ssize_t count = *rest ? send(connection->end, rest, strlen(rest), MSG_NOSIGNAL)
                          : recv(connection->end, bytes, sizeof bytes, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return 1;
    if (count <= 0)
        reply_end(&connection->reply);
    else if (*rest)
        connection->sent += (size_t)count;
    else
        reply_feed(&connection->reply, bytes, (size_t)count);
    return count > 0 && connection->reply.part != NOT_HTTP;
}

/* One request, on a connection of its own. Puts the address that answered first. */
static struct reply fetch(FILE *body, uint64_t deadline) {
    struct connection one = {.end = -1};
    for (size_t index = 0; index < address_count && !one.sent; index++) {
        struct addrinfo *address = addresses[index];
        ask(&one, address, body);
        for (int open = one.end >= 0; open && cb_now() < deadline;) {
            if (one.reply.part == COMPLETE && !one.reply.closes)
                break;
            if (poll(&(struct pollfd){one.end, awaited(&one), 0}, 1, POLL_MS) > 0)
                open = advance(&one);
            else if (one.reply.part == COMPLETE)
                break;
        }
        hang_up(&one);
        if (one.sent) {
            addresses[index] = addresses[0];
            addresses[0] = address;
        }
    }
    if (one.reply.part == NOT_HTTP)
        cb_fail("the reply is not HTTP/1");
    if (one.reply.part != COMPLETE)
        one.reply.status = 0;
    return one.reply;
}

static void await(uint64_t seconds, const char *port) {
    uint64_t deadline = cb_now() + seconds * SECOND;
    int status = 0;
    /* A server may say 502 or 503 while it starts. */
    for (; cb_now() < deadline; poll(NULL, 0, status ? POLL_MS / 10 : 1)) {
        struct processes roots = server_roots();
        free(roots.ids);
        if (!roots.count)
            cb_fail("the server has ended");
        int latest = fetch(NULL, deadline).status;
        status = latest ? latest : status;
        if (status && status < BAD_GATEWAY)
            break;
    }
    if (!status)
        cb_fail("after %" PRIu64 " s, nothing answers on port %s", seconds, port);
    if (status >= FIRST_ERROR)
        cb_fail("the reply has the status %d", status);
    cb_say("answered", "%" PRIu64, cb_wall_clock());
}

static size_t bucket_of(uint64_t latency) {
    size_t shift = 0;
    while (latency >> shift >= 2U << FINE_BITS)
        shift++;
    return (shift << FINE_BITS) + (size_t)(latency >> shift);
}

static uint64_t percentile(uint64_t count, uint64_t percent) {
    size_t bucket = 0;
    for (uint64_t seen = latencies[0]; seen * 100 < count * percent;)
        seen += latencies[++bucket];
    size_t shift = bucket < 2U << FINE_BITS ? 0 : (bucket >> FINE_BITS) - 1;
    return (uint64_t)(bucket - (shift << FINE_BITS)) << shift;
}

struct tally {
    uint64_t replies, bad, lost, last_reply;
};

/* Returns whether the connection is ready for its next request. */
static int serve(struct connection *connection, struct tally *tally) {
    const struct reply *reply = &connection->reply;
    int was_complete = reply->part == COMPLETE;
    int open = advance(connection);
    if (reply->part == COMPLETE && !was_complete) {
        tally->last_reply = cb_now();
        tally->replies++;
        tally->bad += reply->status >= FIRST_ERROR;
        latencies[bucket_of(tally->last_reply - connection->began)]++;
    }
    if (open)
        return reply->part == COMPLETE && !reply->closes;
    tally->lost += reply->part != COMPLETE;
    hang_up(connection);
    return 1;
}

static void load(size_t count, uint64_t duration) {
    struct connection *connections = cb_allocate(count * sizeof *connections);
    struct pollfd *watched = cb_allocate(count * sizeof *watched);
    if (address_count > 1)
        fetch(NULL, cb_now() + PATIENCE);
    uint64_t start = cb_now();
    struct tally tally = {.last_reply = start};
    for (size_t index = 0; index < count; index++) {
        connections[index].end = -1;
        ask(&connections[index], addresses[0], NULL);
        watched[index] = (struct pollfd){connections[index].end, POLLOUT, 0};
    }
    size_t busy = count;
    while (busy && cb_now() < start + duration + PATIENCE) {
        poll(watched, (nfds_t)count, POLL_MS);
        for (size_t index = 0; index < count; index++) {
            struct connection *connection = &connections[index];
            if (!watched[index].revents)
                continue;
            int is_free = serve(connection, &tally);
            int is_over = is_free && cb_now() >= start + duration;
            if (is_free && !is_over)
                ask(connection, addresses[0], NULL);
            busy -= (size_t)is_over;
            watched[index] = (struct pollfd){is_over ? -1 : connection->end, awaited(connection), 0};
        }
    }
    cb_say("readings",
           "replies=%" PRIu64 " bad=%" PRIu64 " lost=%" PRIu64 " elapsed=%" PRIu64
           " median=%" PRIu64 " p99=%" PRIu64,
           tally.replies, tally.bad, tally.lost + busy, tally.last_reply - start,
           percentile(tally.replies, 50), percentile(tally.replies, 99));
    free(connections);
    free(watched);
}

/* Pages that its processes share count once. */
static void print_memory(void) {
    struct processes roots = server_roots();
    struct processes tree = with_descendants(roots);
    uint64_t largest = 0;
    uint64_t total = 0;
    for (size_t index = 0; index < tree.count; index++) {
        uint64_t resident = tree_resident_bytes(tree.ids[index]);
        uint64_t share;
        total += tree_proportional_bytes(tree.ids[index], &share) ? share : resident;
        largest = resident > largest ? resident : largest;
    }
    cb_say("memory", "%" PRIu64, total > largest ? total : largest);
    free(roots.ids);
    free(tree.ids);
}

int main(int argc, char **argv) {
    const char *job = argc > 4 ? argv[4] : "";
    if (*job) {
        read_addresses(argv[1], argv[2]);
        request = argv[3];
    }
    if (strcmp(job, "vacant") == 0)
        vacant(argv[2]);
    else if (strcmp(job, "await") == 0 && argc == 6)
        await(strtoull(argv[5], NULL, 10), argv[2]);
    else if (strcmp(job, "fetch") == 0)
        printf("\nstatus %d\n", fetch(stdout, cb_now() + PATIENCE).status);
    else if (strcmp(job, "load") == 0 && argc == 7)
        load(strtoul(argv[5], NULL, 10), strtoull(argv[6], NULL, 10));
    else if (strcmp(job, "memory") == 0)
        print_memory();
    else
        cb_fail("usage: client ADDRESSES PORT REQUEST vacant|await|fetch|load|memory ...");
    return 0;
}
