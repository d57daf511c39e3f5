#ifndef MONITOR_PASSING_H
#define MONITOR_PASSING_H

#include <string.h>
#include <sys/socket.h>

/* Sends `descriptor` over `channel` or, if it is negative, receives one. */
static inline int pass_descriptor(int channel, int descriptor) {
    union {
        char space[CMSG_SPACE(sizeof(int))];
        struct cmsghdr header;
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    if ((descriptor < 0 ? recvmsg(channel, &message, 0)
                        : sendmsg(channel, &message, MSG_NOSIGNAL)) != 1)
        return -1;
    memcpy(&descriptor, CMSG_DATA(&control.header), sizeof descriptor);
    return descriptor;
}

#endif
