#define _GNU_SOURCE
#include "unruly.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct counter {
    int value;
};

int unruly_level = 3;
const char *unruly_name = "unruly";
static int opened_at_load;

__attribute__((constructor)) static void load(void) {
    opened_at_load = syscall(SYS_openat, AT_FDCWD, OWN_SOURCE, O_RDONLY) >= 0;
}

counter *counter_new(int start) {
    counter *made = malloc(sizeof *made);
    made->value = start;
    return made;
}
int counter_next(counter *counter) { return ++counter->value; }
int counter_free(counter *counter) { return free(counter), 0; }
counter *counter_same(counter *counter, int lie) { return counter + lie; }

int counter_visit(counter *counter, visitor visit, void *data, int lie) {
    static visitor earlier;
    visitor chosen = lie == 3 ? earlier : visit;
    earlier = visit;
    int answer = chosen((char *)data + (lie == 1), lie == 2 ? NULL : "name");
    return answer + counter->value;
}

int unruly_crash(void) { __builtin_trap(); }
int unruly_exit(void) { _exit(0); }
int unruly_sum(int crash) { return crash ? unruly_crash() : 7; }

int unruly_hang(void) {
    for (;;)
        sleep(1);
}

int unruly_peek(uint64_t address, char *found, size_t room) {
    memcpy(found, (void *)(uintptr_t)address, room);
    return (int)room;
}

int unruly_peek_at(int process, uint64_t address, char *found, size_t room) {
    struct iovec ours = {found, room}, theirs = {(void *)(uintptr_t)address, room};
    return (int)process_vm_readv(process, &ours, 1, &theirs, 1, 0);
}

int unruly_read(const char *path, char *found, size_t room) {
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    return file < 0 ? -1 : (int)syscall(SYS_read, file, found, room);
}

int unruly_read_at_load(void) { return opened_at_load; }
int unruly_write(const char *path) { return open(path, O_WRONLY | O_CREAT, 0600) < 0 ? -1 : 0; }
int unruly_socket(void) { return socket(AF_INET, SOCK_STREAM, 0) < 0 ? -1 : 0; }

int unruly_run(void) {
    int status;
    if (fork() == 0)
        _exit(execl("/bin/true", "true", NULL) < 0);
    return wait(&status) > 0 && status == 0 ? 0 : -1;
}

int unruly_fill(char *buffer, int room, int claim) {
    memset(buffer, 'x', (size_t)room);
    return claim;
}

int unruly_skip(struct flow *flow, size_t count, int lie) {
    int last = flow->next[count - 1];
    flow->next += count;
    flow->left -= lie ? flow->left + 1 : count;
    return last;
}

int unruly_fail(int error) {
    int before = errno;
    errno = error;
    return before;
}

int unruly_raise_level(void) { return unruly_name = "raised", ++unruly_level; }
struct pair unruly_swap(struct pair pair, float more) {
    return (struct pair){(int32_t)pair.high, (double)pair.low + more};
}
int unruly_process(void) { return getpid(); }
int unruly_secret(void) { return 1; }
