/* The shortest loop that repeats one operation. Only that operation is timed. */
#define _GNU_SOURCE
#include "objects.h"

static uint64_t started;

static uint64_t finished(const char *operation, int64_t result) {
    if (cb_is("operation", operation))
        cb_add_time("operation_time", started, cb_is("operation", "iterate") ? objects : 1);
    return checked(operation, result);
}

#define STEP(operation, call) (started = cb_now(), finished(operation, call))

static void create_empty(void) {
    STEP("create", store_create(CREATED));
    checked("delete", store_delete());
}

static void write_and_delete(void) {
    checked("create", store_create(CREATED));
    STEP("write", store_write(buffer, size, chunk));
    STEP("delete", store_delete());
}

static void reopen(void) {
    STEP("close", store_close());
    STEP("open", store_open(CREATED));
}

static void read_again(void) {
    checked("rewind", store_rewind());
    buffer[0] = buffer[size - 1] = 0;
    STEP("read", store_read(buffer, size, chunk));
    check_read(0);
}

static void rename_and_back(void) {
    static uint32_t number = CREATED;
    number = number == CREATED ? RENAMED : CREATED;
    STEP("rename", store_rename(number));
}

static void iterate(void) {
    check_listed(STEP("iterate", store_iterate()));
}

static const struct loop {
    const char *operation;
    void (*once)(void);
    int needs_an_object;
} loops[] = {
    {"create", create_empty, 0}, {"write", write_and_delete, 0}, {"delete", write_and_delete, 0},
    {"open", reopen, 1},         {"close", reopen, 1},           {"read", read_again, 1},
    {"rename", rename_and_back, 1}, {"iterate", iterate, 1},
}, *loop = loops;

static void set_up(void) {
    while (!cb_is("operation", loop->operation))
        loop++;
    store_others();
    checked("create", store_create(CREATED));
    checked("write", store_write(buffer, size, chunk));
    checked("close", store_close());
    /* From its first whole listing on, OP-TEE keeps its directory open. So all samples have one. */
    iterate();
    if (loop->once != iterate)
        checked("open", store_open(CREATED));
    if (!loop->needs_an_object)
        checked("delete", store_delete());
}

static uint64_t run(uint64_t iterations) {
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        loop->once();
    return iterations;
}

static void tear_down(void) {
    if (loop->needs_an_object && loop->once != iterate)
        checked("close", store_close());
    erase();
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
