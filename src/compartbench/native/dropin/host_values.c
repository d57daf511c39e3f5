/* How the library's side sends and receives the values that differ between the sides. */
#define _GNU_SOURCE
#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* An argument that the library holds on to, until its handle or stream ends or gets another. */
struct kept {
    struct kept *next;
    void *owner;
    const struct type *type;
    struct block *blocks;
    void *value;
};

static struct kept *all_kept;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

static struct request *request_of(struct call *call) { return (struct request *)call; }
static void *address_in(uint64_t word) { return pointer_at(&word); }
static uint64_t word_for(const void *address) { return number_at(&address, sizeof address, 0); }

uint64_t side_name(struct call *call, const struct type *type, void *place, void *scope,
                   uint64_t size) {
    (void)call, (void)type, (void)scope, (void)size;
    return word_for(pointer_at(place));
}

static void *allocated(size_t size) {
    void *pointer = calloc(1, size + 1);
    if (!pointer)
        abort();
    return pointer;
}

static void *keep(struct call *call, const struct type *type, uint64_t size) {
    struct request *request = request_of(call);
    struct kept *kept = allocated(sizeof *kept);
    *kept = (struct kept){.next = request->kept, .type = type};
    request->kept = kept;
    call->keeping = &kept->blocks;
    return kept->value = allocate(call, &kept->blocks, size);
}

void *side_place(struct call *call, const struct type *type, uint64_t name, uint64_t size,
                 unsigned char *shared) {
    struct request *request = request_of(call);
    if (type->flags & VARIABLE)
        return dlsym(RTLD_DEFAULT, type->name);
    if (type->flags & STATEFUL) {
        void *stream = name == 1 ? allocated(size) : address_in(name);
        request->owner = request->owner ? request->owner : stream;
        request->restarted |= (type->flags & STARTS) != 0;
        request->moved |= (type->flags & MOVES) != 0;
        return stream;
    }
    if (type->flags & OWNED)
        return allocated(size);
    if (call->keeping)
        return allocate(call, call->keeping, size);
    if (type->flags & KEPT)
        return keep(call, type, size);
    if (call->answering) {
        call->lent_size = size;
        return call->lent = allocate(call, &request->lent, size);
    }
    return shared ? shared : allocate(call, &call->temporary, size);
}

static void note_ended(struct call *call, void *owner) {
    void **slot = request_of(call)->ended;
    while (*slot && slot < request_of(call)->ended + 3)
        slot++;
    *slot = owner;
}

static int has_ended(const struct request *request, const void *owner) {
    for (int index = 0; index < 4; index++)
        if (owner && request->ended[index] == owner)
            return 1;
    return 0;
}

static int is_replaced(const struct request *request, const struct kept *old) {
    if (request->restarted && old->owner == request->owner)
        return 1;
    for (const struct kept *kept = request->kept; kept; kept = kept->next)
        if (old->owner && old->owner == request->owner && kept->type == old->type)
            return 1;
    return 0;
}

static void send_watched(struct request *request) {
    struct kept *kept = all_kept;
    while (kept && !(kept->owner == request->owner && kept->type->flags & WRITES))
        kept = kept->next;
    put(&request->call, kept != NULL);
    if (kept)
        send_value(&request->call, kept->type->target, kept->value, NULL);
}

void settle_request(struct request *request) {
    free_blocks(&request->lent);
    if (!request->moved && !request->restarted && !request->kept && !request->ended[0])
        return;
    pthread_mutex_lock(&kept_lock);
    if (request->moved)
        send_watched(request);
    for (struct kept **at = &all_kept, *kept; (kept = *at);) {
        if (has_ended(request, kept->owner) || is_replaced(request, kept)) {
            *at = kept->next;
            free_blocks(&kept->blocks);
            free(kept);
        } else {
            at = &kept->next;
        }
    }
    for (struct kept *kept; (kept = request->kept);) {
        request->kept = kept->next;
        kept->owner = request->owner;
        kept->next = all_kept;
        all_kept = kept;
    }
    pthread_mutex_unlock(&kept_lock);
}

