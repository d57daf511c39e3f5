#define _GNU_SOURCE
#include "marshal.h"

#include <stdlib.h>

static void *place_of(const struct amount *amount, void *scope) {
    unsigned char *place = (unsigned char *)scope + amount->offset;
    if (amount->from == BESIDE)
        return place;
    place = pointer_at(place);
    return place ? place + amount->inner : NULL;
}

static uint64_t raw_amount(struct call *call, const struct amount *amount, void *scope) {
    if (amount->from == CONSTANT)
        return amount->offset;
    if (amount->from == REMEMBERED)
        return call->end->remembered;
    const void *place = place_of(amount, scope);
    return place ? number_at(place, amount->size, amount->is_signed) : 0;
}

/* A negative length is an error code, or one that the callee refuses: nothing goes with it. */
uint64_t amount_of(struct call *call, const struct amount *amount, void *scope) {
    uint64_t value = raw_amount(call, amount, scope);
    return amount->is_signed && (int64_t)value < 0 ? 0 : value;
}

void set_amount(struct call *call, const struct amount *amount, void *scope, uint64_t value) {
    void *place = place_of(amount, scope);
    if (place)
        store(call, place, &value, amount->size);
}

static uint64_t product(struct call *call, uint64_t one, uint64_t other) {
    uint64_t result;
    if (__builtin_mul_overflow(one, other, &result))
        side_refuse(call, "a length overflows");
    return result;
}

static uint64_t scaled(struct call *call, const struct type *type, const struct amount *amount,
                       void *scope) {
    uint64_t count = amount_of(call, amount, scope);
    return type->times.from ? product(call, count, amount_of(call, &type->times, scope)) : count;
}

/* A terminator is the value of an element, or of its first field. */
static size_t terminator_size(const struct type *element) {
    if (element->kind != RECORD)
        return element->size;
    const struct field *first = element->fields;
    while (first->offset)
        first++;
    return terminator_size(first->type);
}

static uint64_t count_until_end(const struct type *type, const unsigned char *elements) {
    size_t size = terminator_size(type->target);
    if (type->target->size == 1 && !type->value)
        return strlen((const char *)elements);
    uint64_t count = 0;
    while (memcmp(elements + count * type->target->size, &type->value, size) != 0)
        count++;
    return count;
}

static const struct type *chosen(struct call *call, const struct type *type, void *scope) {
    uint64_t value = raw_amount(call, &type->length, scope);
    for (uint32_t index = 0; index < type->count; index++)
        if (type->fields[index].when == value)
            return type->fields[index].type;
    return type->target;
}

/* The results of a function stay out of its request; those in a struct that is itself a result
 * go with it. */
static int travels(const struct call *call, const struct type *type) {
    return !(type->flags & GIVEN) || call->answering;
}

static int comes_back(const struct call *call, const struct type *type) {
    return (type->flags & (WRITES | KEPT)) == WRITES && !call->answering;
}

static void descend(struct call *call) {
    if (++call->depth > MOST_DEPTH)
        side_refuse(call, "its values are nested too deeply");
}

static void send_pointer(struct call *call, const struct type *type, void *place, void *scope) {
    unsigned char *pointer = pointer_at(place);
    unsigned char *shared = NULL;
    uint64_t count = 0;
    uint32_t moves = call->moves;
    if (pointer) {
        int terminated = (type->flags & TERMINATED) != 0;
        count = terminated ? count_until_end(type, pointer) : scaled(call, type, &type->length, scope);
        uint64_t size = product(call, count, type->target->size);
        put(call, side_name(call, type, place, scope, size));
        if (terminated)
            put(call, count);
        if (type->flags & REMEMBER)
            call->end->remembered = count;
        if (type->flags & BULK && (type->flags & READS || comes_back(call, type)))
            shared = reserve(call, size + (terminated ? type->target->size : 0));
        if (shared && type->flags & READS) {
            memcpy(shared, pointer, size);
            call->end->bytes += size;
        }
    } else {
        put(call, 0);
    }
    if (comes_back(call, type))
        push_note(call, (struct note){type, pointer, shared, count, 0});
    if (pointer && (type->flags & (READS | BULK)) == READS) {
        descend(call);
        call->moves = type->flags & (MOVES | RARELY);
        for (uint64_t index = 0; index < count; index++)
            send_value(call, type->target, pointer + index * type->target->size, scope);
        call->moves = moves;
        call->depth--;
    }
    if (type->flags & OWNED) {
        free(pointer);
        memset(place, 0, sizeof pointer);
    }
}

