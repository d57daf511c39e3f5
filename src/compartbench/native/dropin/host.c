/* The process that a library lives in: a thread for each channel, which serves calls. */
#define _GNU_SOURCE
#include "host.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

_Thread_local struct server *own_server;
static struct server servers[CHANNELS];
static unsigned char *memory;
static struct shape shape;
static int memory_file = MEMORY_DESCRIPTOR, fork_socket = SOCKET_DESCRIPTOR;
static union word *targets;

void side_refuse(struct call *call, const char *why) {
    (void)call, (void)why;
    abort();
}

/* The scheduler keeps two threads that wake each other on one core, where neither can spin. So we
 * step aside, but only now and then, since every core may be busy. */
static int left_shared_core(struct channel *channel) {
    enum { MEETINGS_FOR_A_MOVE = 128 };
    static _Thread_local unsigned meetings;
    cpu_set_t allowed;
    if (!SPINS || note_core(channel, LIBRARY) != channel->core[PROGRAM] ||
        meetings++ % MEETINGS_FOR_A_MOVE || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return 0;
    cpu_set_t others = allowed;
    CPU_CLR(channel->core[PROGRAM] - 1, &others);
    int moved = sched_setaffinity(0, sizeof others, &others) == 0;
    (void)sched_setaffinity(0, sizeof allowed, &allowed);
    note_core(channel, LIBRARY);
    return moved;
}

static void wait_for_turn(struct channel *channel) {
    if (spin_for_turn(channel, LIBRARY))
        return;
    if (!left_shared_core(channel) || !spin_for_turn(channel, LIBRARY))
        while (!sleep_for_turn(channel, LIBRARY, NULL)) {
        }
}

static void set_guard(struct server *server, uint64_t opened) {
    unsigned char *guard = guard_of(server->end.channel, server->end.size);
    if (mprotect(guard, opened, PROT_READ | PROT_WRITE) < 0 ||
        mprotect(guard + opened, server->end.size / 2 - EAGER - opened, PROT_NONE) < 0)
        abort();
    server->opened = opened;
}

/* The library has touched input that has not been sent yet. */
static int fetch_input(unsigned char *address) {
    if (address < memory || address >= memory + shape.channels * shape.channel_size)
        return 0;
    struct server *server = &servers[(uint64_t)(address - memory) / shape.channel_size];
    struct channel *channel = server->end.channel;
    if (!channel || address < guard_of(channel, shape.channel_size))
        return 0;
    uint64_t touched = (uint64_t)(address - guard_of(channel, shape.channel_size));
    while (atomic_flag_test_and_set(&server->fetching))
        sched_yield();
    if (touched >= server->opened) {
        uint64_t most = (shape.channel_size / 2 - EAGER) / PAGE;
        uint64_t pages = 2 * touched / PAGE + 1 < most ? 2 * touched / PAGE + 1 : most;
        channel->wanted_pages = (uint16_t)pages;
        hand_over(channel, PROGRAM, WANTS_INPUT);
        set_guard(server, pages * PAGE);
        wait_for_turn(channel);
    }
    atomic_flag_clear(&server->fetching);
    return 1;
}

/* To say so is quicker than for the program to find that we are gone. */
static void on_signal(int number, siginfo_t *facts, void *context) {
    (void)context;
    int error = errno;
    if (number == SIGSEGV && facts->si_code == SEGV_ACCERR && fetch_input(facts->si_addr)) {
        errno = error;
        return;
    }
    if (own_server)
        hand_over(own_server->end.channel, PROGRAM, CRASHED + (uint32_t)number);
    _exit(1);
}

static void (*target_of(uint32_t number))(void) {
    if (!targets[number].pointer)
        targets[number].pointer = dlsym(RTLD_NEXT, wall_description.functions[number].name);
    return targets[number].function;
}

static void serve_numbers(struct server *server, uint64_t start, uint64_t word) {
    const struct function *function = &wall_description.functions[number_in(word)];
    volatile uint64_t *message = (volatile uint64_t *)((char *)server->end.channel + server->end.at) - 1;
    uint32_t length = function->record->count;
    union word words[MOST_WORDS];
    for (uint32_t index = 1; index < length; index++)
        words[index].u64 = message[index];
    words[0].u64 = 0;
    server->end.at += (length - 1) * sizeof *message;
    void (*target)(void) = target_of(number_in(word));
    errno = errno_in(word);
    function->invoke(target, words);
    message[length] = heading(RETURN, 0, errno);
    message[length + 1] = words[0].u64;
    server->end.at = start;
}

static void serve_call(struct server *server, uint64_t start, uint64_t word) {
    uint32_t number = number_in(word);
    const struct function *function = &wall_description.functions[number];
    struct request request = {0};
    union word words[MOST_WORDS];
    memset(words, 0, function->record->size);
    call_begin(&request.call, &server->end, function);
    request.call.start = start;
    receive_request(&request.call, words);
    void (*target)(void) = function->invoke ? target_of(number) : NULL;
    errno = errno_in(word);
    if (function->invoke)
        function->invoke(target, words);
    put(&request.call, heading(RETURN, 0, errno));
    send_answer(&request.call, words);
    settle_request(&request);
    call_finish(&request.call);
    if (server->opened && start == sizeof(struct channel))
        set_guard(server, 0);
}

static void *watch_lease(void *unused) {
    while (flock(memory_file, LOCK_SH) < 0 && errno == EINTR) {
    }
    _exit(0);
    return unused;
}

static void start_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument) != 0 || pthread_detach(thread) != 0)
        abort();
}