static void receive_moving(struct call *call, const struct type *type, void *place, void *scope) {
    uint64_t word = get(call);
    struct note note = {.type = type, .count = word ? word - 1 : 0};
    if (word) {
        uint64_t sent = type->flags & WRITES ? note.count : get(call);
        note.pointer = sent == note.count ? reserve(call, sent)
                                          : guard_of(call->end->channel, call->end->size) - sent;
    }
    note.before = type->used.from ? amount_of(call, &type->used, scope) : 0;
    if (word && (note.count || !type->used.from))
        set_amount(call, &type->length, scope, note.before + note.count);
    store_pointer(call, place, word ? note.pointer - note.before : NULL);
    push_note(call, note);
}

static void send_moved(struct call *call, const struct type *type, void *place, void *scope) {
    struct note note = next_note(call);
    unsigned char *pointer = pointer_at(place);
    if (call->lent && type->flags & READS && !type->used.from) {
        put(call, pointer ? IN_LENT_BUFFER : NOWHERE);
        put(call, pointer ? call->lent_size - amount_of(call, &type->length, scope) : 0);
        return;
    }
    put(call, IN_ITS_BUFFER);
    if (!note.pointer)
        put(call, 0);
    else if (type->used.from)
        put(call, amount_of(call, &type->used, scope) - note.before);
    else
        put(call, note.count - amount_of(call, &type->length, scope));
}

static void send_front(struct call *call, const struct type *type, void *handle) {
    int answering = call->answering;
    call->answering = 1;
    if (type->target && handle)
        send_value(call, type->target, handle, handle);
    call->answering = answering;
}

void side_send(struct call *call, const struct type *type, void *place, void *scope) {
    (void)scope;
    struct request *request = request_of(call);
    put(call, word_for(pointer_at(place)));
    if (type->kind != HANDLE)
        return;
    send_front(call, type, pointer_at(place));
    request->owner = request->owner ? request->owner : pointer_at(place);
}

static void receive_filled(struct call *call, const struct type *type, void *place) {
    uint64_t value = get(call);
    uint64_t size = get(call);
    store(call, place, &value, type->size);
    if (size) {
        void *room = address_in(get(call));
        memcpy(room, reserve(call, size), size);
    }
}

void side_receive(struct call *call, const struct type *type, void *place, void *scope) {
    struct request *request = request_of(call);
    if (type->kind == STATE)
        return;
    if (type->kind == MOVING) {
        receive_moving(call, type, place, scope);
        return;
    }
    if (type->kind == FILLED) {
        receive_filled(call, type, place);
        return;
    }
    union word word = {get(call)};
    if (type->kind == HANDLE && !request->owner)
        request->owner = word.pointer;
    if (type->kind == HANDLE && type->flags & ENDS)
        note_ended(call, word.pointer);
    if (type->kind == CALLBACK && word.u64)
        word.function = wall_trampolines[type->number * CALLBACKS_OF_A_TYPE + word.u64 - 1];
    if (type->kind == DESCRIPTOR)
        word.i32 = descriptor_for(word.u64);
    if (type->kind == STREAM)
        word.pointer = file_for(word.u64);
    if (type->kind == PATH && word.u64) {
        own_server->opened_file = word.i64;
        word.pointer = reserve(call, get(call));
    }
    store(call, place, &word, type->size);
}

void side_send_moved(struct call *call, const struct type *type, void *place, void *scope) {
    if (type->kind == MOVING) {
        send_moved(call, type, place, scope);
    } else if (type->kind == HANDLE) {
        send_front(call, type, type->flags & ENDS ? NULL : pointer_at(place));
    } else if (pointer_at(place)) {
        put(call, word_for(scope));
    } else {
        /* The state is the last of its struct's fields to be sent. */
        put(call, 0);
        note_ended(call, scope);
        free(scope);
    }
}

void side_receive_moved(struct call *call, const struct type *type, void *place, void *scope) {
    (void)call, (void)type, (void)place, (void)scope;
}
