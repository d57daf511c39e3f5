/* Finds the call sites of each loaded object, and points them at trampolines.
 *
 * A PLT slot is only ever jumped through, so it gets the trampoline's address. A slot that
 * -fno-plt code calls through is also the function's address, which programs compare; there the
 * calling instructions are rewritten and the slot stays. */
#include "tracer.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

struct object *main_program;

/* The loader's lock, which dl_iterate_phdr holds, guards these. */
static struct object *objects;
static uint64_t scans, loads_seen;

/* An object while it is being patched. */
struct work {
    const struct dl_phdr_info *info;
    const struct link_map *map;
    uintptr_t start, end;
    const Elf64_Sym *symbols;
    const char *strings;
    struct relocations jumps, data;
    struct object *object;
    unsigned char *code;
};

struct pass {
    bool before_constructors, complete;
};

static Elf64_Dyn *dynamic_entry(const struct link_map *map, Elf64_Sxword tag) {
    Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != tag && entry->d_tag != DT_NULL)
        entry++;
    return entry;
}

static uintptr_t dynamic_value(const struct link_map *map, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = dynamic_entry(map, tag);
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has added the load address already, unless the section is read-only. */
const void *dynamic_address(const struct link_map *map, Elf64_Sxword tag) {
    uintptr_t value = dynamic_value(map, tag);
    return (const void *)(value && value < map->l_addr ? value + map->l_addr : value);
}

struct relocations relocations_of(const struct link_map *map, int table, int size) {
    Elf64_Rela *first = (Elf64_Rela *)dynamic_address(map, table);
    return (struct relocations){first, first ? dynamic_value(map, size) / sizeof *first : 0};
}

static void **slot_of(const struct work *work, const Elf64_Rela *relocation) {
    return (void **)(work->map->l_addr + relocation->r_offset);
}

static const Elf64_Sym *symbol_in(const struct work *work, const Elf64_Rela *relocation) {
    return &work->symbols[ELF64_R_SYM(relocation->r_info)];
}

static bool is_function(const Elf64_Sym *symbol) {
    int type = ELF64_ST_TYPE(symbol->st_info);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool lies_inside(const struct work *work, const void *address) {
    return (uintptr_t)address >= work->start && (uintptr_t)address < work->end;
}

static bool leads_out(const struct work *work, const void *target) {
    const struct link_map *callee = lies_inside(work, target) ? NULL : object_at(target);
    return callee && !is_tracer(callee);
}

static bool is_address_site(const struct work *work, const Elf64_Rela *relocation) {
    if (ELF64_R_TYPE(relocation->r_info) != ADDRESS_SLOT)
        return false;
    const Elf64_Sym *symbol = symbol_in(work, relocation);
    return (is_function(symbol) || ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE) &&
           leads_out(work, *slot_of(work, relocation));
}

/* Lays out the object and its sites, then the counter offsets, then the trampolines. */
static bool allocate(struct work *work, uint64_t **offsets, size_t *code_bytes) {
    size_t most = work->jumps.count;
    for (size_t index = 0; index < work->data.count; index++)
        most += is_address_site(work, &work->data.first[index]);
    size_t head_bytes = whole_pages(sizeof(struct object) + most * sizeof(struct site));
    size_t offset_bytes = whole_pages(most * sizeof(uint64_t));
    *code_bytes = whole_pages(most * (TRAMPOLINE_BYTES + ASIDE_BYTES));
    size_t bytes = head_bytes + offset_bytes + *code_bytes;
    /* Among the libraries, unless the object's own code has to branch here directly. */
    unsigned char *memory =
        BRANCHES_TO_TRAMPOLINE ? map_near(bytes, work->start, work->end) : map_zeroed(bytes);
    if (!memory)
        return false;
    work->object = (struct object *)memory;
    *work->object = (struct object){
        .next = objects, .map = work->map, .strings = work->strings, .bytes = bytes};
    objects = work->object;
    *offsets = (uint64_t *)(memory + head_bytes);
    work->code = memory + head_bytes + offset_bytes;
    /* So a child's first call reaches the mode, however the child was made. */
    madvise(*offsets, offset_bytes, MADV_WIPEONFORK);
    return true;
}

static struct site *add_site(struct work *work, const Elf64_Rela *relocation) {
    const Elf64_Sym *symbol = symbol_in(work, relocation);
    void **slot = slot_of(work, relocation);
    if (!arch_can_trace(symbol)) {
        mode_unseen("convention", work->map, NULL, work->strings + symbol->st_name);
        return NULL;
    }
    struct site *site = &work->object->sites[work->object->site_count++];
    *site = (struct site){.handler = arch_enter,
                          .target = *slot,
                          .slot = slot,
                          .caller = work->object,
                          .symbol = symbol};
    return site;
}

static void add_jump_sites(struct work *work) {
    void **table = (void **)dynamic_address(work->map, DT_PLTGOT);
    bool lazy = work->jumps.count && table && table[2];
    if (lazy && arch_lazy_binder(table[2]))
        work->object->lazy_table = table;
    else if (lazy)
        mode_unseen("lazy", work->map, NULL, "");
    for (size_t index = 0; index < work->jumps.count; index++) {
        const Elf64_Rela *relocation = &work->jumps.first[index];
        if (ELF64_R_TYPE(relocation->r_info) != JUMP_SLOT)
            continue;
        void *target = *slot_of(work, relocation);
        bool unbound = work->object->lazy_table && lies_inside(work, target);
        struct site *site = unbound || leads_out(work, target) ? add_site(work, relocation) : NULL;
        if (site) {
            site->relocation = (uint32_t)index;
            site->target = unbound ? NULL : target;
        }
    }
}

static void add_address_sites(struct work *work) {
    for (size_t index = 0; index < work->data.count; index++) {
        const Elf64_Rela *relocation = &work->data.first[index];
        struct site *site = is_address_site(work, relocation) ? add_site(work, relocation) : NULL;
        if (site)
            site->by_address = true;
        if (ELF64_R_TYPE(relocation->r_info) != POINTER ||
            !is_function(symbol_in(work, relocation)))
            continue;
        void *target;
        memcpy(&target, slot_of(work, relocation), sizeof target);
        if (leads_out(work, target))
            mode_unseen("pointer", work->map, object_at(target),
                        work->strings + symbol_in(work, relocation)->st_name);
    }
}

static unsigned char *trampoline_of(const struct work *work, const struct site *site) {
    return work->code + (site - work->object->sites) * TRAMPOLINE_BYTES;
}

static bool make_executable(unsigned char *code, size_t bytes) {
    __builtin___clear_cache((char *)code, (char *)code + bytes);
    return mprotect(code, bytes, PROT_READ | PROT_EXEC) == 0;
}

static void redirect_slots(const struct work *work) {
    for (size_t index = 0; index < work->object->site_count; index++) {
        struct site *site = &work->object->sites[index];
        if (site->by_address)
            continue;
        /* The loader then writes what it binds into the site, and not over the trampoline. */
        if (!site->target && site->relocation < work->jumps.count)
            work->jumps.first[site->relocation].r_offset =
                (uintptr_t)&site->target - work->map->l_addr;
        STORE(*site->slot, (void *)trampoline_of(work, site));
    }
}

void found_call(struct search *search, struct call call) {
    if (search->count == search->capacity) {
        size_t bytes = search->capacity * sizeof call;
        void *grown = mremap(search->calls, bytes, 2 * bytes, MREMAP_MAYMOVE);
        if (grown == MAP_FAILED) {
            call.site->address_used = true;
            return;
        }
        search->calls = grown;
        search->capacity *= 2;
    }
    search->calls[search->count++] = call;
    call.site->called = true;
}

static bool redirect_found(const struct work *work, const struct search *search) {
    struct object *object = work->object;
    object->stub_bytes = whole_pages(search->count * STUB_BYTES);
    unsigned char *stubs = object->stubs = map_near(object->stub_bytes, work->start, work->end);
    /* A stub is in use as soon as its call is rewritten. */
    if (!stubs || mprotect(stubs, object->stub_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    bool all = true;
    for (size_t index = 0; index < search->count; index++) {
        const struct call *call = &search->calls[index];
        all &= arch_redirect(call, trampoline_of(work, call->site), stubs + index * STUB_BYTES);
    }
    return mprotect(stubs, object->stub_bytes, PROT_READ | PROT_EXEC) == 0 && all;
}

static void search_code(const struct work *work, struct search *search) {
    for (size_t index = 0; index < work->object->site_count; index++) {
        struct site *site = &work->object->sites[index];
        if (site->by_address)
            search->by_slot[((uintptr_t)site->slot - search->first_slot) / 8] = site;
    }
    for (int index = 0; index < work->info->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &work->info->dlpi_phdr[index];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        search->start = (unsigned char *)(work->map->l_addr + segment->p_vaddr);
        search->end = search->start + segment->p_filesz;
        arch_find_calls(search);
    }
}

static bool redirect_calls(const struct work *work) {
    uintptr_t first = UINTPTR_MAX, last = 0;
    for (size_t index = 0; index < work->object->site_count; index++) {
        uintptr_t slot = (uintptr_t)work->object->sites[index].slot;
        if (work->object->sites[index].by_address) {
            first = slot < first ? slot : first;
            last = slot > last ? slot : last;
        }
    }
    if (!last)
        return true;
    struct search search = {.first_slot = first, .slot_bytes = last + 8 - first, .capacity = 4096};
    search.by_slot = map_zeroed(search.slot_bytes);
    search.calls = map_zeroed(search.capacity * sizeof(struct call));
    if (!search.by_slot || !search.calls)
        return false;
    search_code(work, &search);
    bool done = !search.count || redirect_found(work, &search);
    munmap(search.by_slot, search.slot_bytes);
    munmap(search.calls, search.capacity * sizeof(struct call));
    return done;
}

static void note_addresses_in_use(const struct object *object) {
    for (size_t index = 0; index < object->site_count; index++) {
        const struct site *site = &object->sites[index];
        if (site->by_address && is_function(site->symbol) && (site->address_used || !site->called))
            mode_unseen("pointer", object->map, object_at(*site->slot), symbol_of(site));
    }
}

static bool patch(struct work *work) {
    uint64_t *offsets;
    size_t code_bytes;
    if (!open_segments(work->info, false) || !open_segments(work->info, true) ||
        !allocate(work, &offsets, &code_bytes))
        return false;
    work->object->last_seen = scans;
    /* An unused word marks the object, so a new one at the same address shows as new. */
    dynamic_entry(work->map, DT_NULL)->d_un.d_ptr = (uintptr_t)work->object;
    add_jump_sites(work);
    add_address_sites(work);
    for (size_t index = 0; index < work->object->site_count; index++) {
        struct site *site = &work->object->sites[index];
        site->offset = &offsets[index];
        unsigned char *aside = work->code + code_bytes - (index + 1) * ASIDE_BYTES;
        arch_write_trampoline(trampoline_of(work, site), aside, site, mode_lane());
    }
    if (!make_executable(work->code, code_bytes))
        return false;
    if (!work->map->l_name[0])
        main_program = work->object;
    redirect_slots(work);
    bool done = redirect_calls(work);
    note_addresses_in_use(work->object);
    return done;
}

static void adopt(const struct dl_phdr_info *info, const struct dl_find_object *found) {
    const struct link_map *map = found->dlfo_link_map;
    struct work work = {.info = info,
                        .map = map,
                        .start = UINTPTR_MAX,
                        .symbols = dynamic_address(map, DT_SYMTAB),
                        .strings = dynamic_address(map, DT_STRTAB),
                        .jumps = relocations_of(map, DT_JMPREL, DT_PLTRELSZ),
                        .data = relocations_of(map, DT_RELA, DT_RELASZ)};
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[index];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            work.start = start < work.start ? start : work.start;
            work.end = end > work.end ? end : work.end;
        }
    }
    mode_loaded(map);
    if (!patch(&work))
        mode_unseen("unpatched", map, NULL, "");
    close_segments(info);
}

static int visit(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct pass *pass = context;
    uintptr_t dynamic = 0;
    for (int index = 0; index < info->dlpi_phnum; index++)
        if (info->dlpi_phdr[index].p_type == PT_DYNAMIC)
            dynamic = info->dlpi_addr + info->dlpi_phdr[index].p_vaddr;
    struct dl_find_object found;
    /* An object that another thread is still relocating cannot be found yet. */
    if (!dynamic || _dl_find_object((void *)dynamic, &found) != 0) {
        pass->complete = false;
        return 0;
    }
    const struct link_map *map = found.dlfo_link_map;
    if (is_tracer(map) || object_at((void *)dynamic) != map)
        return 0;
    struct object *known = (struct object *)dynamic_entry(map, DT_NULL)->d_un.d_ptr;
    for (struct object *object = objects; object; object = object->next)
        if (object == known) {
            object->last_seen = scans;
            return 0;
        }
    if (known)
        return 0;
    adopt(info, &found);
    if (!pass->before_constructors)
        mode_unseen("late", map, NULL, "");
    return 0;
}

static void release_unloaded(void) {
    for (struct object **link = &objects; *link;) {
        struct object *object = *link;
        if (object->last_seen == scans) {
            link = &object->next;
            continue;
        }
        *link = object->next;
        if (object->stubs)
            munmap(object->stubs, object->stub_bytes);
        munmap(object, object->bytes);
    }
}

static int64_t thread_time(void) {
    struct timespec time = {0, 0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int scan_under_lock(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct pass *pass = context;
    if (info->dlpi_adds == loads_seen)
        return 1;
    int64_t began = thread_time();
    scans++;
    dl_iterate_phdr(visit, pass);
    /* An object on its way out cannot be found either, and may still make calls. */
    if (pass->complete) {
        loads_seen = info->dlpi_adds;
        release_unloaded();
    }
    mode_spent(thread_time() - began);
    return 1;
}

void scan_objects(bool before_constructors) {
    int error = errno;
    dl_iterate_phdr(scan_under_lock, &(struct pass){before_constructors, true});
    errno = error;
}
