/* What a call holds while it lasts: its memory, its notes, and the changes that it may undo. */
#define _GNU_SOURCE
#include "marshal.h"

#include <stdlib.h>

void *allocate(struct call *call, struct block **chain, size_t size) {
    /* One more byte, so that even a counted text ends. */
    struct block *block = calloc(1, sizeof *block + size + 1);
    if (!block)
        side_refuse(call, "there is no memory for its values");
    block->next = *chain;
    block->size = size;
    *chain = block;
    return block->bytes;
}

void free_blocks(struct block **chain) {
    while (*chain) {
        struct block *block = *chain;
        *chain = block->next;
        free(block);
    }
}

static void *grown(struct call *call, void *list, size_t *room, size_t size) {
    void *larger = realloc(list, (2 * *room + 32) * size);
    if (!larger)
        side_refuse(call, "there is no memory for its values");
    *room = 2 * *room + 32;
    return larger;
}

void push_note(struct call *call, struct note note) {
    struct end *end = call->end;
    if (end->note_count == end->note_room)
        end->notes = grown(call, end->notes, &end->note_room, sizeof note);
    end->notes[end->note_count++] = note;
}

struct note next_note(struct call *call) {
    if (call->next_note >= call->end->note_count)
        side_refuse(call, "its answer does not match the request");
    return call->end->notes[call->next_note++];
}

void store(struct call *call, void *place, const void *value, size_t size) {
    struct end *end = call->end;
    /* Deeper down, an answer fills only memory that it has just allocated. */
    if (call->answering && !call->depth) {
        if (end->change_count == end->change_room)
            end->changes = grown(call, end->changes, &end->change_room, sizeof *end->changes);
        end->changes[end->change_count++] = (struct change){place, number_at(place, size, 0), size};
    }
    if (size == sizeof(uint64_t))
        memcpy(place, value, sizeof(uint64_t));
    else
        memcpy(place, value, size);
}

void call_begin(struct call *call, struct end *end, const struct function *function) {
    *call = (struct call){.end = end, .outer = end->call, .function = function, .start = end->at,
                          .first_note = end->note_count, .next_note = end->note_count,
                          .first_change = end->change_count};
    end->call = call;
}

void call_undo(struct call *call) {
    for (struct end *end = call->end; end->change_count > call->first_change;) {
        struct change *change = &end->changes[--end->change_count];
        memcpy(change->place, &change->value, change->size);
    }
}

void call_finish(struct call *call) {
    struct end *end = call->end;
    free_blocks(&call->temporary);
    end->at = call->start;
    end->note_count = call->first_note;
    end->change_count = call->first_change;
    end->call = call->outer;
}
