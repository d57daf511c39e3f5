/* One call to the library: the request, its callbacks, and the answer or the error. */
#define _GNU_SOURCE
#include "caller.h"

#include <errno.h>
#include <signal.h>

/* A call gets 10 s more for each MiB that it is given. */
enum { NANOSECONDS_PER_BYTE = 10000, LOOK_EVERY = 20000000 };
enum { MOST_ANSWERS = 4096, LARGE_CALL = 64 << 20 };

const uint64_t *wall_time_limit;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void count(_Atomic uint64_t *counter, uint64_t more) {
    atomic_fetch_add_explicit(counter, more, memory_order_relaxed);
}

static void sleep_until_turn(struct frame *frame) {
    const struct timespec look_every = {.tv_nsec = LOOK_EVERY};
    struct call *call = &frame->call;
    uint64_t limit = wall_time_limit ? *wall_time_limit : wall_description.time_limit;
    limit += frame->offered * NANOSECONDS_PER_BYTE;
    uint64_t waited = 0;
    for (uint64_t last = 0; !sleep_for_turn(call->end->channel, PROGRAM, &look_every);) {
        /* Time in which the whole program was stopped does not count. */
        uint64_t passed = last ? now() - last : 0;
        waited += passed < 5 * LOOK_EVERY ? passed : LOOK_EVERY;
        last = now();
        if (!link_is_alive(thread_of(call)->link))
            side_refuse(call, "the library's process ended");
        if (waited > limit)
            side_refuse(call, "the library's process gave no answer, and was stopped");
    }
}

static void send_more_input(struct call *call, struct frame *frame) {
    struct end *end = frame->call.end;
    uint64_t wanted = (uint64_t)end->channel->wanted_pages * PAGE;
    wanted = wanted < frame->input_size ? wanted : frame->input_size;
    if (wanted <= frame->input_sent)
        side_refuse(call, "it read past the end of its input");
    memcpy(guard_of(end->channel, end->size) + frame->input_sent, frame->input + frame->input_sent,
           wanted - frame->input_sent);
    end->bytes += wanted - frame->input_sent;
    frame->input_sent = wanted;
}

static const char *crash(uint32_t turn) {
    switch (turn - CRASHED) {
    case SIGSEGV:
        return "the library's process was killed by SIGSEGV";
    case SIGABRT:
        return "the library's process was killed by SIGABRT";
    case SIGBUS:
        return "the library's process was killed by SIGBUS";
    case SIGILL:
        return "the library's process was killed by SIGILL";
    default:
        return "the library's process crashed";
    }
}

/* Hands the channel over, and gives the heading of the library's next message. */
uint64_t await_library(struct frame *frame) {
    struct channel *channel = frame->call.end->channel;
    for (;;) {
        if (!frame->is_handed_over)
            hand_over(channel, LIBRARY, LIBRARY);
        if (frame->is_handed_over || !spin_for_turn(channel, PROGRAM))
            sleep_until_turn(frame);
        frame->is_handed_over = 0;
        uint32_t turn = channel->turn;
        if (turn == PROGRAM)
            return get(&frame->call);
        if (turn != WANTS_INPUT)
            side_refuse(&frame->call, crash(turn));
        /* Only the outermost call has input that is still to be sent. */
        struct frame *outermost = frame;
        while (outermost->call.outer)
            outermost = root_of(outermost->call.outer);
        send_more_input(&frame->call, outermost);
    }
}

static void serve_callback(struct call *call, uint64_t heading_word) {
    uint32_t number = number_in(heading_word);
    struct grant *grant = find_grant(call, CALLBACK, number, get(call));
    if (!grant)
        side_refuse(call, "it called a function that it was never given");
    void (*target)(void) = grant->value.function;
    union word words[MOST_WORDS];
    call->function = &wall_description.callbacks[number];
    memset(words, 0, call->function->record->size);
    receive_request(call, words);
    errno = errno_in(heading_word);
    call->function->invoke(target, words);
    put(call, heading(RETURN, 0, errno));
    /* A call that the callback made may have ended the library. */
    if (thread_of(call)->link->ended)
        side_refuse(call, "the library's process ended");
    send_answer(call, words);
}

static uint64_t converse(struct frame *frame) {
    struct end *end = frame->call.end;
    for (;;) {
        uint64_t start = end->at;
        uint64_t word = await_library(frame);
        if (message_in(word) == RETURN)
            return word;
        struct served served = {.root = frame};
        call_begin(&served.call, end, NULL);
        served.call.start = start;
        count(&thread_of(&frame->call)->row->callbacks, 1);
        if (message_in(word) == CALL_BACK)
            serve_callback(&served.call, word);
        else if (message_in(word) == FILE_REQUEST)
            serve_file(&served.call, number_in(word));
        else
            side_refuse(&served.call, "its answer makes no sense");
        call_finish(&served.call);
    }
}

/* The library keeps the place of a result, and writes it as the stream moves on. */
static void receive_watched(struct frame *frame) {
    struct object *stream = frame->owner ? frame->owner : frame->made;
    if (stream && frame->watched) {
        stream->watched = frame->watched;
        stream->watched_place = frame->watched_place;
    }
    if (frame->moved && get(&frame->call)) {
        if (!stream || !stream->watched)
            side_refuse(&frame->call, "its answer does not match the request");
        receive_value(&frame->call, stream->watched, stream->watched_place, NULL);
    }
}

