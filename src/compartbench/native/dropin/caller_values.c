/* How the program's side sends and receives the values that differ between the sides. */
#define _GNU_SOURCE
#include "caller.h"

enum { LEAST_EAGER = 2048 };

/* What we hold of the library's memory, in bytes. */
static uint64_t mirrored;

void side_refuse(struct call *call, const char *why) {
    struct frame *frame = root_of(call);
    frame->why = why;
    while (call->end->call != &frame->call)
        call_finish(call->end->call);
    _longjmp(frame->refused, 1);
}

uint64_t side_name(struct call *call, const struct type *type, void *place, void *scope,
                   uint64_t size) {
    struct frame *frame = root_of(call);
    frame->offered += size;
    if (call->answering && type->flags & BULK) {
        frame->call.lent = pointer_at(place);
        frame->call.lent_size = size;
    }
    if ((type->flags & (KEPT | WRITES)) == (KEPT | WRITES)) {
        frame->watched = type->target;
        frame->watched_place = pointer_at(place);
    }
    frame->moved |= (type->flags & (STATEFUL | MOVES)) == (STATEFUL | MOVES);
    return type->flags & STATEFUL ? name_stream(call, type, pointer_at(place), scope) : 1;
}

static void *mirror_block(struct call *call, struct block **chain, uint64_t size) {
    const uint64_t bookkeeping = 96;
    if (__atomic_add_fetch(&mirrored, size + bookkeeping, __ATOMIC_RELAXED) > 2 * MOST_RECEIVED) {
        __atomic_sub_fetch(&mirrored, size + bookkeeping, __ATOMIC_RELAXED);
        side_refuse(call, "it has returned more than 2 GiB of its own memory");
    }
    return allocate(call, chain, size);
}

/* A copy stands for one address of the library's, so it lasts as long as the original would. It
 * is never freed, so no answer can leave the program with a dangling pointer. */
static void *mirror(struct call *call, const struct type *type, uint64_t name, uint64_t size) {
    name = type->flags & BRIEF ? thread_of(call)->index : name;
    pthread_mutex_lock(&wall_lock);
    union word *found = index_find(MIRRORS, type, name);
    struct block *block = found ? found->pointer : NULL;
    pthread_mutex_unlock(&wall_lock);
    if (!block || block->size < size) {
        mirror_block(call, &block, block && size < 2 * block->size ? 2 * block->size : size);
        pthread_mutex_lock(&wall_lock);
        index_add(MIRRORS, type, name)->pointer = block;
        pthread_mutex_unlock(&wall_lock);
    }
    return block->bytes;
}

/* A value with pointers of its own is copied anew each time, so it cannot be made to loop. */
struct tree {
    struct block *blocks;
    uint64_t remote, generation;
};

static void *plant(struct call *call, uint64_t name, uint64_t size) {
    struct block *first = NULL;
    struct tree *tree = mirror_block(call, &first, sizeof *tree);
    *tree = (struct tree){first, name, thread_of(call)->link->generation};
    void *root = mirror_block(call, &tree->blocks, size);
    call->keeping = &tree->blocks;
    pthread_mutex_lock(&wall_lock);
    index_add(TREES, root, 0)->pointer = tree;
    pthread_mutex_unlock(&wall_lock);
    return root;
}

static void send_released(struct call *call, void *place) {
    void *root = pointer_at(place);
    pthread_mutex_lock(&wall_lock);
    union word *found = index_find(TREES, root, 0);
    struct tree tree = found ? *(struct tree *)found->pointer : (struct tree){0};
    index_remove(TREES, root, 0);
    pthread_mutex_unlock(&wall_lock);
    for (struct block *block = tree.blocks; block; block = block->next)
        __atomic_sub_fetch(&mirrored, block->size + 96, __ATOMIC_RELAXED);
    free_blocks(&tree.blocks);
    if (root && tree.generation != thread_of(call)->link->generation)
        side_refuse(call, "it was asked to free memory that this life of the library did not give");
    put(call, tree.remote);
}

void *side_place(struct call *call, const struct type *type, uint64_t name, uint64_t size,
                 unsigned char *shared) {
    (void)shared;
    if (size > MOST_RECEIVED || (call->allocated += size + 32) > MOST_RECEIVED)
        side_refuse(call, "it sent more than 1 GiB at once");
    if (type->flags & OWNED) {
        void *pointer = calloc(1, size + 1);
        if (!pointer)
            side_refuse(call, "there is no memory for its values");
        return pointer;
    }
    if (call->keeping)
        return mirror_block(call, call->keeping, size);
    if (!call->answering && !(type->flags & KEPT))
        return allocate(call, &call->temporary, size);
    int is_tree = !(type->flags & FLAT) || type->flags & KEPT;
    return is_tree ? plant(call, name, size) : mirror(call, type, name, size);
}

static uint64_t *consumed_by(struct call *call) {
    uint64_t *history = thread_of(call)->consumed;
    return &history[(size_t)(call->function - wall_description.functions) % 16];
}

/* A caller may offer a whole mapped file, of which the call reads a few bytes. So we send twice
 * what the function has lately read, and the rest when the library touches it. */
