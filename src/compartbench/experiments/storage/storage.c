#define _GNU_SOURCE
#include "objects.h"

#ifdef CB_OPTEE
#include "steps.h"
#include "supplicant.h"

static clockid_t supplicant;
static int has_supplicant, has_steps;
static struct cb_steps steps;

static void set_up(void) {
    store_others();
    has_supplicant = cb_supplicant_clock(&supplicant);
    if (!has_supplicant)
        cb_say("note", "The supplicant's share is left out: /proc shows no single tee-supplicant.");
    has_steps = cb_steps_open(&steps);
    if (!has_steps)
        cb_say("note", "The steps inside create and write are left out: this OP-TEE has no marks. "
                       "See compartbench mark-optee.");
}

static uint64_t supplicant_time(void) {
    struct timespec used = {0};
    if (has_supplicant)
        cb_require(clock_gettime(supplicant, &used) == 0, "the supplicant's clock");
    return (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
}

static void charge_steps(const char *metric) {
    if (has_steps)
        cb_steps_charge(&steps, metric);
}
#else
#define set_up store_others
#define has_supplicant 0
#define supplicant_time() 0
#define charge_steps(metric) (void)(metric)
#endif

static uint64_t started, supplicant_at_start;

static void start(void) {
    charge_steps(NULL);
    supplicant_at_start = supplicant_time();
    started = cb_now();
}

static uint64_t stop(const char *metric, const char *share, int64_t result) {
    cb_add_time(metric, started, 1);
    if (share && has_supplicant) {
        uint64_t elapsed = cb_now() - started;
        cb_add_count(share, 100 * (supplicant_time() - supplicant_at_start), elapsed);
    }
    charge_steps(metric);
    return checked(metric, result);
}

#define TIMED(metric, share, call) (start(), stop(metric, share, call))

static uint64_t one_life(void) {
    fill(0);
    TIMED("create", "create_supplicant", store_create(CREATED));
    TIMED("write", "write_supplicant", store_write(buffer, size, chunk));
    fill(1);
    checked("rewind", store_rewind());
    TIMED("overwrite", NULL, store_write(buffer, size, chunk));
    TIMED("close", NULL, store_close());
    uint64_t listing = cb_now();
    int64_t listed = store_iterate();
    cb_add_time("iterate", listing, 1);
    cb_add_time("iterate_one", listing, objects);
    uint64_t stored = check_listed(checked("iterate", listed));
    memset(buffer, 0, size);
    TIMED("open", NULL, store_open(CREATED));
    TIMED("read", "read_supplicant", store_read(buffer, size, chunk));
    check_read(1);
    TIMED("rename", NULL, store_rename(RENAMED));
    TIMED("delete", NULL, store_delete());
    return stored;
}

static uint64_t run(uint64_t iterations) {
    uint64_t checksum = 0;
    while (iterations--)
        checksum += one_life();
    return checksum;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, erase});
}
