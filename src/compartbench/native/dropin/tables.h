/* A library's description, as building/bindings/dropin/tables.py compiles it for both sides. */
#ifndef TABLES_H
#define TABLES_H

#include <stddef.h>
#include <stdint.h>

enum { MOST_WORDS = 40, CALLBACKS_OF_A_TYPE = 32 };

/* One argument or result. A narrow number lies at its start, so machines are little-endian. */
union word {
    uint64_t u64;
    int64_t i64;
    uint32_t u32;
    int32_t i32;
    uint16_t u16;
    int16_t i16;
    uint8_t u8;
    int8_t i8;
    double f64;
    float f32;
    void *pointer;
    void (*function)(void);
};

/* docs/descriptions.md explains each. Those from STATE on mean something else on each side. */
enum kind {
    NUMBER, IGNORED, RECORD, ARRAY, POINTER, CHOICE, MOVING, INSIDE,
    STATE, HANDLE, COOKIE, CALLBACK, RELEASED, ROOM, FILLED, DESCRIPTOR, STREAM, PATH,
};

enum flag {
    SIGNED = 1 << 0,
    RANGED = 1 << 1,
    TOTAL = 1 << 2,
    REMEMBER = 1 << 3,
    FIXED = 1 << 4,
    GIVEN = 1 << 5, /* travels only with the answer, as a result does */
    READS = 1 << 6,
    WRITES = 1 << 7,
    BULK = 1 << 8, /* its elements are plain numbers */
    FLAT = 1 << 9, /* its elements hold no pointers */
    TERMINATED = 1 << 10,
    OPTIONAL = 1 << 11,
    KEPT = 1 << 12,
    OWNED = 1 << 13,
    BRIEF = 1 << 14,
    STATEFUL = 1 << 15, /* it points to a struct with a STATE at `offset` */
    MOVES = 1 << 16,
    RARELY = 1 << 17,
    STARTS = 1 << 18,
    ENDS = 1 << 19,
    NEW = 1 << 20,
    BORROWED = 1 << 21,
    RESETS = 1 << 22,
    AS_COOKIE = 1 << 23,
    HAS_ERROR = 1 << 24,
    VARIABLE = 1 << 25, /* it points to the data symbol `name` */
    PURE = 1 << 26,
    CONSUMED = 1 << 27, /* only the tracer reads it */
    ONLY_NUMBERS = 1 << 28, /* a function with a result, and nothing to check */
};

/* Where a length comes from. BEHIND follows the pointer at `offset`, and adds `inner`. */
struct amount {
    enum { NOTHING, CONSTANT, BESIDE, BEHIND, REMEMBERED, TEXT } from;
    uint8_t size, is_signed;
    uint32_t offset, inner;
};

struct field {
    uint32_t offset;
    const struct type *type;
    uint64_t when; /* for a case of a CHOICE */
};

struct type {
    enum kind kind;
    uint32_t flags, size;
    /* Which handle, cookie or callback; the step of a terminated array; or, for the record of a
     * function, whether it takes a callback. */
    uint32_t number;
    uint32_t offset;
    uint32_t count;
    const struct field *fields; /* each comes after those that it depends on */
    const struct type *target;
    struct amount length, times, used;
    int64_t least, most;
    int64_t value; /* the terminator, or the error */
    const char *name;
};

/* Its record has one word for each argument, after that of the result. */
struct function {
    const char *name;
    const struct type *record;
    uint32_t flags;
    union word error;
    /* Calls `target` with the words, and stores its result. */
    void (*invoke)(void (*target)(void), union word *words);
};

struct description {
    const char *name;
    const char *real; /* the library's file */
    const char *host; /* the program that it runs in */
    uint32_t index;   /* among the walls of one command */
    uint32_t is_stateless; /* all its state is in its handles and streams */
    uint32_t function_count, callback_count;
    const struct function *functions, *callbacks;
    uint64_t time_limit; /* nanoseconds */
};

extern const struct description wall_description;

/* What the generated functions call: the first two in the program, the last in the library. */
void wall_call(uint32_t function, union word *words);
_Noreturn void wall_undescribed(const char *name);
void wall_call_back(uint32_t callback, uint32_t slot, union word *words);
/* Generated for the library's side: CALLBACKS_OF_A_TYPE functions for each type of callback. */
extern void (*const wall_trampolines[])(void);

#endif