static void receive_pointer(struct call *call, const struct type *type, void *place, void *scope) {
    uint64_t name = get(call);
    unsigned char *pointer = NULL;
    unsigned char *shared = NULL;
    uint64_t count = 0;
    size_t each = type->target->size;
    struct block **keeping = call->keeping;
    if (name) {
        int terminated = (type->flags & TERMINATED) != 0;
        count = terminated ? get(call) : scaled(call, type, &type->length, scope);
        if (terminated && (count % type->number || count > UINT32_MAX))
            side_refuse(call, "a list has a length that it cannot have");
        if (type->flags & REMEMBER)
            call->end->remembered = count;
        uint64_t size = product(call, count + terminated, each);
        if (type->flags & BULK && (type->flags & READS || comes_back(call, type)))
            shared = reserve(call, size);
        pointer = side_place(call, type, name, size, shared);
        if (shared && type->flags & READS) {
            if (pointer != shared)
                memcpy(pointer, shared, count * each);
            call->end->bytes += size;
        } else if (shared && !type->used.from) {
            memset(pointer, 0, size);
        }
        if (terminated)
            memcpy(pointer + count * each, &type->value, terminator_size(type->target));
    } else if (!(type->flags & OPTIONAL) &&
               (type->flags & TERMINATED || scaled(call, type, &type->length, scope))) {
        side_refuse(call, "a pointer is null that may not be");
    }
    if (comes_back(call, type))
        push_note(call, (struct note){type, pointer, shared, count, 0});
    if (pointer && (type->flags & (READS | BULK)) == READS) {
        descend(call);
        for (uint64_t index = 0; index < count; index++)
            receive_value(call, type->target, pointer + index * each, scope);
        call->depth--;
    }
    call->keeping = keeping;
    store_pointer(call, place, pointer);
}

static void receive_number(struct call *call, const struct type *type, void *place, void *scope) {
    uint64_t word = get(call);
    uint64_t value = number_at(&word, type->size, (type->flags & SIGNED) != 0);
    if (type->flags & RANGED && ((int64_t)value < type->least || (int64_t)value > type->most))
        side_refuse(call, "a number is outside its range");
    if (type->used.from && (int64_t)value > (int64_t)amount_of(call, &type->used, scope))
        side_refuse(call, "a number is outside its range");
    if (type->flags & TOTAL && call->answering && value > call->produced &&
        value - call->produced > number_at(place, type->size, 0))
        side_refuse(call, "a total grew by more than was written");
    if (type->flags & REMEMBER)
        call->end->remembered = value;
    store(call, place, &value, type->size);
}

static const struct note *note_on(const struct call *call, const struct type *type) {
    for (size_t index = call->first_note; index < call->end->note_count; index++)
        if (call->end->notes[index].type == type)
            return &call->end->notes[index];
    return NULL;
}

static void send_inside(struct call *call, const struct type *type, void *place) {
    const unsigned char *pointer = pointer_at(place);
    const struct note *note = note_on(call, type->target);
    put(call, pointer && note ? 1 + (uint64_t)(pointer - note->pointer) : 0);
}

static void receive_inside(struct call *call, const struct type *type, void *place) {
    uint64_t word = get(call);
    const struct note *note = note_on(call, type->target);
    if (word && (!note || !note->pointer || word - 1 >= note->count * note->type->target->size))
        side_refuse(call, "a pointer is outside its buffer");
    store_pointer(call, place, word ? note->pointer + (word - 1) : NULL);
}

void send_value(struct call *call, const struct type *type, void *place, void *scope) {
    unsigned char *bytes = place;
    switch (type->kind) {
    case NUMBER:
        if (type->flags & REMEMBER)
            call->end->remembered = number_at(place, type->size, (type->flags & SIGNED) != 0);
        put(call, number_at(place, type->size, 0));
        break;
    case IGNORED:
        break;
    case RECORD:
        for (const struct field *field = type->fields; field < type->fields + type->count; field++)
            if (travels(call, field->type))
                send_value(call, field->type, bytes + field->offset, place);
        break;
    case ARRAY:
        for (size_t index = 0; index < type->count; index++)
            send_value(call, type->target, bytes + index * type->target->size, scope);
        break;
    case POINTER:
        send_pointer(call, type, place, scope);
        break;
    case CHOICE:
        send_value(call, chosen(call, type, scope), place, scope);
        break;
    case INSIDE:
        send_inside(call, type, place);
        break;
    default:
        side_send(call, type, place, scope);
    }
}

