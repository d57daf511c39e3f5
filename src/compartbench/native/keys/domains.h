/* What the parts of the run-time share. */
#ifndef DOMAINS_H
#define DOMAINS_H

#include "keys.h"

#include <signal.h>

/* Two of the processor's 16 keys go to each domain. */
enum { DOMAINS = 8, PAGE = 4096, PROGRAM = 0, ALL_RIGHTS = 0 };
#define STACK_SIZE ((size_t)8 << 20)

struct span {
    char *start, *end;
};

struct object {
    const void *inside;
    struct span whole;
    /* Its writable pages, less those that the loader has sealed and goes on reading. */
    struct span data;
};

struct handler {
    struct sigaction action;
    uint32_t rights;
};

/* The run-time also works on a library's behalf, so these pages keep key 0. */
extern struct __attribute__((aligned(PAGE))) common {
    char *heaps;
    struct span c_library, loader;
    struct handler handlers[NSIG];
} keys_common;

extern struct library *keys_libraries;

static inline uint32_t rights_now(void) {
    uint32_t rights;
    __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    return rights;
}

static inline void take_rights(uint32_t rights) {
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

static inline uint32_t rights_of(int domain) {
    return domain == PROGRAM ? PROGRAM_RIGHTS : 0x55555554U & ~(0xFU << 4 * domain);
}

static inline int domain_now(void) {
    uint32_t open = ~rights_now() & PROGRAM_RIGHTS;
    return open && open != PROGRAM_RIGHTS ? __builtin_ctz(open) / 4 : PROGRAM;
}

static inline int private_key(int domain) {
    return domain == PROGRAM ? 1 : 2 * domain;
}

static inline char *page_below(const void *address) {
    return (char *)address - (uintptr_t)address % PAGE;
}

static inline int holds(struct span span, const void *address) {
    return (uintptr_t)address >= (uintptr_t)span.start && (uintptr_t)address < (uintptr_t)span.end;
}

struct object object_around(const void *address);

void keys_protect(void *start, size_t size, int key);
/* Fresh memory between two guard pages. */
char *keys_map(size_t size, int key);
void keys_unmap(char *start, size_t size);
/* Gives back the calling thread's place in every library. */
void keys_leave(void);

void heaps_reserve(void);
/* Call it while the domain's key is open. */
void heap_start(int domain, int key);
const void *heap_of(int domain);

void signals_start(void);
/* Gives the calling thread a stack for its handlers, which `signals_leave` takes back. */
void signals_join(void);
void signals_leave(void);

void threads_start(void);

#endif
