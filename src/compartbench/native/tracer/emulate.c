/* The mode behind the trampoline mechanisms: each call that crosses a boundary of the policy pays
 * for it, with a delay or with system calls. Nothing is enforced. */
#include "tracer.h"

#include "policy.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Time is kept in 256ths of a tick, as some processors' counters tick only every 40 ns. */
enum { FINE = 256, CALIBRATION_NS = 200000, TRIES = 16, READS = 64 };
/* Low, so that the sign is the first line of /proc/PID/maps. */
enum { SIGN_ADDRESS = 0x100000 };

static uint64_t system_calls;
static int64_t delay, own_cost, longest_overrun;
static THREAD_LOCAL int64_t owed;
static bool has_sign, ungrouped;
/* While crossings are counted: the field of a file that is laid out as CheriBSD's statistics. */
static uint64_t *switches;

/* What a wait overruns is taken off the next, so the mean is right even below one tick. */
static void wait_out_delay(void) {
    owed += delay;
    if (owed <= 0)
        return;
    uint64_t start = arch_ticks();
    int64_t spent = own_cost;
    while (spent < owed)
        spent = (int64_t)(arch_ticks() - start) * FINE + own_cost;
    /* Being descheduled buys nothing. */
    owed = spent - owed > longest_overrun ? 0 : owed - spent;
}

/* Proof for an observer that this very process has paid: a mapping that no child inherits. */
static void show_sign(void) {
    if (__atomic_exchange_n(&has_sign, true, __ATOMIC_RELAXED))
        return;
    long file = arch_system_call(SYS_memfd_create, (long)"compartbench-trampoline", 0, 0, 0, 0);
    if (file < 0)
        return;
    long sign = arch_system_call(SYS_mmap, SIGN_ADDRESS, 1, PROT_NONE, MAP_PRIVATE, file);
    arch_system_call(SYS_madvise, sign, 1, MADV_DONTFORK, 0, 0);
    arch_system_call(SYS_close, file, 0, 0, 0, 0);
}

static void forget_sign(void) {
    has_sign = false;
}

/* Only the integer registers are saved on the way here, so this must not call libc. */
void charge(void) {
    if (!has_sign)
        show_sign();
    if (switches)
        __atomic_fetch_add(switches, 2, __ATOMIC_RELAXED);
    for (uint64_t left = system_calls; left; left--)
        arch_system_call(SYS_getpid, 0, 0, 0, 0, 0);
    if (delay)
        wait_out_delay();
}

struct moment {
    int64_t nanoseconds;
    uint64_t ticks;
};

/* Both clocks at once: of several tries, the one that was interrupted least. */
static struct moment read_clocks(void) {
    struct moment best = {0, 0};
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        struct timespec now;
        uint64_t before = arch_ticks();
        clock_gettime(CLOCK_MONOTONIC, &now);
        uint64_t took = arch_ticks() - before;
        if (took < shortest) {
            shortest = took;
            best = (struct moment){now.tv_sec * 1000000000 + now.tv_nsec, before + took / 2};
        }
    }
    return best;
}

static void calibrate(uint64_t nanoseconds) {
    struct moment start = read_clocks(), end;
    own_cost = INT64_MAX;
    do {
        uint64_t before = arch_ticks();
        for (int read = 1; read < READS; read++)
            (void)arch_ticks();
        int64_t each = (int64_t)(arch_ticks() - before) * FINE / READS;
        own_cost = each < own_cost ? each : own_cost;
        end = read_clocks();
    } while (end.nanoseconds - start.nanoseconds < CALIBRATION_NS);
    int64_t microsecond =
        (int64_t)(end.ticks - start.ticks) * FINE * 1000 / (end.nanoseconds - start.nanoseconds);
    delay = (int64_t)nanoseconds * microsecond / 1000;
    longest_overrun = microsecond;
}

static uint64_t number_in(char *const *environment, const char *name) {
    uint64_t number = 0;
    for (const char *text = variable(environment, name); text && *text >= '0' && *text <= '9';)
        number = number * 10 + (uint64_t)(*text++ - '0');
    return number;
}

static void count_in(const char *path) {
    enum { FIELDS = 7, BYTES = FIELDS * sizeof(uint64_t) };
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    uint64_t *fields = file < 0 || ftruncate(file, BYTES) < 0
                           ? MAP_FAILED
                           : mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (fields == MAP_FAILED) {
        dprintf(STDERR_FILENO, "error: cannot count crossings in %s\n", path);
        _exit(1);
    }
    close(file);
    switches = &fields[FIELDS - 1];
}

bool mode_start(char *const *environment) {
    uint64_t nanoseconds = number_in(environment, "COMPARTBENCH_DELAY_NS");
    system_calls = number_in(environment, "COMPARTBENCH_SYSTEM_CALLS");
    if (!nanoseconds && !system_calls)
        return false;
    const char *path = variable(environment, "COMPARTBENCH_POLICY");
    int line = 1;
    const char *problem = path && *path ? policy_read(path, &line) : NULL;
    if (problem) {
        dprintf(STDERR_FILENO, "policy error: %s: line %d: %s\n", path, line, problem);
        _exit(1);
    }
    ungrouped = number_in(environment, "COMPARTBENCH_UNGROUPED");
    const char *counts = variable(environment, "COMPARTBENCH_SWITCHES");
    if (counts)
        count_in(counts);
    if (nanoseconds)
        calibrate(nanoseconds);
    pthread_atfork(NULL, NULL, forget_sign);
    return true;
}

const void *mode_lane(void) {
    return NULL;
}

void mode_call(struct site *site, void *const *arguments, bool every_time) {
    (void)arguments;
    const char *caller = library_name(site->caller->map), *callee = library_name(site->callee);
    /* Only x86-64 calls a function for a thread-local variable. */
    bool crosses = ungrouped ? site->caller->map != site->callee &&
                                   strcmp(symbol_of(site), "__tls_get_addr") != 0
                             : policy_crosses(caller, callee, symbol_of(site));
    if (!every_time)
        STORE(site->handler, crosses ? arch_charge : (void (*)(void))site->target);
    if (crosses)
        charge();
}

void mode_loaded(const struct link_map *map) {
    (void)map;
}

void mode_spent(int64_t nanoseconds) {
    (void)nanoseconds;
}

/* An object that runs free would make the mechanism look cheaper than it is. */
void mode_unseen(const char *why, const struct link_map *caller, const struct link_map *callee,
                 const char *symbol) {
    (void)callee;
    (void)symbol;
    if (strcmp(why, "unpatched") == 0 || strcmp(why, "lazy") == 0) {
        dprintf(STDERR_FILENO, "error: cannot put trampolines in %s (%s)\n", path_of(caller), why);
        _exit(1);
    }
}