void receive_value(struct call *call, const struct type *type, void *place, void *scope) {
    unsigned char *bytes = place;
    switch (type->kind) {
    case NUMBER:
        receive_number(call, type, place, scope);
        break;
    case IGNORED:
        break;
    case RECORD:
        for (const struct field *field = type->fields; field < type->fields + type->count; field++)
            if (travels(call, field->type))
                receive_value(call, field->type, bytes + field->offset, place);
        break;
    case ARRAY:
        for (size_t index = 0; index < type->count; index++)
            receive_value(call, type->target, bytes + index * type->target->size, scope);
        break;
    case POINTER:
        receive_pointer(call, type, place, scope);
        break;
    case CHOICE:
        receive_value(call, chosen(call, type, scope), place, scope);
        break;
    case INSIDE:
        receive_inside(call, type, place);
        break;
    default:
        side_receive(call, type, place, scope);
    }
}

/* The answer is the same walk on both sides, so one function does it for either. */
struct direction {
    int sending;
    void (*value)(struct call *, const struct type *, void *, void *);
    void (*moved)(struct call *, const struct type *, void *, void *);
};

static void answer(struct call *call, const struct direction *way, const struct type *type,
                   void *place, void *scope, int writable);

static void answer_bulk(struct call *call, int sending, const struct note *note, void *scope) {
    const struct type *type = note->type;
    uint64_t count = note->count;
    if (type->used.from == TEXT) {
        if (sending)
            put(call, count = count ? strnlen((char *)note->pointer, count - 1) + 1 : 0);
        else
            count = get(call);
    } else if (type->used.from) {
        count = scaled(call, type, &type->used, scope);
    }
    if (count > note->count && type->flags & BRIEF)
        count = note->count;
    if (count > note->count && !sending)
        side_refuse(call, "a length is larger than its buffer");
    if (count > note->count)
        return;
    uint64_t size = count * type->target->size;
    if (note->pointer != note->shared)
        memcpy(sending ? note->shared : note->pointer, sending ? note->pointer : note->shared, size);
    if (type->used.from == TEXT && note->count)
        note->pointer[count ? count - 1 : 0] = '\0';
    call->end->bytes += size;
}

static void answer_pointer(struct call *call, const struct direction *way, void *scope) {
    struct note note = next_note(call);
    const struct type *element = note.type->target;
    if (note.pointer && note.shared) {
        answer_bulk(call, way->sending, &note, scope);
        return;
    }
    for (uint64_t index = 0; note.pointer && index < note.count; index++) {
        void *place = note.pointer + index * element->size;
        if (note.type->flags & READS)
            answer(call, way, element, place, scope, 1);
        else
            way->value(call, element, place, scope);
    }
}

static void answer(struct call *call, const struct direction *way, const struct type *type,
                   void *place, void *scope, int writable) {
    unsigned char *bytes = place;
    int is_plain = type->kind == NUMBER || type->kind == HANDLE || type->kind == COOKIE;
    if (type->flags & GIVEN || (is_plain && writable && !(type->flags & FIXED))) {
        way->value(call, type, place, scope);
    } else if (type->kind == RECORD) {
        for (const struct field *field = type->fields; field < type->fields + type->count; field++)
            answer(call, way, field->type, bytes + field->offset, place, writable);
    } else if (type->kind == ARRAY) {
        for (size_t index = 0; index < type->count; index++)
            answer(call, way, type->target, bytes + index * type->target->size, scope, writable);
    } else if (type->kind == POINTER && (type->flags & (WRITES | KEPT)) == WRITES) {
        answer_pointer(call, way, scope);
    } else if (type->kind == MOVING || type->kind == STATE || type->kind == HANDLE) {
        way->moved(call, type, place, scope);
    }
}

void send_request(struct call *call, union word *words) {
    call->moves = MOVES;
    send_value(call, call->function->record, words, words);
}

void receive_request(struct call *call, union word *words) {
    receive_value(call, call->function->record, words, words);
}

void send_answer(struct call *call, union word *words) {
    static const struct direction way = {1, send_value, side_send_moved};
    call->answering = 1;
    answer(call, &way, call->function->record, words, words, 0);
}

void receive_answer(struct call *call, union word *words) {
    static const struct direction way = {0, receive_value, side_receive_moved};
    call->answering = 1;
    answer(call, &way, call->function->record, words, words, 0);
}
