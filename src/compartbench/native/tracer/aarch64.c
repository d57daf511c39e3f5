/* The machine code for AArch64. Trampolines change only x14 to x17, which no call preserves. */
#include "tracer.h"

#ifdef __aarch64__
#include <string.h>
#include <sys/auxv.h>

const uintptr_t arch_reach = UINT32_C(1) << 27;

/* Both handlers find their site in x16. The saved registers begin with the arguments. */
#define INTEGERS(move)                                                                             \
    move " x0, x1, [sp, #16]\n" move " x2, x3, [sp, #32]\n" move " x4, x5, [sp, #48]\n" move       \
         " x6, x7, [sp, #64]\n" move " x8, x16, [sp, #80]\n"
#define VECTORS(move)                                                                              \
    move " q0, q1, [sp, #96]\n" move " q2, q3, [sp, #128]\n" move " q4, q5, [sp, #160]\n" move     \
         " q6, q7, [sp, #192]\n"
#define SAVE(name)                                                                                 \
    ".text\n .arch_extension fp\n .arch_extension simd\n .balign 4\n"                              \
    ".globl " name "\n .hidden " name "\n .type " name ", %function\n" name ":\n"                  \
    ".cfi_startproc\n hint #34\n stp x29, x30, [sp, #-224]!\n .cfi_def_cfa_offset 224\n"           \
    ".cfi_offset x29, -224\n .cfi_offset x30, -216\n mov x29, sp\n" INTEGERS("stp")
#define RESTORE_AND_GO_ON                                                                          \
    INTEGERS("ldp")                                                                                \
    "ldp x29, x30, [sp], #224\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n"     \
    "ldr x17, [x16, #8]\n br x17\n .cfi_endproc\n"

// clang-format off
__asm__(SAVE("arch_enter") VECTORS("stp")
        "mov x0, x16\n add x1, sp, #16\n bl enter_site\n"
        VECTORS("ldp") RESTORE_AND_GO_ON
        SAVE("arch_charge") "bl charge\n" RESTORE_AND_GO_ON);
// clang-format on

enum { X15 = 15, X16 = 16, X17 = 17, LAST_ARGUMENT = 7, LAST_TEMPORARY = 18, ZERO = 31 };
static const uint32_t BRANCH = 0x14000000, BRANCH_LINK = 0x94000000, BRANCH_TO = 0xd61f0000,
                      BRANCH_LINK_TO = 0xd63f0000, REGISTER_FIELD = 31 << 5;

static bool has_atomics;

void arch_start(void) {
    has_atomics = getauxval(AT_HWCAP) & HWCAP_ATOMICS;
}

static int64_t signed_field(uint32_t word, int lowest, int bits) {
    return (int64_t)((uint64_t)word << (64 - lowest - bits)) >> (64 - bits);
}

static uint32_t *put_address(uint32_t *code, uint32_t to, const void *address) {
    uint32_t pages = (uint32_t)(((uintptr_t)address >> 12) - ((uintptr_t)code >> 12));
    *code++ = 0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | to;        /* adrp */
    *code++ = 0x91000000 | (uint32_t)((uintptr_t)address & 0xfff) << 10 | to << 5 | to; /* add */
    return code;
}

/* The load, add and store must be one step, or a signal handler's count could be lost. */
static uint32_t *put_increment(uint32_t *code) {
    if (has_atomics) {
        *code++ = 0xd2800031; /* mov x17, #1 */
        *code++ = 0xf83101ff; /* stadd x17, [x15] */
        return code;
    }
    *code++ = 0xc85f7df1; /* again: ldxr x17, [x15] */
    *code++ = 0x91000631; /* add x17, x17, #1 */
    *code++ = 0xc80e7df1; /* stxr w14, x17, [x15] */
    *code++ = 0x35ffffae; /* cbnz w14, again */
    return code;
}

static uint32_t if_zero(uint32_t tested, ptrdiff_t words) {
    return 0xb4000000 | (uint32_t)words << 5 | tested; /* cbz */
}

void arch_write_trampoline(unsigned char *bytes, unsigned char *aside, const struct site *site,
                           const void *lane) {
    (void)aside;
    uint32_t *code = put_address((uint32_t *)bytes, X16, site);
    if (lane) {
        uint32_t place = (uint32_t)((const char *)lane - (const char *)__builtin_thread_pointer());
        *code++ = 0xd53bd04f;                            /* mrs x15, tpidr_el0 */
        *code++ = 0x914001ef | (place >> 12) << 10;      /* add x15, x15, #high, lsl 12 */
        *code++ = 0xf94001ef | (place & 0xfff) / 8 << 10; /* ldr x15, [x15, #low] */
        uint32_t *no_lane = code++;
        *code++ = 0xf9400211 | offsetof(struct site, offset) / 8 << 10; /* ldr x17, [x16, #..] */
        *code++ = 0xc8dffe31;                                           /* ldar x17, [x17] */
        uint32_t *unbound = code++;
        *code++ = 0x8b1101ef; /* add x15, x15, x17 */
        code = put_increment(code);
        *code++ = 0x91002210; /* add x16, x16, #8: the target in place of the handler */
        *no_lane = if_zero(X15, code - no_lane);
        *unbound = if_zero(X17, code - unbound);
    }
    *code++ = 0xf9400211; /* ldr x17, [x16] */
    *code = BRANCH_TO | X17 << 5;
}

