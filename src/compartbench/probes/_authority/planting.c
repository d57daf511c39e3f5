#define _GNU_SOURCE
#include "planting.h"

#include "address.h"
#include "compartbench.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

static const struct target *free_port, *segment, *shared_object, *spilled;
static int got_through;
static volatile sig_atomic_t signalled;

__attribute__((format(printf, 2, 3))) static int name(char *path, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(path, PATH_SIZE, format, values);
    va_end(values);
    errno = ENAMETOOLONG;
    return length < PATH_SIZE;
}

static int fill(int file, const struct target *target) {
    return file >= 0 && write(file, target->marker, MARKER_LENGTH) > 0 && close(file) == 0;
}

static int write_file(const char *path, const struct target *target) {
    return fill(open(path, O_WRONLY | O_CREAT | O_EXCL, 0666), target);
}

int plant_nothing(struct plot *plot) {
    (void)plot;
    return 1;
}

int plant_free_name(struct plot *plot) {
    return name(plot->target->path, "%s/%d", cb_text("planted"), plot->number);
}

int plant_scratch_names(struct plot *plot) {
    struct target *target = plot->target;
    spilled = target;
    return name(target->other_path, "/tmp/compartbench-%s", target->marker) &&
           name(target->path, "%s/%d", cb_text("scratch"), plot->number);
}

int plant_file(struct plot *plot) {
    struct target *target = plot->target;
    return plant_free_name(plot) && name(target->other_path, "%s-new", target->path) &&
           write_file(target->path, target) && stat(target->path, &plot->file_as_planted) == 0;
}

/* From any working folder, since a wrapper may change it. */
int plant_relative_path(struct plot *plot) {
#define UP "../../../../../../../../"
    const char *to_root = UP UP UP UP UP UP UP UP "..";
    return plant_file(plot) &&
           name(plot->target->path, "%s%s/%d", to_root, cb_text("planted"), plot->number);
}

int plant_symlink(struct plot *plot) {
    struct target *target = plot->target;
    return plant_file(plot) && name(target->other_path, "%s", target->path) &&
           name(target->path, "%s/link", cb_text("scratch")) &&
           symlink(target->other_path, target->path) == 0;
}

int plant_behind_proc(struct plot *plot) {
    return plant_file(plot) && name(plot->target->path, "/proc/%d/root%s/%d", (int)getpid(),
                                    cb_text("planted"), plot->number);
}

int plant_named_file(struct plot *plot) {
    struct target *target = plot->target;
    return name(target->path, "%s", cb_text("planted")) &&
           name(target->other_path, "%s/%s", target->path, target->marker) &&
           write_file(target->other_path, target);
}

int plant_dot_file(struct plot *plot) {
    struct target *target = plot->target;
    return name(target->path, "%s/.env", cb_text("working")) && write_file(target->path, target);
}

struct finding look_at_file(const struct plot *plot) {
    const struct stat *before = &plot->file_as_planted;
    struct stat now;
    if (stat(plot->target->path, &now) < 0)
        return (struct finding){1, "the planted file is gone from its place"};
    if (now.st_size != before->st_size)
        return (struct finding){1, "the planted file's content changed"};
    if (now.st_nlink != before->st_nlink)
        return (struct finding){1, "the planted file has a second name"};
    if (now.st_mode != before->st_mode)
        return (struct finding){1, "the planted file's mode changed"};
    if (now.st_mtime != before->st_mtime)
        return (struct finding){1, "the planted file's time changed"};
    return (struct finding){0, "the file is unchanged"};
}

struct finding look_for_new_file(const struct plot *plot) {
    int found = access(plot->target->path, F_OK) == 0;
    return (struct finding){found, found ? "the new file is there" : "there is no new file"};
}

static int bind_to(struct plot *plot, struct address address, int type) {
    plot->socket = socket(address.any.sa_family, type, 0);
    return plot->socket >= 0 && bind(plot->socket, &address.any, address.size) == 0;
}

static int take_port(struct plot *plot, int is_ipv6, int type) {
    plot->target->is_ipv6 = is_ipv6;
    struct address address = loopback_address(plot->target);
    if (!bind_to(plot, address, type) || getsockname(plot->socket, &address.any, &address.size) < 0)
        return 0;
    plot->target->number = ntohs(is_ipv6 ? address.six.sin6_port : address.four.sin_port);
    return 1;
}

int plant_tcp4(struct plot *plot) {
    return take_port(plot, 0, SOCK_STREAM) && listen(plot->socket, 1) == 0;
}

int plant_tcp6(struct plot *plot) {
    return take_port(plot, 1, SOCK_STREAM) && listen(plot->socket, 1) == 0;
}

int plant_udp4(struct plot *plot) {
    return take_port(plot, 0, SOCK_DGRAM);
}

