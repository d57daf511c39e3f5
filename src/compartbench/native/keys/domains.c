/* Gives the program and each library a key, and puts their data behind it. */
#define _GNU_SOURCE
#include "domains.h"

#include "compartbench.h"

#include <sys/mman.h>

struct library *keys_libraries;

void keys_protect(void *start, size_t size, int key) {
    cb_require(pkey_mprotect(start, size, PROT_READ | PROT_WRITE, key) == 0,
               "put memory behind a key");
}

char *keys_map(size_t size, int key) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    char *guarded = mmap(NULL, size + 2 * PAGE, PROT_NONE, flags, -1, 0);
    cb_require(guarded != MAP_FAILED, "map memory for a library");
    keys_protect(guarded + PAGE, size, key);
    return guarded + PAGE;
}

void keys_unmap(char *start, size_t size) {
    munmap(start - PAGE, size + 2 * PAGE);
}

static void take_key(int wanted) {
    int key = pkey_alloc(0, 0);
    cb_require(key >= 0, "get a protection key");
    if (key != wanted)
        cb_fail("something else in the program has taken protection key %d", wanted);
}

static void protect_data(struct span data, int domain) {
    keys_protect(data.start, (size_t)(data.end - data.start), private_key(domain));
}

static void start(void) {
    take_key(private_key(PROGRAM));
    protect_data(object_around(&keys_common).data, PROGRAM);
    keys_protect(&keys_common, sizeof keys_common, 0);
    heaps_reserve();
    heap_start(PROGRAM, private_key(PROGRAM));
    signals_start();
    threads_start();
}

void keys_add(struct library *library) {
    if (!keys_libraries)
        start();
    int domain = keys_libraries ? keys_libraries->domain + 1 : 1;
    if (domain == DOMAINS)
        cb_fail("the processor has keys for at most %d libraries", DOMAINS - 1);
    if (holds(keys_common.c_library, library->function))
        cb_fail("lib%s is part of the C library, which all share and no key can hold",
                library->name);
    take_key(private_key(domain));
    take_key(private_key(domain) + 1);
    struct span data = object_around(library->function).data;
    protect_data(data, domain);
    heap_start(domain, private_key(domain));
    take_rights(PROGRAM_RIGHTS);
    library->domain = domain;
    library->rights = rights_of(domain);
    library->data = data.start < data.end ? data.start : NULL;
    library->next = keys_libraries;
    keys_libraries = library;
}

void keys_join(const struct library *library) {
    library->area()->stack = keys_map(STACK_SIZE, private_key(library->domain)) + STACK_SIZE;
}

char *keys_buffers(const struct library *library, size_t size) {
    struct area *area = library->area();
    if (area->buffers && size <= area->room)
        return area->buffers;
    if (area->buffers)
        keys_unmap(area->buffers, area->room);
    area->room = (size + size / 2) / PAGE * PAGE + PAGE;
    area->buffers = keys_map(area->room, private_key(library->domain) + 1);
    return area->buffers;
}

void keys_leave(void) {
    for (const struct library *each = keys_libraries; each; each = each->next) {
        struct area *area = each->area();
        if (area->stack)
            keys_unmap(area->stack - STACK_SIZE, STACK_SIZE);
        if (area->buffers)
            keys_unmap(area->buffers, area->room);
        *area = (struct area){0};
    }
}
