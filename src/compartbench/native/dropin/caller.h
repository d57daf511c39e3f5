/* The program's side of a wall. Nothing that comes from the library is trusted here. */
#ifndef CALLER_H
#define CALLER_H

#include "marshal.h"
#include "tally.h"

#include <pthread.h>
#include <setjmp.h>

/* One life of the library's process. */
struct link {
    unsigned char *memory;
    struct shape shape;
    void *lease, *family_lease;
    int socket;
    ino_t socket_inode;
    pid_t process;
    uint64_t generation;
    _Atomic int ended;
    unsigned users;
    unsigned char taken[CHANNELS];
};

/* Something of the program's that the library may name: a cookie, a callback or a file. */
struct grant {
    struct grant *next;
    enum kind kind;
    uint32_t number, flags;
    uint64_t token;
    union word value;
    int descriptor;
};

/* A handle, or the state of a stream. The program holds the address of `front`. */
struct object {
    uint64_t remote, generation;
    enum kind kind;
    uint32_t number;
    unsigned users;
    int is_cookie, superseded;
    void *home;
    struct object *parent;
    struct grant *grants;
    const struct type *watched;
    void *watched_place;
    struct block *room;
    uint64_t remote_room, room_size;
    _Alignas(16) unsigned char front[];
};

struct thread {
    struct end end;
    struct link *link;
    uint32_t index;
    struct row *row;
    void *stack; /* of the innermost call */
    uint64_t consumed[16];
};

/* A request from the library, which it makes during the call `root`. */
struct served {
    struct call call;
    struct frame *root;
};

/* A call to the library. It starts like a `served`, and is its own root. */
struct frame {
    struct call call;
    struct frame *root;
    const char *why;
    int crossed, moved;
    int is_handed_over; /* by the quick path, which then gave up */
    struct object *owner, *made, *ending;
    struct grant *grants;
    const unsigned char *input; /* what the library may still ask for */
    uint64_t input_eager, input_size, input_sent;
    uint64_t offered; /* bytes of input, for which the library gets more time */
    const struct type *watched; /* a result that the library writes in later calls */
    void *watched_place;
    jmp_buf refused;
};

static inline struct thread *thread_of(struct call *call) { return (struct thread *)call->end; }
static inline struct frame *root_of(struct call *call) {
    return pointer_at((char *)call + offsetof(struct served, root));
}

/* Guards the links, the objects and the grants. */
extern pthread_mutex_t wall_lock;

/* link.c */
extern _Thread_local struct thread *own_thread __attribute__((tls_model("initial-exec")));
struct thread *thread_attached(void *stack);
void link_end(struct link *link);
int link_is_alive(const struct link *link);
/* For a program that the wall is built into: a limit that replaces the description's, and a
 * function that hears of faults in place of the user. */
extern const uint64_t *wall_time_limit;
extern void (*wall_on_fault)(const char *why);
pid_t wall_process(void);

/* call.c */
uint64_t await_library(struct frame *frame);

/* evidence.c */
_Noreturn void stop_program(const char *what, const char *why);
void report_fault(const char *function, const char *why);
void report_start(const struct link *link);
struct row *next_row(void);
int is_filtered(pid_t process);

/* index.c: one table for all that is looked up. Hold the lock. */
enum space { BY_FRONT, BY_REMOTE, MIRRORS, TREES, ANSWERS };
union word *index_find(enum space space, const void *key, uint64_t number);
union word *index_add(enum space space, const void *key, uint64_t number);
void index_remove(enum space space, const void *key, uint64_t number);

/* objects.c */
extern unsigned live_objects;
uint64_t name_stream(struct call *call, const struct type *type, void *stream, void *scope);
void receive_state(struct call *call, void *place, void *stream);
void send_handle(struct call *call, const struct type *type, void *place);
void receive_handle(struct call *call, const struct type *type, void *place);
void refresh_handle(struct call *call, const struct type *type, void *place);
void *handle_as_cookie(struct call *call, uint64_t remote);
void settle_objects(struct frame *frame);

/* grants.c */
struct grant *add_grant(struct call *call, const struct type *type, union word value);
struct grant *find_grant(struct call *call, enum kind kind, uint32_t number, uint64_t token);
void drop_grants(struct grant **grants);
void keep_grants(struct grant **from, struct grant **to);
void send_cookie(struct call *call, const struct type *type, void *place);
void receive_cookie(struct call *call, const struct type *type, void *place);
void send_callback(struct call *call, const struct type *type, void *place);

/* lent_files.c */
void send_file(struct call *call, const struct type *type, void *place, void *scope);
void serve_file(struct call *call, uint32_t request);
void close_lent_file(struct grant *grant);

#endif
