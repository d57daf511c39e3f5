#define _GNU_SOURCE
#include "child.h"

#include "../harness/pin.h"
#include "../tree.h"
#include "layout.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEEP_OF_ERRORS = 16384, READ_SIZE = 65536, CANNOT_START = 127 };
#define FNV_START UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* The child reads the clock last thing before exec, so our fork is not in its time. */
static struct start {
    uint64_t monotonic, wall_clock;
} *starts;
static struct child *owners[MAX_STEPS];

static void or_give_up(int ok, const char *step, const char *subject) {
    if (ok)
        return;
    dprintf(STDERR_FILENO, "cannot %s %s: %s\n", step, subject, strerror(errno));
    _exit(CANNOT_START);
}

static __attribute__((noreturn)) void become(const struct step *step, int input,
                                             const int outputs[2], struct start *start) {
    const struct rlimit no_core_files = {0, 0};
    const char *file = *step->input ? step->input : "/dev/null";
    input = input < 0 ? open(file, O_RDONLY | O_CLOEXEC) : input;
    int error = errno;
    /* Linux may schedule each session as a group, so all get their own, as sandboxes give one. */
    or_give_up(dup2(outputs[0], STDOUT_FILENO) >= 0 && dup2(outputs[1], STDERR_FILENO) >= 0 &&
                   setsid() >= 0 && setrlimit(RLIMIT_CORE, &no_core_files) == 0,
               "set up", step->argv[0]);
    errno = error;
    or_give_up(input >= 0 && dup2(input, STDIN_FILENO) >= 0, "read", file);
    if (*step->cores)
        or_give_up(pin_to_cores(step->cores, -1) == 0, "pin to cores", step->cores);
    if (step->user >= 0) {
        uid_t user = (uid_t)step->user;
        /* Container runtimes open their output again by name, which takes its owner. */
        (void)!fchown(STDOUT_FILENO, user, user);
        (void)!fchown(STDERR_FILENO, user, user);
        or_give_up(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0,
                   "change the user of", step->argv[0]);
    }
    tree_die_with_parent();
    or_give_up(chdir(step->directory) == 0, "enter", step->directory);
    for (char **variable = step->environment; *variable; variable++)
        or_give_up(putenv(layout_fill(*variable)) == 0, "set", *variable);
    for (char **word = step->argv + 1; *word; word++)
        *word = layout_fill(*word);
    *start = (struct start){.wall_clock = wall_clock_ns(), .monotonic = now_ns()};
    execvp(step->argv[0], step->argv);
    or_give_up(0, "start", step->argv[0]);
    _exit(CANNOT_START);
}

static size_t slot_of(const struct child *child) {
    size_t slot = 0;
    while (slot < MAX_STEPS - 1 && owners[slot] != child)
        slot++;
    return slot;
}

void child_forget_all(void) {
    starts = NULL;
}

void child_start(struct child *child, const struct step *step) {
    if (!starts)
        starts = mmap(NULL, MAX_STEPS * sizeof *starts, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANON, -1, 0);
    if (starts == MAP_FAILED)
        die("map memory");
    int turns[2] = {-1, -1};
    if (step->mode == STEP_SLICED && pipe2(turns, O_CLOEXEC) < 0)
        die("make a pipe");
    *child = (struct child){.running = 1, .turns = turns[1]};
    int outputs[2];
    for (int index = 0; index < 2; index++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
            die("make a pipe");
        size_t keep = index && !step->digest ? KEEP_OF_ERRORS : step->keep;
        child->streams[index] = (struct stream){
            .descriptor = ends[0], .keep = keep, .digested = step->digest, .digest = FNV_START};
        outputs[index] = ends[1];
    }
    size_t slot = slot_of(NULL);
    owners[slot] = child;
    starts[slot] = (struct start){.wall_clock = wall_clock_ns(), .monotonic = now_ns()};
    child->forked_ns = starts[slot].monotonic;
    child->process = fork();
    if (child->process == 0)
        become(step, turns[0], outputs, &starts[slot]);
    if (child->process < 0)
        die("fork");
    close(outputs[0]);
    close(outputs[1]);
    if (turns[0] >= 0)
        close(turns[0]);
}

