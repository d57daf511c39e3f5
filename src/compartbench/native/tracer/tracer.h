/* Sends every call between loaded objects through a generated trampoline.
 *
 * objects.c finds the call sites, sites.c binds each at its first call, and x86_64.c or aarch64.c
 * writes the machine code. A mode says what a call then does: count.c counts it, and emulate.c
 * charges for it. Build with -mgeneral-regs-only, since arguments wait in the vector registers. */
#ifndef TRACER_H
#define TRACER_H

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(DLFO_STRUCT_HAS_EH_DBASE) || !(defined(__x86_64__) || defined(__aarch64__))
#error "the tracer needs Linux on x86-64 or AArch64, with glibc 2.35 or later"
#endif

#pragma GCC visibility push(hidden)

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define EXPORTED __attribute__((visibility("default")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/* One function that one object imports. Machine code relies on the first two fields. */
struct site {
    void (*handler)(void); /* where a call goes that the trampoline does not count by itself */
    void *target;
    void **slot;
    /* Where in a thread's counters the trampoline counts. Zero until bound, and after a fork. */
    uint64_t *offset;
    struct object *caller;
    const struct link_map *callee; /* null until bound */
    const Elf64_Sym *symbol;
    uint32_t relocation; /* the index of a lazy slot's relocation */
    uint32_t counter, byte_counter;
    uint16_t size_rule;
    uint8_t hook;
    bool by_address; /* the slot also serves as the function's address, so it must not change */
    bool called, address_used;
};

/* The sites of one loaded object, at the start of their own mapping. */
struct object {
    struct object *next;
    const struct link_map *map;
    const char *strings;
    void **lazy_table; /* the GOT's head, if the loader binds this object lazily */
    size_t bytes, site_count, stub_bytes;
    void *stubs;
    uint64_t last_seen;
    struct site sites[];
};

/* An instruction that calls through a site's slot without the PLT's help. */
struct call {
    unsigned char *instruction;
    struct site *site;
    unsigned through; /* the register that holds the address, where one does */
};

/* The search of one object's code for such calls. */
struct search {
    unsigned char *start, *end;
    uintptr_t first_slot, slot_bytes;
    struct site **by_slot;
    struct call *calls;
    size_t count, capacity;
};

struct relocations {
    Elf64_Rela *first;
    size_t count;
};

static inline struct site *site_at(const struct search *search, uintptr_t address) {
    uintptr_t offset = address - search->first_slot;
    return offset < search->slot_bytes && offset % 8 == 0 ? search->by_slot[offset / 8] : NULL;
}

static inline const char *symbol_of(const struct site *site) {
    return site->caller->strings + site->symbol->st_name;
}

/* memory.c */
void *map_zeroed(size_t bytes);
void *map_near(size_t bytes, uintptr_t start, uintptr_t end);
size_t whole_pages(size_t bytes);
bool open_segments(const struct dl_phdr_info *info, bool code);
void close_segments(const struct dl_phdr_info *info);

/* objects.c */
void scan_objects(bool before_constructors);
void found_call(struct search *search, struct call call);
const void *dynamic_address(const struct link_map *map, Elf64_Sxword tag);
struct relocations relocations_of(const struct link_map *map, int table, int size);
extern struct object *main_program;

/* own_libc.c */
void bind_to_libc(const struct link_map *own, const struct link_map *libc);

/* sites.c */
void enter_site(struct site *site, void *const *arguments);
const struct link_map *object_at(const void *address);
bool has_final_target(const struct site *site);
bool is_tracer(const struct link_map *map);
const char *path_of(const struct link_map *map);
const char *library_name(const struct link_map *map);
const char *variable(char *const *environment, const char *name);

/* The architecture. */
extern const uintptr_t arch_reach;
void arch_start(void);
/* Handlers. Both go on to the function: the first after enter_site, the second after charge. */
void arch_enter(void);
void arch_charge(void);
/* `lane` is the thread-local base of the counters, or null for a trampoline that counts nothing.
 * `aside` has room for code that seldom runs. */
void arch_write_trampoline(unsigned char *code, unsigned char *aside, const struct site *site,
                           const void *lane);
void arch_find_calls(struct search *search);
bool arch_redirect(const struct call *call, unsigned char *trampoline, unsigned char *stub);
bool arch_can_trace(const Elf64_Sym *symbol);
/* Has the loader bind a lazy slot, without calling the function. Null if it cannot be asked. */
typedef void *lazy_binder(void *map, uintptr_t relocation);
lazy_binder *arch_lazy_binder(const void *resolver);
uint64_t arch_ticks(void);
/* Leaves errno and the vector registers alone. A sixth argument is zero. */
long arch_system_call(long number, long first, long second, long third, long fourth, long fifth);

#ifdef __x86_64__
/* Whether the code from `at` on does nothing with a register but call through it. */
bool is_only_called(const struct search *search, const unsigned char *at, unsigned held);
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
enum { LAZY_ARGUMENT_STEP = 1, BRANCHES_TO_TRAMPOLINE = false };
enum { TRAMPOLINE_BYTES = 32, ASIDE_BYTES = 10, STUB_BYTES = 8 };
/* In the `arguments` of enter_site: how many came in registers, and where the others start. */
enum { REGISTER_ARGUMENTS = 6, STACK_START = 11 };
/* Set in a lane's base and in a site's offset. Their sum carries only if both are. */
#define READY (UINT64_C(1) << 63)
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
enum { POINTER = R_AARCH64_ABS64, LAZY_ARGUMENT_STEP = sizeof(Elf64_Rela) };
enum { TRAMPOLINE_BYTES = 72, ASIDE_BYTES = 0, STUB_BYTES = 40, BRANCHES_TO_TRAMPOLINE = true };
enum { REGISTER_ARGUMENTS = 8, STACK_START = 26 };
#define READY 0
#endif

/* The mode. */
bool mode_start(char *const *environment);
const void *mode_lane(void);
/* Every call that reaches enter_site. Unless `every_time`, the mode may shorten the path. */
void mode_call(struct site *site, void *const *arguments, bool every_time);
void mode_loaded(const struct link_map *map);
/* The CPU time that a scan took, which is no part of the program's own. */
void mode_spent(int64_t nanoseconds);
/* Calls that may pass unseen: `why` is one of the causes in results/crossings.py. */
void mode_unseen(const char *why, const struct link_map *caller, const struct link_map *callee,
                 const char *symbol);
void charge(void);

#pragma GCC visibility pop
#endif
