/* The loopback service that integration processes fetch from. */
#define _GNU_SOURCE
#include "loopback.h"
#include "tls.h"

#include <netinet/tcp.h>
#include <signal.h>
#include <sys/time.h>

static unsigned server_key(void *session, const char *identity, unsigned char *to, unsigned room) {
    (void)session;
    (void)identity;
    return give_key(to, room);
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    signal(SIGPIPE, SIG_IGN);
    key = cb_allocate(KEY_SIZE);
    FILE *file = fopen("key", "w");
    cb_require(getentropy(key, KEY_SIZE) == 0 && file && fwrite(key, KEY_SIZE, 1, file) &&
                   fclose(file) == 0 && chmod("key", 0644) == 0,
               "make a key");
    void *context = tls_context("TLS_server_method");
    int listener = context ? cb_listen("port") : -1;
    if (context)
        SSL(void, SSL_CTX_set_psk_server_callback, void *, __typeof__(&server_key))(context, server_key);
    cb_say("ready", "yes");
    while (!context)
        pause();
    char record[RECORD_SIZE];
    memset(record, 'r', sizeof record);
    for (const int on = 1;;) {
        int connection = accept(listener, NULL, NULL);
        if (connection < 0)
            continue;
        const struct timeval patience = {.tv_sec = 5};
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        void *session = tls_on(context, connection);
        if (SSL(int, SSL_accept, void *)(session) == 1)
            SSL(int, SSL_write, void *, const void *, int)(session, record, sizeof record);
        SSL(void, SSL_free, void *)(session);
        close(connection);
    }
}