static void send_input(struct call *call, const unsigned char *input, uint64_t size) {
    struct frame *frame = root_of(call);
    struct end *end = call->end;
    uint64_t eager = call->moves & RARELY ? 0 : 2 * *consumed_by(call) + LEAST_EAGER;
    eager = eager < EAGER ? eager : EAGER;
    if (size <= eager || frame->input || call->outer) {
        put(call, size);
        memcpy(reserve(call, size), input, size);
        end->bytes += size;
        return;
    }
    if (size > end->size / 2 - EAGER)
        side_refuse(call, "its buffers are larger than the channel");
    put(call, eager);
    memcpy(guard_of(end->channel, end->size) - eager, input, eager);
    end->bytes += eager;
    frame->input = input + eager;
    frame->input_eager = eager;
    frame->input_size = size - eager;
}

static void send_moving(struct call *call, const struct type *type, void *place, void *scope) {
    unsigned char *pointer = call->moves & MOVES ? pointer_at(place) : NULL;
    uint64_t length = amount_of(call, &type->length, scope);
    uint64_t at = type->used.from ? amount_of(call, &type->used, scope) : 0;
    uint64_t size = pointer && at < length ? length - at : 0;
    /* Less room only makes a stream stop sooner. */
    uint64_t most = call->end->size / 4;
    if (size > most && (type->flags & WRITES || call->moves & RARELY))
        size = most;
    struct note note = {type, pointer ? pointer + at : NULL, NULL, size, type->used.from ? at : length};
    put(call, pointer ? size + 1 : 0);
    if (pointer && type->flags & WRITES)
        note.shared = reserve(call, size);
    else if (pointer)
        send_input(call, note.pointer, size);
    root_of(call)->offered += call->moves & RARELY || type->flags & WRITES ? 0 : size;
    push_note(call, note);
}

static void receive_moved(struct call *call, const struct type *type, void *place, void *scope) {
    struct note note = next_note(call);
    uint64_t where = get(call);
    uint64_t used = get(call);
    if (where != IN_ITS_BUFFER) {
        if (type->flags & WRITES || type->used.from || !call->function->record->number ||
            (where == IN_LENT_BUFFER ? !call->lent || used > call->lent_size : where != NOWHERE))
            side_refuse(call, "a pointer has moved out of its buffer");
        store_pointer(call, place, where == NOWHERE ? NULL : call->lent + used);
        set_amount(call, &type->length, scope, where == NOWHERE ? 0 : call->lent_size - used);
        return;
    }
    if (used > note.count)
        side_refuse(call, "a pointer has moved out of its buffer");
    if (note.shared) {
        memcpy(note.pointer, note.shared, used);
        call->produced += used;
        call->end->bytes += used;
    } else if (note.count) {
        uint64_t fading = *consumed_by(call) - *consumed_by(call) / 16;
        *consumed_by(call) = used > fading ? used : fading;
    }
    if (type->used.from) {
        set_amount(call, &type->used, scope, note.before + used);
        return;
    }
    set_amount(call, &type->length, scope, note.before - used);
    if (used)
        store_pointer(call, place, note.pointer + used);
}

/* The library offers room, which the program fills and then announces with a second call. */
static void receive_room(struct call *call, const struct type *type, void *place, void *scope) {
    struct object *owner = root_of(call)->owner;
    uint64_t remote = get(call);
    uint64_t size = amount_of(call, &type->length, scope);
    if (!owner || !remote) {
        store_pointer(call, place, NULL);
        return;
    }
    if (!owner->room || owner->room->size < size) {
        free_blocks(&owner->room);
        owner->room_size = 0;
        allocate(call, &owner->room, size);
    }
    owner->remote_room = remote;
    owner->room_size = size;
    store_pointer(call, place, owner->room->bytes);
}

static void send_filled(struct call *call, const struct type *type, void *place) {
    struct frame *frame = root_of(call);
    struct object *owner = frame->owner;
    uint64_t value = number_at(place, type->size, (type->flags & SIGNED) != 0);
    uint64_t size = owner && value <= owner->room_size ? value : 0;
    put(call, value);
    put(call, size);
    if (!size)
        return;
    put(call, owner->remote_room);
    memcpy(reserve(call, size), owner->room->bytes, size);
    call->end->bytes += size;
    frame->offered += size;
}

void side_send(struct call *call, const struct type *type, void *place, void *scope) {
    switch (type->kind) {
    case MOVING:
        send_moving(call, type, place, scope);
        break;
    case HANDLE:
        send_handle(call, type, place);
        break;
    case COOKIE:
        send_cookie(call, type, place);
        break;
    case CALLBACK:
        send_callback(call, type, place);
        break;
    case RELEASED:
        send_released(call, place);
        break;
    case FILLED:
        send_filled(call, type, place);
        break;
    case DESCRIPTOR:
    case STREAM:
    case PATH:
        send_file(call, type, place, scope);
        break;
    default:
        break;
    }
}

void side_receive(struct call *call, const struct type *type, void *place, void *scope) {
    if (type->kind == HANDLE)
        receive_handle(call, type, place);
    else if (type->kind == COOKIE)
        receive_cookie(call, type, place);
    else if (type->kind == ROOM)
        receive_room(call, type, place, scope);
    else
        side_refuse(call, "it sent a kind of value that only the program can");
}

/* A callback leaves its handles as they are. */
void side_send_moved(struct call *call, const struct type *type, void *place, void *scope) {
    (void)call, (void)type, (void)place, (void)scope;
}

void side_receive_moved(struct call *call, const struct type *type, void *place, void *scope) {
    if (type->kind == MOVING)
        receive_moved(call, type, place, scope);
    else if (type->kind == STATE)
        receive_state(call, place, scope);
    else
        refresh_handle(call, type, place);
}
