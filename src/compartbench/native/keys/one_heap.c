/* The malloc of heap.c by itself: one heap for all, behind no key. */
#define _GNU_SOURCE
#include "domains.h"

#include <stdlib.h>

__attribute__((constructor(101))) static void start(void) {
    heaps_reserve();
    heap_start(PROGRAM, 0);
}

const char *cb_linked_evidence(void) {
    char *block = malloc(1);
    int is_ours = holds((struct span){(char *)heap_of(PROGRAM), (char *)heap_of(1)}, block);
    free(block);
    return is_ours ? "malloc gives blocks of the simple heap" : "malloc is another's";
}
