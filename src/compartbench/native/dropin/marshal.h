/* Moves the values of one call through a channel. Both sides run the same code, since a callback
 * is a call the other way. All that is received is read once, and checked. */
#ifndef MARSHAL_H
#define MARSHAL_H

#include "channel.h"
#include "tables.h"

#include <string.h>

/* The most that one message can make its receiver allocate, and how deep its values can nest. */
#define MOST_RECEIVED (UINT64_C(1) << 30)
enum { MOST_DEPTH = 600 };

struct block {
    struct block *next;
    size_t size;
    _Alignas(16) unsigned char bytes[];
};

/* What the answer needs to know of a pointer that went with the request. */
struct note {
    const struct type *type;
    unsigned char *pointer, *shared;
    uint64_t count;
    uint64_t before; /* the value of a moving buffer's counter */
};

/* The old value of something that an answer changed. */
struct change {
    void *place;
    uint64_t value;
    size_t size;
};

/* A thread's end of its channel. The lists are stacks, of which each call has a part. */
struct end {
    struct channel *channel;
    uint64_t size, at;
    struct note *notes;
    size_t note_count, note_room;
    struct change *changes;
    size_t change_count, change_room;
    uint64_t remembered, bytes;
    struct call *call;
};

struct call {
    struct end *end;
    struct call *outer;
    const struct function *function;
    uint64_t start, allocated, produced;
    size_t first_note, next_note, first_change;
    int depth, answering;
    uint32_t moves;           /* MOVES and RARELY, of the pointer that is being followed */
    struct block *temporary;  /* freed when the call ends */
    struct block **keeping;   /* where the parts of a kept value go */
    unsigned char *lent;      /* the last buffer that a callback answered with */
    uint64_t lent_size;
};

void call_begin(struct call *call, struct end *end, const struct function *function);
void call_finish(struct call *call);
/* Takes back what a refused answer has changed. */
void call_undo(struct call *call);

void send_request(struct call *call, union word *words);
void receive_request(struct call *call, union word *words);
void send_answer(struct call *call, union word *words);
void receive_answer(struct call *call, union word *words);
/* `scope` is the record that holds the value, in which its length is found. */
void send_value(struct call *call, const struct type *type, void *place, void *scope);
void receive_value(struct call *call, const struct type *type, void *place, void *scope);

uint64_t amount_of(struct call *call, const struct amount *amount, void *scope);
void store(struct call *call, void *place, const void *value, size_t size);
void *allocate(struct call *call, struct block **chain, size_t size);
void free_blocks(struct block **chain);

/* Each side has its own of these. */
_Noreturn void side_refuse(struct call *call, const char *why);
/* The word, never 0, that stands for a pointer which is sent. */
uint64_t side_name(struct call *call, const struct type *type, void *place, void *scope,
                   uint64_t size);
/* Memory for what a received pointer leads to. It may be `shared`, where that is given. */
void *side_place(struct call *call, const struct type *type, uint64_t name, uint64_t size,
                 unsigned char *shared);
void side_send(struct call *call, const struct type *type, void *place, void *scope);
void side_receive(struct call *call, const struct type *type, void *place, void *scope);

static inline unsigned char *reserve(struct call *call, uint64_t size) {
    struct end *end = call->end;
    uint64_t step = size < 64 ? 8 : 64;
    uint64_t at = (end->at + step - 1) & ~(step - 1);
    if (size > end->size / 2 - at)
        side_refuse(call, "its buffers are larger than the channel");
    end->at = at + size;
    return (unsigned char *)end->channel + at;
}

static inline void put(struct call *call, uint64_t word) {
    *(volatile uint64_t *)reserve(call, sizeof word) = word;
}

static inline uint64_t get(struct call *call) {
    return *(volatile uint64_t *)reserve(call, sizeof(uint64_t));
}

static inline void *pointer_at(const void *place) {
    void *pointer;
    memcpy(&pointer, place, sizeof pointer);
    return pointer;
}

static inline void store_pointer(struct call *call, void *place, void *pointer) {
    store(call, place, &pointer, sizeof pointer);
}

static inline uint64_t number_at(const void *place, size_t size, int is_signed) {
    union word word;
    switch (size) {
    case 1:
        memcpy(&word, place, 1);
        return is_signed ? (uint64_t)(int64_t)word.i8 : word.u8;
    case 2:
        memcpy(&word, place, 2);
        return is_signed ? (uint64_t)(int64_t)word.i16 : word.u16;
    case 4:
        memcpy(&word, place, 4);
        return is_signed ? (uint64_t)(int64_t)word.i32 : word.u32;
    default:
        memcpy(&word, place, 8);
        return word.u64;
    }
}

/* For MOVING, whose two sides differ. A note's `pointer` is where the unread part starts. */
void push_note(struct call *call, struct note note);
struct note next_note(struct call *call);
void set_amount(struct call *call, const struct amount *amount, void *scope, uint64_t value);
void side_send_moved(struct call *call, const struct type *type, void *place, void *scope);
void side_receive_moved(struct call *call, const struct type *type, void *place, void *scope);

#endif