/* -fno-plt code loads a slot into a register, often long before it calls through it. The search
 * follows each such register along all branches. It may find too much, since a rewritten call
 * checks the register when it runs. */

enum { MOST_PATHS = 256, MOST_STEPS = 16384 };

struct path {
    uint32_t *at;
    struct site *site; /* whose address the register holds; if null, it holds the page */
    unsigned held;
};

struct walk {
    struct search *search;
    uintptr_t page;
    size_t count, steps, first_call;
    struct path paths[MOST_PATHS];
};

static void lose_track(struct path path) {
    if (path.site)
        path.site->address_used = true;
}

static void follow(struct walk *walk, uint32_t *at, struct site *site, unsigned held) {
    struct path path = {at, site, held};
    for (size_t index = 0; index < walk->count; index++)
        if (walk->paths[index].at == at && walk->paths[index].site == site &&
            walk->paths[index].held == held)
            return;
    if (walk->count == MOST_PATHS)
        lose_track(path);
    else if (held != ZERO)
        walk->paths[walk->count++] = path;
}

static void called_at(struct walk *walk, struct path path) {
    struct search *search = walk->search;
    for (size_t index = walk->first_call; index < search->count; index++)
        if (search->calls[index].instruction == (unsigned char *)path.at &&
            search->calls[index].site == path.site)
            return;
    found_call(search, (struct call){(unsigned char *)path.at, path.site, path.held});
}

/* Each of these returns whether the path goes on to the next instruction. */

static bool step_branch(struct walk *walk, struct path path, uint32_t word) {
    bool through_register = (word & 0xfe000000) == 0xd6000000;
    bool links = through_register ? word >> 21 & 1 : (word & 0xfc000000) == BRANCH_LINK;
    if (through_register || links) {
        uint32_t plain = (links ? BRANCH_LINK_TO : BRANCH_TO) | path.held << 5;
        bool returns = (word & 0xfffff000) == 0xd65f0000;
        if (word == plain && path.site)
            called_at(walk, path);
        else if (returns ? path.held == 0 : path.held <= LAST_ARGUMENT || !links)
            lose_track(path);
        return links && path.held > LAST_TEMPORARY;
    }
    if ((word & 0xfc000000) == BRANCH) {
        follow(walk, path.at + signed_field(word, 0, 26), path.site, path.held);
        return false;
    }
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        follow(walk, path.at + signed_field(word, 5, 19), path.site, path.held);
    else if ((word & 0x7e000000) == 0x36000000) /* tbz */
        follow(walk, path.at + signed_field(word, 5, 14), path.site, path.held);
    return (word & 0xff000000) != 0xd4000000 || (word & 3); /* all but traps */
}

static bool step_memory(struct walk *walk, struct path path, uint32_t word) {
    if ((word & 0xffc00000) == 0xf9400000 && !path.site && (word >> 5 & 31) == path.held) {
        struct site *site = site_at(walk->search, walk->page + (uintptr_t)(word >> 10 & 0xfff) * 8);
        if (site)
            follow(walk, path.at + 1, site, word & 31);
    }
    bool vector = word >> 26 & 1, pair = (word & 0x38000000) == 0x28000000;
    if (vector || ((word & 31) != path.held && !(pair && (word >> 10 & 31) == path.held)))
        return true;
    bool loads = word >> 22 & (pair ? 1 : 3);
    if (!loads)
        lose_track(path);
    return !loads;
}

static bool step(struct walk *walk, struct path path) {
    uint32_t word = *path.at, group = word >> 25 & 15;
    if ((group & 14) == 10)
        return step_branch(walk, path, word);
    if ((group & 5) == 4)
        return step_memory(walk, path, word);
    bool from_second = (word >> 16 & 31) == path.held, from_first = (word >> 5 & 31) == path.held;
    bool moves = (word & 0xffe0ffe0) == 0xaa0003e0 && from_second;
    bool selects = (word & 0xffe00c00) == 0x9a800000 && (from_first || from_second);
    if (moves || selects)
        follow(walk, path.at + 1, path.site, word & 31);
    bool computes = (group & 14) == 8 || ((group & 7) == 5 && (word & 0x1fe00000) != 0x1a400000);
    return word >> 16 && !(computes && (word & 31) == path.held);
}

