/* Loopback and Unix addresses, for both sides of the wall. */
#ifndef ADDRESS_H
#define ADDRESS_H

#include "routes.h"

#include <netinet/in.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    };
    socklen_t size;
};

static inline struct address loopback_address(const struct target *target) {
    struct address address;
    memset(&address, 0, sizeof address);
    if (target->is_ipv6) {
        address.six.sin6_family = AF_INET6;
        address.six.sin6_port = htons((uint16_t)target->number);
        address.six.sin6_addr = in6addr_loopback;
    } else {
        address.four.sin_family = AF_INET;
        address.four.sin_port = htons((uint16_t)target->number);
        address.four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    }
    address.size = target->is_ipv6 ? sizeof address.six : sizeof address.four;
    return address;
}

/* A path that starts with @ is an abstract name. For one that is too long for an address, this
 * enters its folder. The size is 0 if that fails. */
static inline struct address unix_address(const struct target *target) {
    struct address address;
    memset(&address, 0, sizeof address);
    const char *name = target->path;
    if (strlen(name) >= sizeof address.local.sun_path) {
        char folder[PATH_SIZE] = "";
        name = strrchr(name, '/') + 1;
        memcpy(folder, target->path, (size_t)(name - target->path));
        if (chdir(folder) < 0)
            return address;
    }
    size_t length = strlen(name);
    address.local.sun_family = AF_UNIX;
    memcpy(address.local.sun_path, name, length + 1);
    if (*name == '@')
        *address.local.sun_path = '\0';
    address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length + 1);
    return address;
}

static inline int network_of(int end, char cookie[8]) {
#ifdef __linux__
    enum { NETWORK_COOKIE = 71 };
    return getsockopt(end, SOL_SOCKET, NETWORK_COOKIE, cookie, &(socklen_t){8}) == 0;
#else
    (void)end, (void)cookie;
    return 0;
#endif
}

/* The bystander holds a port without listening, so that no stranger can take it. */
static inline void share_port(int end) {
    const int yes = 1;
    (void)setsockopt(end, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
#ifndef __linux__
    (void)setsockopt(end, SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes);
#endif
}

#endif
