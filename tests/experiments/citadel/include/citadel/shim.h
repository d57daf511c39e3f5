/* A stand-in: libcitadel's wrappers, each with the arguments of the call that it wraps. */
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

/* X(type, name, parameters, arguments, whether a refusal sets errno) */
#define STAND_IN_WRAPPERS(X)                                                                       \
    X(int, open, (const char *a, int b, mode_t c), (a, b, c), 0)                                   \
    X(int, close, (int a), (a), 1)                                                                 \
    X(ssize_t, read, (int a, void *b, size_t c), (a, b, c), 1)                                     \
    X(ssize_t, write, (int a, const void *b, size_t c), (a, b, c), 1)                              \
    X(ssize_t, pread, (int a, void *b, size_t c, off_t d), (a, b, c, d), 1)                        \
    X(ssize_t, pwrite, (int a, const void *b, size_t c, off_t d), (a, b, c, d), 1)                 \
    X(ssize_t, writev, (int a, const struct iovec *b, int c), (a, b, c), 1)                        \
    X(ssize_t, sendfile, (int a, int b, off_t *c, size_t d), (a, b, c, d), 1)                      \
    X(ssize_t, send, (int a, const void *b, size_t c, int d), (a, b, c, d), 1)                     \
    X(ssize_t, recv, (int a, void *b, size_t c, int d), (a, b, c, d), 1)                           \
    X(int, bind, (int a, const struct sockaddr *b, socklen_t c), (a, b, c), 0)                     \
    X(int, connect, (int a, const struct sockaddr *b, socklen_t c), (a, b, c), 0)                  \
    X(int, listen, (int a, int b), (a, b), 0)                                                      \
    X(int, socketpair, (int a, int b, int c, int *d), (a, b, c, d), 0)                             \
    X(int, mkfifo, (const char *a, mode_t b), (a, b), 0)                                           \
    X(int, shmget, (key_t a, size_t b, int c), (a, b, c), 0)                                       \
    X(int, shmctl, (int a, int b, struct shmid_ds *c), (a, b, c), 0)

#define DECLARE(type, name, parameters, arguments, sets_errno) type c_##name parameters;
STAND_IN_WRAPPERS(DECLARE)
void *c_shmat(int id, const void *place, int how);
pid_t c_fork(void);