void child_ended(struct child *child, int status) {
    child->end_ns = now_ns();
    const struct start *start = &starts[slot_of(child)];
    child->start_ns = start->monotonic;
    child->start_wall_clock = start->wall_clock;
    /* The wait before its first instruction is in no time of ours. */
    uint64_t before_start = child->start_ns - child->forked_ns;
    child->queued_ns -= before_start < child->queued_ns ? before_start : child->queued_ns;
    child->running = 0;
    child->status = status;
}

int stream_read(struct stream *stream) {
    static char chunk[READ_SIZE];
    if (stream->descriptor < 0)
        return 0;
    ssize_t count = read(stream->descriptor, chunk, sizeof chunk);
    if (count < 0)
        return errno == EINTR;
    if (count == 0) {
        close(stream->descriptor);
        stream->descriptor = -1;
        return 0;
    }
    for (ssize_t index = 0; stream->digested && index < count; index++)
        stream->digest = (stream->digest ^ (unsigned char)chunk[index]) * FNV_PRIME;
    size_t added = (size_t)count < stream->keep ? (size_t)count : stream->keep;
    if (stream->length + added > 2 * stream->keep) {
        size_t kept = stream->keep - added;
        memmove(stream->text, stream->text + stream->length - kept, kept);
        stream->length = kept;
    }
    stream->text = resize(stream->text, stream->length + added + 1);
    memcpy(stream->text + stream->length, chunk + count - added, added);
    stream->length += added;
    stream->text[stream->length] = '\0';
    return 1;
}

/* One character for each byte: the controller decodes the text. */
static void print_json_text(const char *text, size_t length) {
    putchar('"');
    for (size_t index = 0; index < length; index++) {
        unsigned char byte = (unsigned char)text[index];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            printf("\\u%04x", byte);
        else
            putchar(byte);
    }
    putchar('"');
}

/* Numbers differ between systems: CheriBSD's SIGPROT is a real-time signal on Linux. */
static const char *signal_name(int number) {
#define NAMED(signal) {signal, #signal}
    static const struct {
        int number;
        const char *name;
    } known[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
#ifdef SIGPROT
        NAMED(SIGPROT),
#endif
    };
    for (size_t index = 0; index < sizeof known / sizeof *known; index++)
        if (known[index].number == number)
            return known[index].name;
    return "";
}

void child_finish(struct child *child) {
    int signalled = WIFSIGNALED(child->status);
    const char *end = child->timed_out ? "timeout"
                      : child->stopped ? "stopped"
                      : signalled      ? "signal"
                                       : "exit";
    printf("{\"end\":\"%s\",\"code\":%d,\"started\":%" PRIu64 ",\"wall\":%" PRIu64, end,
           signalled ? WTERMSIG(child->status) : WEXITSTATUS(child->status),
           child->start_wall_clock, child->end_ns - child->start_ns);
    if (child->ran_ns)
        printf(",\"ran\":%" PRIu64 ",\"queued\":%" PRIu64, child->ran_ns, child->queued_ns);
    /* Shells and sandboxes pass a signal on as 128 plus its number. */
    printf(",\"signal\":\"%s\"",
           signal_name(signalled ? WTERMSIG(child->status) : WEXITSTATUS(child->status) - 128));
    for (int index = 0; index < 2; index++) {
        struct stream *stream = &child->streams[index];
        while (stream_read(stream)) {
        }
        if (stream->descriptor >= 0)
            close(stream->descriptor);
        fputs(index ? ",\"stderr\":" : ",\"stdout\":", stdout);
        print_json_text(stream->text, stream->length);
        free(stream->text);
    }
    if (child->streams[0].digested)
        printf(",\"digests\":[\"%" PRIx64 "\",\"%" PRIx64 "\"]", child->streams[0].digest,
               child->streams[1].digest);
    putchar('}');
    if (child->turns >= 0)
        close(child->turns);
    owners[slot_of(child)] = NULL;
}
