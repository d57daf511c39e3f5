/* Clang and rustc load a function's address once, and call through the register in a loop. Such a
 * load may be given the trampoline only if nothing else is done with the value. In doubt it is
 * not, and the trace reports the function as one whose address is in use. */
#include "tracer.h"

#ifdef __x86_64__
#include <string.h>

enum { MOST_PATHS = 128, MOST_STEPS = 4096, LONGEST_INSTRUCTION = 24, ESCAPE = 0x100 };
/* rbx, rbp and r12 to r15: those that outlive a call, and that no instruction reads unnamed. */
enum { PRESERVED = 0xf028, NONE = 16 };

/* The operands of each opcode, sixteen to a row.
 *   .  none      r  a register in the opcode     q  that, and a full immediate
 *   1  a byte    z  two or four bytes            ?  not followed
 *   m  ModRM     b  ModRM and a byte             w  ModRM and two or four bytes
 *   M, B, W  the same, where the register field is no register
 *   v, V  ModRM without and with a byte, naming vector registers */
static const char plain[] = "mmmm1z??mmmm1z??mmmm1z??mmmm1z??mmmm1z??mmmm1z??mmmm1z??mmmm1z??"
                            "????????????????rrrrrrrrrrrrrrrr???m????zw1b????1111111111111111"
                            "BW?Bmmmmmmmm?m?M.rrrrrrr..??????????....1z......11111111qqqqqqqq"
                            "BB????BW????.???MMMM????MMMMMMMM????????zz?1????????.?MM??????MM";
static const char escaped[] = "???????????.?M??vvvvvvvvMMMMMMMM????????vvmvvvvv????????????????"
                              "mmmmmmmmmmmmmmmmvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvmvVVVVvvv?????vvvv"
                              "zzzzzzzzzzzzzzzzMMMMMMMMMMMMMMMM???mbm?????mbmMmmm?m??mmm?Bmmmmm"
                              "mmVmbVV?rrrrrrrrvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv?";
_Static_assert(sizeof plain == 257 && sizeof escaped == 257, "one letter for each opcode");

struct instruction {
    const unsigned char *next;
    unsigned opcode, extension;
    /* The registers that it names: in the register field or the opcode, as r/m, in an address. */
    unsigned first, second, base, index;
    bool narrow, wide;
};

static const unsigned char *decode_modrm(const unsigned char *at, unsigned rex, char form,
                                         struct instruction *found) {
    unsigned mode = *at >> 6, low = *at & 7, high = (rex & 1) << 3;
    found->extension = *at++ >> 3 & 7;
    if (strchr("mbw", form))
        found->first = (rex & 4) << 1 | found->extension;
    if (mode == 3) {
        found->second = strchr("vV", form) ? NONE : high | low;
        return at;
    }
    if (low == 4) {
        found->index = (rex & 2) << 2 | (*at >> 3 & 7);
        low = *at++ & 7;
    }
    if (mode == 0 && low == 5)
        return at + 4;
    found->base = high | low;
    return at + (mode == 2 ? 4 : mode);
}

static bool decode(const unsigned char *at, struct instruction *found) {
    *found = (struct instruction){.first = NONE, .second = NONE, .base = NONE, .index = NONE};
    for (int count = 0; count < 8 && *at && strchr("\x66\xf0\xf2\xf3\x2e\x3e\x64", *at); count++)
        found->narrow |= *at++ == 0x66;
    unsigned rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    found->wide = rex & 8;
    found->opcode = *at == 0x0f ? ESCAPE | *++at : *at;
    const char *forms = found->opcode & ESCAPE ? escaped : plain;
    char form = forms[*at++];
    if (strchr("mbwMBWvV", form))
        at = decode_modrm(at, rex, form, found);
    if (strchr("rq", form))
        found->first = (rex & 1) << 3 | (found->opcode & 7);
    if ((found->opcode | 1) == 0xf7 && found->extension == 0) /* test, with an immediate */
        form = found->opcode & 1 ? 'z' : '1';
    if (strchr("zwWq", form))
        at += form == 'q' && found->wide ? 8 : found->narrow && !found->wide ? 2 : 4;
    found->next = at + (strchr("1bBV", form) != NULL);
    return form != '?';
}

/* Whether it gives `held` a new value without reading the old one. */
static bool replaces(const struct instruction *found, unsigned held) {
    unsigned opcode = found->opcode;
    if (found->narrow || found->base == held || found->index == held)
        return false;
    if (found->first == held && found->second == held)
        return opcode == 0x31 || opcode == 0x33; /* xor */
    if (found->second == held)
        return opcode == 0x89 || opcode == 0xc7; /* mov */
    bool extends = opcode == 0x63 || (opcode & ~9U) == (ESCAPE | 0xb6);
    bool pops = (opcode & ~7U) == 0x58, is_constant = (opcode & ~7U) == 0xb8;
    bool loads = opcode == 0x8b || opcode == 0x8d;
    return found->first == held && (loads || extends || pops || is_constant);
}

struct walk {
    const unsigned char *starts[MOST_PATHS];
    size_t count;
    bool called;
};

enum outcome { GOES_ON, ENDS, ESCAPES };

static enum outcome branch(struct walk *walk, const struct instruction *found, bool is_short) {
    int32_t distance = (int32_t)(found->next[-1] ^ 0x80U) - 0x80;
    if (!is_short)
        memcpy(&distance, found->next - 4, 4);
    size_t index = 0;
    while (index < walk->count && walk->starts[index] != found->next + distance)
        index++;
    if (index == MOST_PATHS)
        return ESCAPES;
    walk->starts[index] = found->next + distance;
    walk->count += index == walk->count;
    return (found->opcode | 2) == 0xeb ? ENDS : GOES_ON;
}

static enum outcome step(struct walk *walk, const struct instruction *found, unsigned held) {
    unsigned opcode = found->opcode;
    bool is_short = (opcode & ~15U) == 0x70 || opcode == 0xeb;
    if (is_short || (opcode & ~15U) == (ESCAPE | 0x80) || opcode == 0xe9)
        return branch(walk, found, is_short);
    if (opcode == 0xff && found->extension == 2 && found->second == held) {
        walk->called = true;
        return GOES_ON;
    }
    if (opcode == 0xcc || opcode == 0xf4 || opcode == (ESCAPE | 0x0b) || replaces(found, held))
        return ENDS;
    bool jumps_out_of_sight = opcode == 0xff && found->extension == 4;
    bool names = found->first == held || found->second == held || found->base == held ||
                 found->index == held;
    return jumps_out_of_sight || (names && opcode != (ESCAPE | 0x1f)) ? ESCAPES : GOES_ON;
}

bool is_only_called(const struct search *search, const unsigned char *at, unsigned held) {
    struct walk walk = {.starts = {at}, .count = 1};
    uintptr_t last_readable = whole_pages((uintptr_t)search->end) - LONGEST_INSTRUCTION;
    size_t steps = 0;
    if (!(PRESERVED >> held & 1))
        return false;
    for (size_t index = 0; index < walk.count; index++) {
        struct instruction found = {.next = walk.starts[index]};
        for (enum outcome outcome = GOES_ON; outcome == GOES_ON;) {
            at = found.next;
            bool is_code = at >= search->start && at < search->end && (uintptr_t)at < last_readable;
            if (!is_code || ++steps > MOST_STEPS || !decode(at, &found))
                return false;
            outcome = step(&walk, &found, held);
            if (outcome == ESCAPES)
                return false;
        }
    }
    return walk.called;
}
#endif
