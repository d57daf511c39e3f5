/* The program's side of libraries that went through wasm2c. For one thread at a time. */
#ifndef SANDBOX_H
#define SANDBOX_H

#include <setjmp.h>
#include <stdint.h>

/* The built-in saves three words, and the C library's costs more than the call itself. */
#if defined(__clang__) && !defined(__x86_64__)
typedef sigjmp_buf landing;
#define SAVE(place) sigsetjmp(place, 0)
#define RETURN_TO(place) siglongjmp(place, 1)
#else
typedef void *landing[5];
#define SAVE(place) __builtin_setjmp(place)
#define RETURN_TO(place) __builtin_longjmp(place, 1)
#endif

extern landing sandbox_landing;
/* Whether a fault is a library's, or the program's own. */
extern volatile int sandbox_entered;

struct sandbox {
    struct sandbox *next;
    /* Gives whether a load from beyond the library's memory traps. */
    int (*is_bounded)(void);
};

void sandbox_add(struct sandbox *sandbox);

#endif