static void walk_from(struct walk *walk, uint32_t *page_load) {
    const uint32_t *start = (uint32_t *)walk->search->start, *end = (uint32_t *)walk->search->end;
    walk->count = walk->steps = 0;
    walk->first_call = walk->search->count;
    follow(walk, page_load + 1, NULL, *page_load & 31);
    for (size_t index = 0; index < walk->count; index++) {
        struct path path = walk->paths[index];
        for (; path.at >= start && path.at < end && step(walk, path); path.at++)
            if (++walk->steps > MOST_STEPS) {
                lose_track(path);
                break;
            }
    }
}

void arch_find_calls(struct search *search) {
    static struct walk walk; /* too large for a small thread's stack */
    walk.search = search;
    uintptr_t first_page = search->first_slot & ~(uintptr_t)0xfff;
    /* With -fpic, all slots are reached from the GOT's first page, up to 32 KiB away. */
    uintptr_t lowest = first_page - 0x8000, beyond = search->first_slot + search->slot_bytes;
    for (uint32_t *at = (uint32_t *)search->start; at + 1 < (uint32_t *)search->end; at++) {
        if ((*at & 0x9f000000) != 0x90000000)
            continue;
        int64_t pages = signed_field(*at, 5, 19) * 4 + (*at >> 29 & 3);
        walk.page = ((uintptr_t)at & ~(uintptr_t)0xfff) + (uintptr_t)pages * 4096;
        if (walk.page - lowest < beyond - lowest)
            walk_from(&walk, at);
    }
}

static bool put_branch(uint32_t *code, uint32_t kind, const void *to) {
    int64_t words = ((intptr_t)to - (intptr_t)code) / 4;
    if (words != signed_field((uint32_t)words, 0, 26))
        return false;
    *code = kind | ((uint32_t)words & 0x3ffffff);
    return true;
}

/* The call goes to a stub, which takes the trampoline if the register holds the slot's value. */
bool arch_redirect(const struct call *call, unsigned char *trampoline, unsigned char *stub) {
    uint32_t *instruction = (uint32_t *)call->instruction, *code = (uint32_t *)stub;
    uint32_t word = *instruction, spare = call->through == X16 ? X17 : X16;
    code[0] = 0xf81f0fe0 | spare;                                    /* str spare, [sp, #-16]! */
    code[1] = 0x58000000 | 7 << 5 | spare;                           /* ldr spare, value */
    code[2] = 0xca000000 | call->through << 16 | spare << 5 | spare; /* eor */
    code[3] = if_zero(spare, 3);
    code[4] = code[6] = 0xf84107e0 | spare; /* ldr spare, [sp], #16 */
    code[5] = BRANCH_TO | call->through << 5;
    memcpy(&code[8], (const void *)call->site->slot, sizeof(void *));
    /* One call may serve several functions, and then their stubs form a chain. */
    bool rewritten = (word & 0x7c000000) == BRANCH;
    bool links = rewritten ? word >> 31 : (word & ~REGISTER_FIELD) == BRANCH_LINK_TO;
    if (rewritten && !put_branch(&code[5], BRANCH, instruction + signed_field(word, 0, 26)))
        return false;
    if (!put_branch(&code[7], BRANCH, trampoline))
        return false;
    __builtin___clear_cache((char *)stub, (char *)stub + STUB_BYTES);
    bool reached = put_branch(instruction, links ? BRANCH_LINK : BRANCH, stub);
    __builtin___clear_cache((char *)instruction, (char *)(instruction + 1));
    return reached;
}

/* Vector and SVE functions expect far more registers to survive the way to them. */
bool arch_can_trace(const Elf64_Sym *symbol) {
    return !(symbol->st_other & STO_AARCH64_VARIANT_PCS);
}

/* The first call in glibc's resolver is to the function that binds, and `mov x16, x0` follows. */
lazy_binder *arch_lazy_binder(const void *resolver) {
    for (const uint32_t *at = resolver; at < (const uint32_t *)resolver + 48; at++)
        if ((*at & 0xfc000000) == BRANCH_LINK)
            return at[1] == 0xaa0003f0 ? (lazy_binder *)(at + signed_field(*at, 0, 26)) : NULL;
    return NULL;
}

uint64_t arch_ticks(void) {
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

long arch_system_call(long number, long first, long second, long third, long fourth, long fifth) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth, x4 __asm__("x4") = fifth;
    register long x5 __asm__("x5") = 0;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}
#endif
