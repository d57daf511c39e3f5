/* Starts the library's process, gives each thread a channel to it, and follows the program's forks.
 *
 * A lease is a locked file that only a mapping keeps open. The kernel ends it when we exit, exec or
 * unmap it, whatever the program does to its descriptors. The library's process leaves when its
 * lease ends. Its warden kills it, and all that it forked, when the family's lease does. */
#define _GNU_SOURCE
#include "caller.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Address space only: pages are made as they are used. */
#define LARGEST_MEMORY (UINT64_C(1) << 42)
#define LEAST_MEMORY (UINT64_C(1) << 23)
enum { HIGH_DESCRIPTOR = 200, LEASE_SIZE = 1, SPAWN_STACK = 32 << 10 };

pthread_mutex_t wall_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link *current;
static uint64_t generations;
static pthread_key_t thread_key;
_Thread_local struct thread *own_thread;

static void need(int ok, const char *step) {
    if (!ok)
        stop_program(step, strerror(errno));
}

static void *lease_on(int file) {
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int again = open(path, O_RDONLY | O_CLOEXEC);
    need(again >= 0 && flock(again, LOCK_EX) == 0, "cannot open /proc/self/fd, which a wall needs");
    void *lease = mmap(NULL, LEASE_SIZE, PROT_NONE, MAP_SHARED, again, 0);
    need(lease != MAP_FAILED && close(again) == 0, "cannot map a lease");
    return lease;
}

