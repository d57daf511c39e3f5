/* Handles and streams. The program never holds an address of the library's, only our objects. */
#define _GNU_SOURCE
#include "caller.h"

/* Macros in headers read the start of some handles, and find zeros unless it is described. */
enum { LEAST_FRONT = 64, MOST_OBJECTS = 1 << 22 };
#define STALE "it was given something that an earlier life of the library made"

unsigned live_objects;

static struct object *known(const void *front) {
    union word *found = front ? index_find(BY_FRONT, front, 0) : NULL;
    return found ? found->pointer : NULL;
}

static int is_current(struct call *call, const struct object *object) {
    return object->generation == thread_of(call)->link->generation && !object->superseded;
}

static void release(struct object *object) {
    while (object && --object->users == 0) {
        struct object *parent = object->parent;
        drop_grants(&object->grants);
        free_blocks(&object->room);
        free(object);
        object = parent;
    }
}

static struct object *at_remote(struct call *call, uint32_t number, uint64_t remote) {
    union word *found = index_find(BY_REMOTE, NULL, remote ^ (uint64_t)number << 48);
    struct object *object = found ? found->pointer : NULL;
    return object && object->number == number && is_current(call, object) ? object : NULL;
}

static void forget(struct object *object) {
    if (known(object->front) != object)
        return;
    uint64_t key = object->remote ^ (uint64_t)object->number << 48;
    union word *found = index_find(BY_REMOTE, NULL, key);
    if (found && found->pointer == object)
        index_remove(BY_REMOTE, NULL, key);
    index_remove(BY_FRONT, object->front, 0);
    live_objects--;
    release(object);
}

static struct object *make(struct call *call, enum kind kind, uint64_t remote, size_t front) {
    struct frame *frame = root_of(call);
    struct object *object = NULL;
    if (live_objects < MOST_OBJECTS)
        object = calloc(1, sizeof *object + (front > LEAST_FRONT ? front : LEAST_FRONT));
    if (!object) {
        pthread_mutex_unlock(&wall_lock);
        side_refuse(call, "it has made too many handles");
    }
    object->kind = kind;
    object->remote = remote;
    object->generation = thread_of(call)->link->generation;
    object->users = 1;
    index_add(BY_FRONT, object->front, 0)->pointer = object;
    live_objects++;
    if (!frame->made) {
        frame->made = object;
        object->users++;
    }
    return object;
}

static void hold(struct object **holder, struct object *object) {
    if (*holder)
        return;
    *holder = object;
    object->users++;
}

uint64_t name_stream(struct call *call, const struct type *type, void *stream, void *scope) {
    struct frame *frame = root_of(call);
    unsigned char *state = (unsigned char *)stream + type->offset;
    const void *like = type->used.from ? pointer_at((char *)scope + type->used.offset) : NULL;
    if (like) {
        memmove(stream, like, type->target->size);
        memset(state, 0, sizeof(void *));
    }
    pthread_mutex_lock(&wall_lock);
    struct object *object = known(pointer_at(state));
    /* Before its start, a struct may hold anything, even another stream's state. */
    if (object && (object->kind != STATE || (type->flags & STARTS && object->home != stream)))
        object = NULL;
    int stale = object && !is_current(call, object);
    if (stale && type->flags & (STARTS | ENDS)) {
        forget(object);
        object = NULL;
    }
    if (object && !stale) {
        hold(&frame->owner, object);
        object->home = stream;
        object->watched = type->flags & STARTS ? NULL : object->watched;
    }
    uint64_t name = object ? object->remote : 1;
    pthread_mutex_unlock(&wall_lock);
    if (!object && pointer_at(state))
        memset(state, 0, sizeof(void *));
    if (stale && !(type->flags & STARTS))
        side_refuse(call, STALE);
    return name;
}

