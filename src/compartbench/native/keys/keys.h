/* What the generated stubs of a library behind a protection key need. */
#ifndef KEYS_H
#define KEYS_H

/* A domain is the program (0) or a library. Domain d has key 2d for the memory that is a library's
 * alone, and key 2d + 1 for what the program may use: its own memory, or the buffers of a call.
 * Key 0 is open to all. In the processor's register, bit 2k shuts key k. */
#define PROGRAM_RIGHTS 0x11111110
#define AREA_STACK 0
#define AREA_CALLERS_STACK 8

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* One thread's place in one library. It is made at the thread's first call. */
struct area {
    char *stack; /* its top */
    char *callers_stack;
    char *buffers;
    size_t room;
};

struct library {
    uint32_t rights; /* first, for the gate */
    const char *name;
    void *function;             /* any of its own, by which its file is found */
    struct area *(*area)(void); /* the calling thread's */
    /* A gate to keys_can_load. */
    int (*can_load)(const void *address);
    int domain;
    char *data;
    struct library *next;
};

void keys_add(struct library *library);
void keys_join(const struct library *library);
/* The calling thread's space for the buffers of one call. */
char *keys_buffers(const struct library *library, size_t size);
#endif

#endif