static uint64_t within_limits(uint64_t size) {
    struct rlimit limit;
    while (size > LEAST_MEMORY && getrlimit(RLIMIT_AS, &limit) == 0 && size > limit.rlim_cur / 4)
        size /= 2;
    while (size > LEAST_MEMORY && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        size /= 2;
    return size;
}

static uint64_t size_of(const struct link *link) {
    return link->shape.channel_size * link->shape.channels;
}

/* Gives the descriptors for the library's side: its memory and its socket. */
static struct link *new_link(uint64_t size, int theirs[2]) {
    struct link *link = calloc(1, sizeof *link);
    int memory = memfd_create("compartbench-wall", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    need(link && memory >= 0, "cannot make a channel");
    while ((link->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)) == MAP_FAILED)
        need((size /= 2) >= LEAST_MEMORY, "cannot map a channel");
    need(ftruncate(memory, (off_t)size) == 0 &&
             fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0,
         "cannot size a channel");
    madvise(link->memory, size, MADV_DONTDUMP);
    link->shape = shape_of(size);
    link->lease = lease_on(memory);

    int pair[2];
    struct stat facts;
    need(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0, "cannot make a socket");
    /* Out of the way of a program that expects its next descriptor to be the lowest. */
    link->socket = fcntl(pair[0], F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (link->socket < 0)
        link->socket = pair[0];
    else
        close(pair[0]);
    need(fstat(link->socket, &facts) == 0, "cannot make a socket");
    link->socket_inode = facts.st_ino;
    link->users = 1;
    theirs[0] = memory;
    theirs[1] = pair[1];
    return link;
}

/* The program may have closed it, and used the number again. */
static int has_socket(const struct link *link) {
    struct stat facts;
    return fstat(link->socket, &facts) == 0 && S_ISSOCK(facts.st_mode) &&
           facts.st_ino == link->socket_inode;
}

static void give_up_leases(struct link *link) {
    if (link->ended)
        return;
    link->ended = 1;
    munmap(link->lease, LEASE_SIZE);
    if (link->family_lease)
        munmap(link->family_lease, LEASE_SIZE);
    if (has_socket(link))
        close(link->socket);
}

static void leave(struct link *link) {
    if (!link || --link->users)
        return;
    give_up_leases(link);
    munmap(link->memory, size_of(link));
    free(link);
}

void link_end(struct link *link) {
    pthread_mutex_lock(&wall_lock);
    give_up_leases(link);
    if (current == link) {
        /* The calling thread uses it still. */
        current = NULL;
        link->users--;
    }
    pthread_mutex_unlock(&wall_lock);
}

int link_is_alive(const struct link *link) {
    return !link->ended && (kill(link->process, 0) == 0 || errno != ESRCH);
}

struct spawn {
    int descriptors[3];
    char parent[16];
    _Alignas(16) char stacks[2][SPAWN_STACK];
};

/* By exec, so that the library's process holds nothing of the program's memory or environment. */
__attribute__((no_sanitize("address"))) static int become_host(void *argument) {
    struct spawn *spawn = argument;
    long moved[3];
    for (int index = 0; index < 3; index++)
        moved[index] = syscall(SYS_fcntl, spawn->descriptors[index], F_DUPFD, FAMILY_DESCRIPTOR + 1);
    for (int index = 0; index < 3; index++)
        syscall(SYS_dup3, moved[index], MEMORY_DESCRIPTOR + index, 0);
    const char *const arguments[] = {wall_description.host, spawn->parent, NULL};
    syscall(SYS_execve, wall_description.host, arguments, arguments + 2);
    return 127;
}

/* Through a go-between that sends no SIGCHLD, so that the program never sees a child of ours. */
__attribute__((no_sanitize("address"))) static int go_between(void *argument) {
    struct spawn *spawn = argument;
    return clone(become_host, spawn->stacks[1] + SPAWN_STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, spawn) < 0;
}

static void spawn_host(const int theirs[2], int family) {
    static struct spawn spawn;
    sigset_t all;
    sigset_t before;
    memcpy(spawn.descriptors, (int[]){theirs[0], theirs[1], family}, sizeof spawn.descriptors);
    snprintf(spawn.parent, sizeof spawn.parent, "%d", (int)getppid());
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(go_between, spawn.stacks[0] + SPAWN_STACK, CLONE_VM | CLONE_VFORK, &spawn);
    need(child > 0, "cannot start the library's process");
    waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static struct link *start(void) {
    int theirs[2];
    int cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    struct link *link = new_link(within_limits(LARGEST_MEMORY), theirs);
    int family = memfd_create("compartbench-family", MFD_CLOEXEC);
    need(family >= 0, "cannot make a lease");
    link->family_lease = lease_on(family);
    link->generation = ++generations;
    spawn_host(theirs, family);
    close(theirs[0]);
    close(theirs[1]);
    close(family);
    /* Its process id once it is confined, or else why it could not be. */
    union {
        pid_t process;
        char why[200];
    } hello = {.why = ""};
    ssize_t size = TEMP_FAILURE_RETRY(recv(link->socket, &hello, sizeof hello - 1, 0));
    if (size != sizeof hello.process)
        stop_program("cannot start the library's process", size > 0 ? hello.why : "it did not run");
    link->process = hello.process;
    report_start(link);
    pthread_setcancelstate(cancel, NULL);
    return link;
}

static void detach(struct thread *thread) {
    if (thread->link)
        thread->link->taken[thread->index] = 0;
    leave(thread->link);
    thread->link = NULL;
}

static void thread_ended(void *argument) {
    struct thread *thread = argument;
    if (thread->end.call)
        link_end(thread->link);
    pthread_mutex_lock(&wall_lock);
    detach(thread);
    pthread_mutex_unlock(&wall_lock);
    free(thread->end.notes);
    free(thread->end.changes);
    free(thread);
    own_thread = NULL;
}

static void attach(struct thread *thread) {
    pthread_mutex_lock(&wall_lock);
    detach(thread);
    if (!current)
        current = start();
    unsigned char *free_one = memchr(current->taken, 0, current->shape.channels);
    if (!free_one)
        stop_program("the wall", "more threads use the library than it has channels");
    *free_one = 1;
    current->users++;
    thread->link = current;
    thread->index = (uint32_t)(free_one - current->taken);
    thread->end.size = current->shape.channel_size;
    thread->end.channel = (struct channel *)(current->memory + thread->index * thread->end.size);
    thread->end.at = sizeof(struct channel);
    pthread_mutex_unlock(&wall_lock);
}

struct thread *thread_attached(void *stack) {
    struct thread *thread = own_thread;
    if (!thread) {
        thread = own_thread = calloc(1, sizeof *thread);
        need(thread && pthread_setspecific(thread_key, thread) == 0, "cannot make a channel");
        thread->row = next_row();
    }
    /* A callback has jumped or thrown its way out, and the library still waits for it. */
    if (thread->end.call && (char *)stack >= (char *)thread->stack) {
        report_fault("a callback", "it never returned to the library, which starts afresh");
        link_end(thread->link);
        thread->end.call = NULL;
        thread->end.note_count = thread->end.change_count = 0;
    }
    if (!thread->link || (thread->link->ended && !thread->end.call))
        attach(thread);
    return thread;
}

pid_t wall_process(void) { return thread_attached(NULL)->link->process; }

/* The copy of the library that the child of a fork gets. */
static _Thread_local struct link *twin;

static int send_descriptors(int socket, const int descriptors[2]) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(2 * sizeof(int))];
    } control = {.header = {CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec byte = {"", 1};
    struct msghdr message = {.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &control,
                             .msg_controllen = sizeof control};
    memcpy(CMSG_DATA(&control.header), descriptors, 2 * sizeof(int));
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

static pid_t ask_to_fork(struct frame *frame, struct link *copy) {
    struct thread *thread = thread_of(&frame->call);
    struct end *end = &thread->end;
    if (_setjmp(frame->refused)) {
        link_end(thread->link);
        return 0;
    }
    /* A fork inside a callback leaves calls under way, whose buffers the copy needs too. */
    unsigned char *channel = copy->memory + thread->index * end->size;
    memcpy(channel + sizeof(struct channel), end->channel->messages, end->at - sizeof(struct channel));
    put(&frame->call, heading(FORK, 0, 0));
    return (pid_t)(number_in(await_library(frame)) & INT32_MAX);
}

static struct link *fork_library(void) {
    struct thread *thread = thread_attached(__builtin_frame_address(0));
    int theirs[2];
    pthread_mutex_lock(&wall_lock);
    struct link *copy = new_link(size_of(thread->link), theirs);
    int sent = size_of(copy) == size_of(thread->link) && has_socket(thread->link) &&
               send_descriptors(thread->link->socket, theirs);
    close(theirs[0]);
    close(theirs[1]);
    pthread_mutex_unlock(&wall_lock);
    if (sent) {
        struct frame frame = {.root = &frame};
        call_begin(&frame.call, &thread->end, NULL);
        copy->process = ask_to_fork(&frame, copy);
        call_finish(&frame.call);
    }
    if (copy->process)
        return copy;
    leave(copy);
    return NULL;
}

/* One fork at a time, so that each copy gets the memory that was meant for it. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void) {
    int error = errno;
    pthread_mutex_lock(&fork_lock);
    if (current && (live_objects || !wall_description.is_stateless || (own_thread && own_thread->end.call)))
        twin = fork_library();
    pthread_mutex_lock(&wall_lock);
    errno = error;
}

static void in_parent(void) {
    int error = errno;
    leave(twin);
    twin = NULL;
    pthread_mutex_unlock(&wall_lock);
    pthread_mutex_unlock(&fork_lock);
    errno = error;
}

/* The copy takes the place of the parent's link, at the same address. */
static void adopt(struct link *link) {
    void *family = link->family_lease;
    link->family_lease = NULL;
    give_up_leases(link);
    uint64_t size = size_of(link);
    need(mremap(twin->memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, link->memory) != MAP_FAILED,
         "cannot map a channel");
    twin->memory = link->memory;
    twin->generation = link->generation;
    twin->family_lease = family;
    twin->taken[own_thread->index] = 1;
    twin->users = 2;
    *link = *twin;
    free(twin);
    for (struct call *call = own_thread->end.call; call; call = call->outer) {
        struct frame *frame = root_of(call);
        if (call == &frame->call && frame->input)
            memcpy(guard_of(own_thread->end.channel, own_thread->end.size) - frame->input_eager,
                   frame->input - frame->input_eager, frame->input_eager + frame->input_sent);
    }
}

static void in_child(void) {
    int error = errno;
    if (twin && own_thread->link == current) {
        adopt(current);
    } else if (current) {
        give_up_leases(current);
        /* Nothing of ours may write to the parent's channels. */
        (void)mmap(current->memory, size_of(current), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
        current->users = 1 + (own_thread && own_thread->link == current);
        leave(current);
        current = NULL;
    }
    twin = NULL;
    pthread_mutex_unlock(&wall_lock);
    pthread_mutex_unlock(&fork_lock);
    errno = error;
}

__attribute__((constructor(102))) static void set_up(void) {
    need(pthread_key_create(&thread_key, thread_ended) == 0 &&
             pthread_atfork(before_fork, in_parent, in_child) == 0,
         "cannot set up the wall");
}
