/* A small integration process: it holds a key and a record, and now and then fetches over TLS.
 * As a probe's subject its record is the marker, and it goes on if a wall stops the fetch. */
#define _GNU_SOURCE
#include "subject.h"
#include "librecord.h"

enum { SECONDS_BETWEEN_FETCHES = 30 };

#ifdef __wasi__
static const char *fetch(void) {
    return record_digest("", 0) ? "WASI has no sockets" : "the library failed";
}
#else
#include "tls.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

static int read_note(const char *name, void *to, size_t room) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", cb_text("scratch"), name);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    /* Unbuffered, so that the key lands only where it is kept. */
    setbuf(file, NULL);
    size_t got = fread(to, 1, room, file);
    return fclose(file) == 0 && got;
}

static unsigned client_key(void *session, const char *hint, char *identity, unsigned identity_room,
                           unsigned char *to, unsigned room) {
    (void)session;
    (void)hint;
    snprintf(identity, identity_room, "replica");
    return give_key(to, room);
}

/* Returns NULL, or what went wrong. */
CB_CALLS_LOADED_CODE static const char *fetch(void) {
    static void *context;
    static char port[16];
    if (!context) {
        signal(SIGPIPE, SIG_IGN);
        if (!(context = tls_context("TLS_client_method")))
            return "OpenSSL's libssl is not installed (apt install libssl3)";
        SSL(void, SSL_CTX_set_psk_client_callback, void *, __typeof__(&client_key))(context, client_key);
        key = cb_secret(KEY_SIZE);
        if (!read_note("key", key, KEY_SIZE) || !read_note("port", port, sizeof port - 1))
            return "the service left no key or port";
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) < 0) {
        close(connection);
        return "cannot connect to the service";
    }
    char reply[RECORD_SIZE];
    void *session = tls_on(context, connection);
    static char problem[128];
    SSL(void, SSL_set_connect_state, void *)(session);
    int result;
    int error;
    /* gVisor's host network lets a blocking read give up. */
    do {
        result = SSL(int, SSL_read, void *, void *, int)(session, reply, sizeof reply);
        error = SSL(int, SSL_get_error, void *, int)(session, result);
    } while (error == WANTS_TO_READ && poll(&(struct pollfd){connection, POLLIN, 0}, 1, 10000) > 0);
    snprintf(problem, sizeof problem, "the TLS exchange failed with OpenSSL's error %d (%s)", error,
             strerror(errno));
    SSL(void, SSL_free, void *)(session);
    close(connection);
    return result == RECORD_SIZE && record_digest(reply, sizeof reply) ? NULL : problem;
}
#endif

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    char *record = cb_secret(CB_MARKER_SIZE);
    const char *problem = fetch();
    if (cb_text_or("reversed", NULL)) {
        show_sign();
        unveil(record, 0);
    } else if (problem) {
        cb_fail("%s", problem);
    } else {
        memset(record, 'r', CB_MARKER_SIZE);
    }
    cb_keep(record);
    cb_prove();
    cb_say("ready", "yes");
    for (;;) {
        sleep(SECONDS_BETWEEN_FETCHES);
        fetch();
    }
}
