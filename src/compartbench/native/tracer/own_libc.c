/* Sanitizers and other preloads wrap libc's functions. Their wrappers have not started when the
 * tracer does, and make calls of their own, so the tracer's slots are bound past them. */
#include "tracer.h"

#include <sys/auxv.h>

enum { HIDDEN_VERSION = 0x8000 };

static bool same_name(const char *one, const char *other) {
    for (; *one && *one == *other; one++)
        other++;
    return *one == *other;
}

static const Elf64_Sym *defined_in(const struct link_map *map, const char *name) {
    const Elf64_Sym *symbols = dynamic_address(map, DT_SYMTAB);
    const char *strings = dynamic_address(map, DT_STRTAB);
    const Elf64_Half *versions = dynamic_address(map, DT_VERSYM);
    /* The count of buckets, the first hashed symbol, the Bloom filter's size, and its shift. */
    const uint32_t *head = dynamic_address(map, DT_GNU_HASH);
    if (!head || !versions)
        return NULL;
    const uint32_t *buckets = head + 4 + 2 * (size_t)head[2], *chain = buckets + head[0];
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = buckets[hash % head[0]]; index; index++) {
        bool is_default = !(versions[index] & HIDDEN_VERSION);
        if (is_default && same_name(strings + symbols[index].st_name, name))
            return &symbols[index];
        if (chain[index - head[1]] & 1)
            break;
    }
    return NULL;
}

void bind_to_libc(const struct link_map *own, const struct link_map *libc) {
    const Elf64_Sym *symbols = dynamic_address(own, DT_SYMTAB);
    const char *strings = dynamic_address(own, DT_STRTAB);
    struct relocations jumps = relocations_of(own, DT_JMPREL, DT_PLTRELSZ);
    for (const Elf64_Rela *each = jumps.first; each < jumps.first + jumps.count; each++) {
        void **slot = (void **)(own->l_addr + each->r_offset);
        const char *name = strings + symbols[ELF64_R_SYM(each->r_info)].st_name;
        const Elf64_Sym *symbol = object_at(*slot) == libc ? NULL : defined_in(libc, name);
        if (!symbol)
            continue;
        void *function = (void *)(libc->l_addr + symbol->st_value);
        bool chooses = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
        *slot = chooses ? ((void *(*)(unsigned long))function)(getauxval(AT_HWCAP)) : function;
    }
}