static int cross(struct frame *frame, uint32_t number, union word *words, int error) {
    struct call *call = &frame->call;
    put(call, heading(CALL, number, error));
    send_request(call, words);
    frame->crossed = 1;
    error = errno_in(converse(frame));
    receive_answer(call, words);
    receive_watched(frame);
    return error;
}

static void give_errors(const struct function *function, union word *words) {
    const struct type *record = function->record;
    for (const struct field *field = record->fields; field < record->fields + record->count; field++) {
        void *place = field->type->flags & HAS_ERROR ? words[field->offset / 8].pointer : NULL;
        if (place)
            memcpy(place, &field->type->value, field->type->target->size);
    }
    words[0] = function->error;
}

static int fail(struct frame *frame, union word *words) {
    const struct function *function = frame->call.function;
    struct thread *thread = thread_of(&frame->call);
    call_undo(&frame->call);
    if (frame->crossed) {
        count(&thread->row->faults, !thread->link->ended);
        link_end(thread->link);
    }
    if (!(function->flags & HAS_ERROR))
        stop_program(function->name, frame->why);
    if (frame->crossed || !strstr(frame->why, "life of the library"))
        report_fault(function->name, frame->why);
    give_errors(function, words);
    return EIO;
}

/* A pure function has at most one argument, a number. */
static int recall(const struct function *function, union word *words) {
    static _Thread_local struct row *row;
    pthread_mutex_lock(&wall_lock);
    union word *found = index_find(ANSWERS, function, words[1].u64);
    if (found)
        words[0] = *found;
    pthread_mutex_unlock(&wall_lock);
    row = row ? row : next_row();
    count(&row->answered_here, found != NULL);
    return found != NULL;
}

static void remember(const struct function *function, const union word *words) {
    static unsigned remembered;
    pthread_mutex_lock(&wall_lock);
    if (remembered < MOST_ANSWERS) {
        *index_add(ANSWERS, function, words[1].u64) = words[0];
        remembered++;
    }
    pthread_mutex_unlock(&wall_lock);
}

/* A call of plain numbers that is answered at once needs no frame. Otherwise the full path takes
 * over, and writes the same request again. */
static int call_quickly(struct thread *thread, uint32_t number, union word *words, int *error) {
    struct channel *channel = thread->end.channel;
    volatile uint64_t *message = (volatile uint64_t *)channel->messages;
    uint32_t length = wall_description.functions[number].record->count;
    message[0] = heading(CALL, number, *error);
    for (uint32_t index = 1; index < length; index++)
        message[index] = words[index].u64;
    hand_over(channel, LIBRARY, LIBRARY);
    count(&thread->row->calls, 1);
    if (!spin_for_turn(channel, PROGRAM) || channel->turn != PROGRAM)
        return 0;
    uint64_t answer = message[length];
    if (message_in(answer) != RETURN)
        return 0;
    words[0].u64 = message[length + 1];
    *error = errno_in(answer);
    return 1;
}

/* Apart from call_fully, so that no variable of that one lives across the jump. */
static int attempt(struct frame *frame, uint32_t number, union word *words, int error) {
    if (_setjmp(frame->refused))
        return fail(frame, words);
    return cross(frame, number, words, error);
}

__attribute__((noinline)) static void call_fully(uint32_t number, union word *words, int is_quick) {
    const struct function *function = &wall_description.functions[number];
    int error = errno;
    if (function->flags & PURE && recall(function, words))
        return;
    struct thread *thread = is_quick ? own_thread : thread_attached(__builtin_frame_address(0));
    void *outer_stack = thread->stack;
    thread->stack = __builtin_frame_address(0);
    struct frame frame;
    memset(&frame.root, 0, offsetof(struct frame, refused) - offsetof(struct frame, root));
    frame.root = &frame;
    frame.is_handed_over = is_quick;
    call_begin(&frame.call, &thread->end, function);
    error = attempt(&frame, number, words, error);
    if (function->flags & PURE && !frame.why)
        remember(function, words);
    settle_objects(&frame);
    call_finish(&frame.call);
    thread->stack = outer_stack;
    count(&thread->row->calls, frame.crossed && !is_quick);
    if (thread->end.bytes && !frame.call.outer) {
        count(&thread->row->bytes, thread->end.bytes);
        /* Give back the pages of a rare large call. */
        if (thread->end.bytes > LARGE_CALL)
            madvise((char *)thread->end.channel + PAGE, thread->end.size - PAGE, MADV_REMOVE);
        thread->end.bytes = 0;
    }
    errno = error;
}

void wall_call(uint32_t number, union word *words) {
    struct thread *thread = own_thread;
    int is_quick = SPINS && thread && thread->link && !thread->link->ended && !thread->end.call &&
                   (wall_description.functions[number].flags & (ONLY_NUMBERS | PURE)) == ONLY_NUMBERS;
    if (!is_quick || !call_quickly(thread, number, words, &errno))
        call_fully(number, words, is_quick);
}
