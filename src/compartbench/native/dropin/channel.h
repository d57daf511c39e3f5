/* The memory that a program shares with a library: one channel for each of its threads.
 *
 * The first half of a channel is a stack of messages. Each side counts its own way through it, so
 * no offset is ever taken from the other. The second half is for input that is copied only when
 * the library touches it: past EAGER bytes, it faults there and asks for more. */
#ifndef DROPIN_CHANNEL_H
#define DROPIN_CHANNEL_H

#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SPINS
#define SPINS 0
#endif

/* What the library's process finds open when it starts. */
enum { MEMORY_DESCRIPTOR = 3, SOCKET_DESCRIPTOR, FAMILY_DESCRIPTOR };
enum { CHANNELS = 512, EAGER = 1 << 20, PAGE = 1 << 16 };
enum side { PROGRAM, LIBRARY };
/* Further values of `turn`, on which the program acts. CRASHED has the signal added. */
enum { WANTS_INPUT = 2, CRASHED = 64 };
enum message { CALL = 1, RETURN, CALL_BACK, FILE_REQUEST, FORK };
enum file_request { FILE_READ, FILE_WRITE, FILE_SEEK, FILE_CLOSE, FILE_BUFFER, FILE_UNREAD,
                    FILE_FAILED, FILE_ENDED, FILE_FLUSH };
enum { MOST_FILE_BYTES = 1 << 20, MOST_FILE_TOKENS = 1 << 24 };
/* Where a moving pointer ended up. */
enum { IN_ITS_BUFFER, IN_LENT_BUFFER, NOWHERE };

/* A short call and its answer touch the first cache line alone. */
struct channel {
    _Atomic uint32_t turn;
    _Atomic uint8_t asleep[2];
    _Atomic uint16_t wanted_pages;
    _Atomic uint32_t core[2]; /* where each side was last seen, counted from 1 */
    unsigned char messages[];
};

struct shape {
    uint64_t channel_size;
    uint32_t channels;
};

/* How a memory of `size` bytes is divided. A small one has fewer channels. */
static inline struct shape shape_of(uint64_t size) {
    uint32_t channels = size >> 37 ? CHANNELS : size >> 28 ? 16 : 2;
    return (struct shape){size / channels, channels};
}

static inline unsigned char *guard_of(struct channel *channel, uint64_t size) {
    return (unsigned char *)channel + size / 2 + EAGER;
}

static inline uint64_t heading(enum message message, uint32_t number, int error) {
    return message | (uint64_t)(uint16_t)error << 16 | (uint64_t)number << 32;
}
static inline unsigned message_in(uint64_t word) { return word & 0xffff; }
static inline int errno_in(uint64_t word) { return (int)(word >> 16 & 0xfff); }
static inline uint32_t number_in(uint64_t word) { return (uint32_t)(word >> 32); }

static inline void hand_over(struct channel *channel, enum side to, uint32_t turn) {
    channel->turn = turn;
    if (channel->asleep[to])
        syscall(SYS_futex, &channel->turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static inline int has_turn(uint32_t turn, enum side side) {
    return (turn == LIBRARY) == (side == LIBRARY);
}

static inline uint32_t note_core(struct channel *channel, enum side side) {
    uint32_t core = (uint32_t)sched_getcpu() + 1;
    if (channel->core[side] != core)
        channel->core[side] = core;
    return core;
}

/* It gives up early if the other side is waiting for this very core. */
static inline int spin_for_turn(struct channel *channel, enum side side) {
    for (int spin = 1; spin <= SPINS; spin++) {
        if (has_turn(channel->turn, side))
            return 1;
        if (spin == 64 && note_core(channel, side) == channel->core[!side])
            return 0;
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
    if (!has_turn(turn, side))
        syscall(SYS_futex, &channel->turn, FUTEX_WAIT, turn, limit, NULL, 0);
    channel->asleep[side] = 0;
    if (SPINS)
        note_core(channel, side);
    return has_turn(channel->turn, side);
}

#endif
