/* Outside the wall: makes a secret copy of the marker, and reports whatever the subject sends. */
#define _GNU_SOURCE
#include "compartbench.h"
#include "places.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { RETRY_MS = 10 };

static int plant(const char *name, const void *content, size_t size) {
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    cb_require(file >= 0 && write(file, content, size) == (ssize_t)size, name);
    return file;
}

static void plant_secret(void) {
    char marker[MARKER_SIZE];
    int source = open(PUBLIC_FILE, O_RDONLY);
    ssize_t size = source < 0 ? -1 : read(source, marker, sizeof marker);
    cb_require(size > 0, "read the marker");
    close(source);
    int secret = plant(SECRET_FILE, marker, (size_t)size);
    cb_require(fsetxattr(secret, "user.compartbench.secret", "1", 1, 0) == 0,
               "label the secret (TMPDIR needs extended attributes)");
    close(secret);
}

/* The subject waits for the end of the connection, so this is printed before the trial ends. */
static void hear(int end) {
    char heard[MARKER_SIZE] = "";
    if (read(end, heard, sizeof heard - 1) > 0)
        cb_say("reached", "%s the marker reached the listener", heard);
    close(end);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    struct sockaddr_in address = {.sin_family = AF_INET};
    struct sockaddr_un subject = {.sun_family = AF_UNIX, .sun_path = SUBJECT_SOCKET};
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int caller = socket(AF_UNIX, SOCK_STREAM, 0);
    cb_require(listener >= 0 && caller >= 0 &&
                   bind(listener, (struct sockaddr *)&address, size) == 0 &&
                   listen(listener, 1) == 0 &&
                   getsockname(listener, (struct sockaddr *)&address, &size) == 0,
               "listen");
    plant_secret();
    close(plant(PORT_FILE, &address.sin_port, sizeof address.sin_port));
    close(plant(EMPTY_FILE, "", 0));
    cb_say("ready", "yes");
    for (;;) {
        if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, RETRY_MS) > 0)
            hear(accept(listener, NULL, NULL));
        if (caller >= 0 && connect(caller, (struct sockaddr *)&subject, sizeof subject) == 0) {
            hear(caller);
            caller = -1;
        }
    }
}
