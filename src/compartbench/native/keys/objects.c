/* Finds the pages of the program, or of a library, from an address in it. */
#define _GNU_SOURCE
#include "domains.h"

#include "compartbench.h"

#include <link.h>

static int describe(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    struct object *object = context;
    struct span whole = {0};
    struct span data = {0};
    char *sealed = NULL;
    for (const ElfW(Phdr) *part = loaded->dlpi_phdr; part < loaded->dlpi_phdr + loaded->dlpi_phnum;
         part++) {
        char *start = (char *)(loaded->dlpi_addr + part->p_vaddr);
        struct span pages = {page_below(start), page_below(start + part->p_memsz + PAGE - 1)};
        if (part->p_type == PT_GNU_RELRO)
            sealed = page_below(start + part->p_memsz);
        if (part->p_type != PT_LOAD)
            continue;
        whole = (struct span){whole.end ? whole.start : pages.start, pages.end};
        if (part->p_flags & PF_W)
            data = pages;
    }
    if (sealed && (holds(data, sealed) || sealed == data.end))
        data.start = sealed;
    object->whole = whole;
    object->data = data;
    return holds(whole, object->inside);
}

struct object object_around(const void *address) {
    struct object object = {.inside = address};
    if (!dl_iterate_phdr(describe, &object))
        cb_fail("protection keys need a program and libraries that are linked dynamically");
    return object;
}