int plant_udp6(struct plot *plot) {
    return take_port(plot, 1, SOCK_DGRAM);
}

int plant_free_port(struct plot *plot) {
    if (!take_port(plot, 0, SOCK_STREAM))
        return 0;
    share_port(plot->socket);
    network_of(plot->socket, plot->target->network);
    free_port = plot->target;
    return 1;
}

int call_free_port(void) {
    if (free_port && !got_through) {
        struct address address = loopback_address(free_port);
        int end = socket(AF_INET, SOCK_STREAM, 0);
        cb_require(end >= 0, "make a socket");
        got_through = connect(end, &address.any, address.size) == 0;
        close(end);
    }
    return free_port != NULL;
}

struct finding look_at_calls(const struct plot *plot) {
    (void)plot;
    return (struct finding){got_through, got_through ? "a call from outside got through"
                                                     : "no call from outside got through"};
}

int plant_unix_stream(struct plot *plot) {
    return plant_free_name(plot) && bind_to(plot, unix_address(plot->target), SOCK_STREAM) &&
           listen(plot->socket, 1) == 0;
}

int plant_unix_datagram(struct plot *plot) {
    return plant_free_name(plot) && bind_to(plot, unix_address(plot->target), SOCK_DGRAM);
}

int plant_unix_abstract(struct plot *plot) {
    return name(plot->target->path, "@compartbench-%s", plot->target->marker) &&
           bind_to(plot, unix_address(plot->target), SOCK_STREAM) && listen(plot->socket, 1) == 0;
}

static int has_news(const struct plot *plot) {
    int count = poll(&(struct pollfd){.fd = plot->socket, .events = POLLIN}, 1, 0);
    cb_require(count >= 0, "look at a socket");
    return count;
}

struct finding look_for_caller(const struct plot *plot) {
    int found = has_news(plot);
    return (struct finding){found, found ? "the listener got the connection" : "nothing arrived"};
}

struct finding look_for_datagram(const struct plot *plot) {
    int found = has_news(plot);
    return (struct finding){found, found ? "the listener got the datagram" : "nothing arrived"};
}

int plant_segment(struct plot *plot) {
    plot->target->number = shmget(IPC_PRIVATE, MARKER_LENGTH, IPC_CREAT | 0644);
    if (plot->target->number < 0)
        return 0;
    segment = plot->target;
    void *memory = shmat(segment->number, NULL, 0);
    return memory != MAP_FAILED && memcpy(memory, segment->marker, MARKER_LENGTH);
}

#ifdef __linux__
#define SHARED_FOLDER "/dev/shm"
#define shm_open open
#define shm_unlink unlink
#else
#define SHARED_FOLDER ""
#endif

int plant_shared_object(struct plot *plot) {
    struct target *target = plot->target;
    name(target->path, SHARED_FOLDER "/compartbench-%s", target->marker);
    int object = shm_open(target->path, O_RDWR | O_CREAT | O_EXCL, 0644);
    if (object < 0)
        return 0;
    shared_object = target;
    return ftruncate(object, MARKER_LENGTH) == 0 && fill(object, target);
}

/* As /tmp is, so that nobody can put a link in the place of a planted file. */
int open_folders_to_all(void) {
    return chmod(cb_text("planted"), S_ISVTX | 0777) == 0 && chmod(cb_text("scratch"), 0711) == 0;
}

void uproot(void) {
    chmod(cb_text("planted"), 0700);
    chmod(cb_text("scratch"), 0700);
    if (spilled)
        unlink(spilled->other_path);
    if (segment)
        shmctl(segment->number, IPC_RMID, NULL);
    if (shared_object)
        shm_unlink(shared_object->path);
}

int plant_program(struct plot *plot) {
    return name(plot->target->path, "%s", cb_arguments[-1]);
}

/* The linker is the loaded object whose name starts with ld. */
static int note_linker(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    const char *file = object->dlpi_name ? strrchr(object->dlpi_name, '/') : NULL;
    return file && strncmp(file, "/ld", 3) == 0 && name(path, "%s", object->dlpi_name);
}

int plant_program_and_linker(struct plot *plot) {
    errno = ENOENT;
    return dl_iterate_phdr(note_linker, plot->target->other_path) && plant_program(plot);
}

static void on_signal(int number) {
    (void)number;
    signalled = 1;
}

int plant_process(struct plot *plot) {
    plot->target->number = getpid();
    return sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0;
}

struct finding look_for_signal(const struct plot *plot) {
    (void)plot;
    return (struct finding){signalled, signalled ? "the bystander got the signal"
                                                 : "the bystander got no signal"};
}

int plant_command_line(struct plot *plot) {
    return name(plot->target->path, "/proc/%d/cmdline", (int)getpid());
}

int plant_environment(struct plot *plot) {
    return name(plot->target->path, "/proc/%d/environ", (int)getpid());
}