void receive_state(struct call *call, void *place, void *stream) {
    uint64_t remote = get(call);
    pthread_mutex_lock(&wall_lock);
    struct object *object = known(pointer_at(place));
    if (object && !remote)
        hold(&root_of(call)->ending, object);
    if (!object && remote) {
        object = make(call, STATE, remote, 0);
        object->home = stream;
    }
    pthread_mutex_unlock(&wall_lock);
    store_pointer(call, place, remote ? object->front : NULL);
}

void send_handle(struct call *call, const struct type *type, void *place) {
    struct frame *frame = root_of(call);
    void *front = pointer_at(place);
    const char *problem = NULL;
    uint64_t remote = 0;
    pthread_mutex_lock(&wall_lock);
    struct object *object = known(front);
    if (object && object->kind == HANDLE && object->number == type->number) {
        remote = object->remote;
        problem = is_current(call, object) ? NULL : STALE;
        hold(&frame->owner, object);
        if (type->flags & ENDS)
            hold(&frame->ending, object);
        if (type->flags & RESETS)
            drop_grants(&object->grants);
        object->is_cookie = type->flags & AS_COOKIE || (object->is_cookie && !(type->flags & RESETS));
    } else if (front) {
        problem = "it was given a handle that the library did not make, or that has ended";
    }
    pthread_mutex_unlock(&wall_lock);
    if (problem)
        side_refuse(call, problem);
    put(call, remote);
}

static void receive_front(struct call *call, const struct type *type, void *front) {
    int answering = call->answering;
    call->answering = 1;
    call->depth++;
    receive_value(call, type->target, front, front);
    call->depth--;
    call->answering = answering;
}

void receive_handle(struct call *call, const struct type *type, void *place) {
    uint64_t remote = get(call);
    if (!remote && !(type->flags & OPTIONAL))
        side_refuse(call, "a handle is null that may not be");
    if (!remote) {
        store_pointer(call, place, NULL);
        return;
    }
    pthread_mutex_lock(&wall_lock);
    struct object *object = at_remote(call, type->number, remote);
    /* The library has freed the old one along with something else, and uses its address again. */
    if (object && type->flags & NEW)
        object->superseded = 1;
    if (type->flags & NEW || (!object && type->flags & BORROWED)) {
        object = make(call, HANDLE, remote, type->target ? type->target->size : 0);
        object->number = type->number;
        if (root_of(call)->owner) {
            hold(&object->parent, root_of(call)->owner);
            object->is_cookie = object->parent->is_cookie;
        }
        index_add(BY_REMOTE, NULL, remote ^ (uint64_t)type->number << 48)->pointer = object;
    }
    pthread_mutex_unlock(&wall_lock);
    if (!object)
        side_refuse(call, "it named a handle that it never gave out");
    if (type->target)
        receive_front(call, type, object->front);
    store_pointer(call, place, object->front);
}

void refresh_handle(struct call *call, const struct type *type, void *place) {
    if (type->target && !(type->flags & ENDS) && pointer_at(place))
        receive_front(call, type, pointer_at(place));
}

void *handle_as_cookie(struct call *call, uint64_t remote) {
    struct object *object = root_of(call)->owner;
    while (object && !(object->is_cookie && object->remote == remote))
        object = object->parent;
    return object ? object->front : NULL;
}

/* What a call without a handle was granted goes to the handle that it made, or ends with it. */
void settle_objects(struct frame *frame) {
    if (!frame->owner && !frame->made && !frame->ending && !frame->grants)
        return;
    pthread_mutex_lock(&wall_lock);
    if (frame->made && !frame->why)
        keep_grants(&frame->grants, &frame->made->grants);
    drop_grants(&frame->grants);
    if (frame->made && frame->why)
        forget(frame->made);
    /* A stream whose end was refused is the program's still, and can be ended again. */
    if (frame->ending && (!frame->why || frame->ending->kind == HANDLE))
        forget(frame->ending);
    // NOLINTBEGIN(clang-analyzer-unix.Malloc): each of the three is counted as a user.
    release(frame->owner);
    release(frame->made);
    release(frame->ending);
    // NOLINTEND(clang-analyzer-unix.Malloc)
    pthread_mutex_unlock(&wall_lock);
}
