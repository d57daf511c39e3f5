#define _GNU_SOURCE
#include "turns.h"

#include "../harness/pin.h"
#include "../tree.h"
#include "child.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SEATS = 256 };

static struct seat {
    pid_t process;
    int channel; /* -1 once it has left */
    int result;
} seats[MAX_SEATS];
static size_t seat_count;

/* In a seat: its end of the channel. */
static int own_channel = -1;

int turn_wait(void) {
    char token = 't';
    return own_channel < 0 ||
           (write(own_channel, &token, 1) == 1 && read(own_channel, &token, 1) == 1);
}

void turn_leave(void) {
    if (own_channel >= 0)
        close(own_channel);
    own_channel = -1;
}

static __attribute__((noreturn)) void be_seat(const struct trial *trial, int channel, int result) {
    for (size_t index = 0; index < seat_count; index++) {
        close(seats[index].channel);
        close(seats[index].result);
    }
    if (dup2(result, STDOUT_FILENO) < 0)
        die("set up a seat");
    close(result);
    own_channel = channel;
    join_workspace();
    child_forget_all();
    trial_init();
    _exit(!trial_run(trial) || fflush(stdout) != 0);
}

static void add_seat(const struct trial *trial) {
    int channel[2];
    int result[2];
    errno = E2BIG;
    if (seat_count == MAX_SEATS ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0 ||
        pipe2(result, O_CLOEXEC) < 0)
        die("make a seat");
    struct seat *seat = &seats[seat_count++];
    *seat = (struct seat){.channel = channel[0], .result = result[0]};
    seat->process = fork();
    if (seat->process == 0)
        be_seat(trial, channel[1], result[1]);
    if (seat->process < 0)
        die("fork");
    close(channel[1]);
    close(result[1]);
}

static void give_turn(const struct seat *seat) {
    if (seat->channel >= 0)
        (void)!write(seat->channel, "t", 1);
}

/* Returns whether it wants another turn. */
static int await_turn_end(struct seat *seat) {
    char token;
    if (seat->channel >= 0 && read(seat->channel, &token, 1) != 1) {
        close(seat->channel);
        seat->channel = -1;
    }
    return seat->channel >= 0;
}

static void shuffle(size_t *order, uint64_t *seed) {
    for (size_t index = 0; index < seat_count; index++) {
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        size_t other = (size_t)(*seed >> 33) % (index + 1);
        order[index] = order[other];
        order[other] = index;
    }
}

static void hand_out_turns(uint64_t seed) {
    size_t order[MAX_SEATS] = {0};
    int waiting = 0;
    for (size_t index = 0; index < seat_count; index++)
        await_turn_end(&seats[index]);
    for (size_t index = 0; index < seat_count; index++)
        give_turn(&seats[index]);
    for (size_t index = 0; index < seat_count; index++)
        waiting |= await_turn_end(&seats[index]);
    while (waiting) {
        shuffle(order, &seed);
        waiting = 0;
        for (size_t index = 0; index < seat_count; index++) {
            give_turn(&seats[order[index]]);
            waiting |= await_turn_end(&seats[order[index]]);
        }
    }
}

static int print_result(const struct seat *seat) {
    static char text[1 << 16];
    int status;
    for (ssize_t length; (length = read(seat->result, text, sizeof text)) > 0;)
        fwrite(text, 1, (size_t)length, stdout);
    close(seat->result);
    return waitpid(seat->process, &status, 0) == seat->process && status == 0;
}

int turns_run(char *group) {
    uint64_t seed = strtoull(strsep(&group, "/"), NULL, 10);
    const char *cores = strsep(&group, "/");
    core_set usual;
    /* On the workloads' core, so that it never falls idle between two turns. */
    int pinned = cores && *cores && GET_CORES(&usual) == 0 && pin_to_cores(cores, -1) == 0;
    fflush(stdout);
    for (seat_count = 0; group;)
        add_seat(plan_trial(strsep(&group, ",")));
    hand_out_turns(seed);

    int complete = 1;
    for (size_t index = 0; index < seat_count; index++)
        complete &= print_result(&seats[index]);
    if (pinned)
        (void)SET_CORES(&usual);
    /* A seat that was killed has left its processes to us. */
    if (!complete)
        do
            tree_kill_children();
        while (wait(NULL) > 0);
    return complete;
}
