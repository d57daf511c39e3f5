/* A library that misbehaves on request. */
#include <stddef.h>
#include <stdint.h>

typedef struct counter counter;
typedef int (*visitor)(void *data, const char *name);
struct flow {
    const unsigned char *next;
    size_t left;
};
struct pair {
    int32_t low;
    double high;
};

extern int unruly_level;
extern const char *unruly_name;

counter *counter_new(int start);
int counter_next(counter *counter);
int counter_free(counter *counter);
counter *counter_same(counter *counter, int lie);
int counter_visit(counter *counter, visitor visit, void *data, int lie);

int unruly_crash(void);
int unruly_hang(void);
int unruly_exit(void);
int unruly_sum(int crash);
int unruly_peek(uint64_t address, char *found, size_t room);
int unruly_peek_at(int process, uint64_t address, char *found, size_t room);
int unruly_read(const char *path, char *found, size_t room);
int unruly_read_at_load(void);
int unruly_write(const char *path);
int unruly_socket(void);
int unruly_run(void);
int unruly_fill(char *buffer, int room, int claim);
int unruly_skip(struct flow *flow, size_t count, int lie);
int unruly_fail(int error);
int unruly_raise_level(void);
struct pair unruly_swap(struct pair pair, float more);
int unruly_process(void);
int unruly_secret(void);
