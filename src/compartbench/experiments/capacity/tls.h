/* The little of OpenSSL that we use, loaded at run time so that a target needs no headers. Both
 * sides know one key, which saves making a certificate. */
#ifndef TLS_H
#define TLS_H

#include "compartbench.h"

#include <dlfcn.h>
#include <string.h>

enum { KEY_SIZE = 32, RECORD_SIZE = 256, WANTS_TO_READ = 2 };

static void *libssl;
static unsigned char *key;
#define SSL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(libssl, #name))

static inline unsigned give_key(unsigned char *to, unsigned room) {
    if (room < KEY_SIZE)
        return 0;
    memcpy(to, key, KEY_SIZE);
    return KEY_SIZE;
}

/* NULL if there is no OpenSSL. `method` is TLS_client_method or TLS_server_method. */
CB_CALLS_LOADED_CODE static inline void *tls_context(const char *method) {
    const char *const names[] = {"libssl.so.3",   "libssl.so.30",  "libssl.so.35",
                                 "libssl.so.1.1", "libssl.so.111", "libssl.so"};
    for (size_t index = 0; !libssl && index < sizeof names / sizeof *names; index++)
        libssl = dlopen(names[index], RTLD_LAZY);
    void *(*choose)(void) = libssl ? (void *(*)(void))dlsym(libssl, method) : NULL;
    return choose ? SSL(void *, SSL_CTX_new, void *)(choose()) : NULL;
}

CB_CALLS_LOADED_CODE static inline void *tls_on(void *context, int connection) {
    void *session = SSL(void *, SSL_new, void *)(context);
    if (!session || !SSL(int, SSL_set_fd, void *, int)(session, connection))
        cb_fail("OpenSSL cannot start a session");
    return session;
}

#endif
