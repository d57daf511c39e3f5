/* The shared memory between a program and a library in another process. */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum side { LIBRARY, PROGRAM };
enum { CHANNEL_DESCRIPTOR = 3, BUFFER_SPACE = 64 << 20, MOST_SLOTS = 16 };

#ifndef SPINS
#define SPINS 0
#endif

/* A parameter takes one slot, and a buffer two: its offset and its size. */
union slot {
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    double f64;
};

/* A short call touches the first cache line alone. */
struct channel {
    _Atomic uint32_t turn;
    _Atomic uint32_t asleep[2];
    uint32_t function;
    union slot slots[MOST_SLOTS];
    _Alignas(64) unsigned char buffers[BUFFER_SPACE];
};

static inline void hand_over(struct channel *channel, enum side to) {
    channel->turn = to;
    if (channel->asleep[to])
        syscall(SYS_futex, &channel->turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static inline int spin_for_turn(struct channel *channel, enum side side) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (channel->turn == side)
            return 1;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
    return 0;
}

/* Returns whether it is our turn; if not, `limit` has passed or something woke us early. */
static inline int sleep_for_turn(struct channel *channel, enum side side,
                                 const struct timespec *limit) {
    channel->asleep[side] = 1;
    uint32_t turn = channel->turn;
    if (turn != side)
        syscall(SYS_futex, &channel->turn, FUTEX_WAIT, turn, limit, NULL, 0);
    channel->asleep[side] = 0;
    return channel->turn == side;
}

/* Generated for each library: makes the call that the channel describes. */
void dispatch(struct channel *channel);

#endif