static void *serve(void *argument);

/* Channels are taken in order, so one idle thread is always enough. */
static void add_server(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t index = 0;
    pthread_mutex_lock(&lock);
    while (index < shape.channels && servers[index].end.channel)
        index++;
    if (index < shape.channels) {
        servers[index].end = (struct end){(struct channel *)(memory + index * shape.channel_size),
                                          shape.channel_size, sizeof(struct channel), .call = NULL};
        start_thread(serve, &servers[index]);
    }
    pthread_mutex_unlock(&lock);
}

static void map_memory(int flags) {
    uint64_t size = (uint64_t)syscall(SYS_lseek, memory_file, 0, SEEK_END);
    memory = mmap(memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, memory_file, 0);
    if (memory == MAP_FAILED)
        abort();
    shape = shape_of(size);
}

static void become_copy(struct server *server, const int descriptors[2]) {
    close(memory_file);
    close(fork_socket);
    memory_file = descriptors[0];
    fork_socket = descriptors[1];
    map_memory(MAP_FIXED);
    set_guard(server, server->opened);
    for (struct server *other = servers; other < servers + shape.channels; other++)
        if (other != server && other->end.channel)
            memset(other, 0, sizeof *other);
    start_thread(watch_lease, NULL);
    add_server();
}

/* Returns whether this is the copy. It forks twice, so that the warden is the copy's parent. */
static int serve_fork(struct server *server, uint64_t start) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(2 * sizeof(int))];
    } control;
    char byte;
    struct iovec data = {&byte, 1};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control,
                             .msg_controllen = sizeof control};
    int descriptors[2];
    if (recvmsg(fork_socket, &message, 0) != 1 || !CMSG_FIRSTHDR(&message))
        abort();
    memcpy(descriptors, CMSG_DATA(&control.header), sizeof descriptors);
    struct call call;
    call_begin(&call, &server->end, NULL);
    call.start = start;
    uint64_t *answer = (uint64_t *)reserve(&call, sizeof *answer);
    call_finish(&call);
    *answer = heading(RETURN, 0, 0);
    pid_t between = fork();
    if (between == 0) {
        pid_t copy = fork();
        if (copy == 0) {
            become_copy(server, descriptors);
            return 1;
        }
        *answer = heading(RETURN, copy < 0 ? 0 : (uint32_t)copy, 0);
        _exit(0);
    }
    if (between > 0)
        waitpid(between, NULL, 0);
    close(descriptors[0]);
    close(descriptors[1]);
    return 0;
}

static uint64_t serve_until_answer(struct server *server) {
    struct call reader = {.end = &server->end};
    for (;;) {
        wait_for_turn(server->end.channel);
        uint64_t start = server->end.at;
        uint64_t word = get(&reader);
        if (message_in(word) == RETURN)
            return word;
        if (message_in(word) == CALL && wall_description.functions[number_in(word)].flags & ONLY_NUMBERS)
            serve_numbers(server, start, word);
        else if (message_in(word) == CALL)
            serve_call(server, start, word);
        else if (serve_fork(server, start))
            continue;
        hand_over(server->end.channel, PROGRAM, PROGRAM);
    }
}

uint64_t await_program(struct server *server) {
    hand_over(server->end.channel, PROGRAM, PROGRAM);
    return serve_until_answer(server);
}

static void *serve(void *argument) {
    struct server *server = own_server = argument;
    set_guard(server, 0);
    while (!sleep_for_turn(server->end.channel, LIBRARY, NULL)) {
    }
    add_server();
    serve_until_answer(server);
    return NULL;
}

void wall_call_back(uint32_t callback, uint32_t slot, union word *words) {
    /* A thread that the library started has no thread of the program to call. */
    if (!own_server)
        abort();
    struct request request = {0};
    struct request *outer = (struct request *)own_server->end.call;
    call_begin(&request.call, &own_server->end, &wall_description.callbacks[callback]);
    put(&request.call, heading(CALL_BACK, callback, errno));
    put(&request.call, slot);
    send_request(&request.call, words);
    int error = errno_in(await_program(own_server));
    receive_answer(&request.call, words);
    if (request.lent && outer) {
        free_blocks(&outer->lent);
        outer->lent = request.lent;
        outer->call.lent = request.call.lent;
        outer->call.lent_size = request.call.lent_size;
    }
    call_finish(&request.call);
    errno = error;
}

int main(void) {
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
        sigaction(signals[index], &action, NULL);
    /* The library's blocks are all that is in this heap, so each stream's end would otherwise give
     * its pages back, for the next one to fault in again. */
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    targets = calloc(wall_description.function_count + 1, sizeof *targets);
    map_memory(0);
    add_server();
    watch_lease(NULL);
}
