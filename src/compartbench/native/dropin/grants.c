/* Cookies and callbacks. The library gets tokens, which hold only in calls on the handle that they
 * were given with, and on handles that were made from that one. */
#define _GNU_SOURCE
#include "caller.h"

/* Far from any address, so that a token is never taken for a handle. */
#define FIRST_COOKIE (UINT64_C(0x7e57) << 48)

static struct grant *lasting;
static uint64_t last_cookie, last_file;

static struct grant *in_list(struct grant *grant, enum kind kind, uint32_t number,
                             const uint64_t *token) {
    for (; grant; grant = grant->next)
        if (grant->kind == kind && grant->number == number && (!token || grant->token == *token))
            return grant;
    return NULL;
}

/* With no token, any one will do. */
static struct grant *search(struct call *call, enum kind kind, uint32_t number,
                            const uint64_t *token) {
    struct frame *frame = root_of(call);
    pthread_mutex_lock(&wall_lock);
    struct grant *found = in_list(frame->grants, kind, number, token);
    for (struct object *object = frame->owner; object && !found; object = object->parent)
        found = in_list(object->grants, kind, number, token);
    found = found ? found : in_list(lasting, kind, number, token);
    pthread_mutex_unlock(&wall_lock);
    return found;
}

struct grant *find_grant(struct call *call, enum kind kind, uint32_t number, uint64_t token) {
    return search(call, kind, number, &token);
}

/* A callback's token is the slot of its trampoline, which it keeps for good. */
static uint64_t slot_for(uint32_t number, union word value) {
    for (uint64_t slot = 1; slot <= CALLBACKS_OF_A_TYPE; slot++) {
        union word *held = index_add(ANSWERS, &wall_description.callbacks[number], slot);
        if (!held->function)
            *held = value;
        if (held->function == value.function)
            return slot;
    }
    stop_program(wall_description.callbacks[number].name,
                 "the program uses more than 32 functions as this callback");
}

struct grant *add_grant(struct call *call, const struct type *type, union word value) {
    struct frame *frame = root_of(call);
    int is_file = type->kind >= DESCRIPTOR;
    enum kind kind = is_file ? DESCRIPTOR : type->kind;
    struct grant **list = frame->owner ? &frame->owner->grants : &frame->grants;
    list = type->flags & KEPT ? &lasting : type->flags & BRIEF ? &frame->grants : list;
    pthread_mutex_lock(&wall_lock);
    struct grant *grant = is_file ? NULL : in_list(*list, kind, type->number, NULL);
    while (grant && grant->value.pointer != value.pointer)
        grant = in_list(grant->next, kind, type->number, NULL);
    if (!grant) {
        grant = malloc(sizeof *grant);
        if (!grant)
            stop_program("the wall", "there is no memory left");
        *grant = (struct grant){*list, kind, type->number, type->flags, 0, value, -1};
        if (is_file)
            grant->token = 1 + last_file++ % (MOST_FILE_TOKENS - 1);
        else if (value.pointer)
            grant->token = kind == COOKIE ? FIRST_COOKIE + 16 * ++last_cookie
                                          : slot_for(type->number, value);
        *list = grant;
    }
    pthread_mutex_unlock(&wall_lock);
    return grant;
}

void keep_grants(struct grant **from, struct grant **to) {
    while (*from) {
        struct grant *grant = *from;
        if (grant->flags & BRIEF) {
            from = &grant->next;
            continue;
        }
        *from = grant->next;
        grant->next = *to;
        *to = grant;
    }
}

void drop_grants(struct grant **grants) {
    while (*grants) {
        struct grant *grant = *grants;
        *grants = grant->next;
        if (grant->kind == DESCRIPTOR && grant->flags & NEW)
            close_lent_file(grant);
        free(grant);
    }
}

void send_cookie(struct call *call, const struct type *type, void *place) {
    put(call, add_grant(call, type, (union word){.pointer = pointer_at(place)})->token);
}

void receive_cookie(struct call *call, const struct type *type, void *place) {
    uint64_t token = get(call);
    struct grant *grant = find_grant(call, COOKIE, type->number, token);
    void *pointer = grant ? grant->value.pointer : handle_as_cookie(call, token);
    int unset = !token && (type->flags & OPTIONAL || !search(call, COOKIE, type->number, NULL));
    if (!grant && !pointer && !unset)
        side_refuse(call, "it named user data that it was never given");
    store_pointer(call, place, pointer);
}

void send_callback(struct call *call, const struct type *type, void *place) {
    union word value;
    memcpy(&value, place, sizeof value);
    put(call, value.function ? add_grant(call, type, value)->token : 0);
}
