/* Linked into a library's process, where it damages the messages that go to the program. The
 * program sets errno before each call, and that seeds the damage. */
#define _GNU_SOURCE
#include "host.h"

void __real_send_answer(struct call *call, union word *words);
void __real_send_request(struct call *call, union word *words);
void __real_receive_request(struct call *call, union word *words);

static uint64_t state;

static uint64_t next(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 29) ^ state << 35;
}

static uint64_t damaged(uint64_t word) {
    const uint64_t edges[] = {0, 1, 2, UINT64_MAX, INT32_MAX, UINT32_MAX, 1 << 20, UINT64_C(1) << 63};
    switch (next() % 5) {
    case 0:
        return edges[next() % 8];
    case 1:
        return word + next() % 17 - 8;
    case 2:
        return word ^ UINT64_C(1) << next() % 64;
    case 3:
        return next() % 300;
    default:
        return next();
    }
}

static void damage(struct call *call, uint64_t from, unsigned one_in) {
    uint64_t *words = (uint64_t *)((char *)call->end->channel + from);
    uint64_t count = (call->end->at - from) / 8 + 1;
    if (next() % one_in)
        return;
    int is_all_random = next() % 8 == 0;
    for (uint64_t index = 1; is_all_random && index < count + 32; index++)
        words[index] = damaged(words[index]);
    for (uint64_t times = 1 + next() % 2; times; times--) {
        uint64_t index = next() % count;
        words[index] = damaged(words[index]);
    }
}

void __wrap_receive_request(struct call *call, union word *words) {
    state = state * 31 + *(uint64_t *)((char *)call->end->channel + call->end->at - 8);
    __real_receive_request(call, words);
}

void __wrap_send_answer(struct call *call, union word *words) {
    uint64_t from = call->end->at - 8;
    __real_send_answer(call, words);
    damage(call, from, 10);
}

void __wrap_send_request(struct call *call, union word *words) {
    uint64_t from = call->end->at - 16;
    __real_send_request(call, words);
    damage(call, from, 12);
}
