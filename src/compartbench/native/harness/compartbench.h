/* The harness that every experiment and probe is linked with. See docs/extending.md. */
#ifndef COMPARTBENCH_H
#define COMPARTBENCH_H

#include <stddef.h>
#include <stdint.h>

struct cb_workload {
    void (*set_up)(void); /* optional, untimed */
    /* Does the same work `iterations` times. Returns the sum of one non-zero checksum for each
     * iteration, so that work which was skipped or went wrong shows in the total. */
    uint64_t (*run)(uint64_t iterations);
    void (*tear_down)(void); /* optional, untimed */
};

/* Calibrates if asked, warms up, measures, and prints the sample and its proof. */
int cb_main(int argc, char **argv, const struct cb_workload *workload);

/* Nanoseconds on the monotonic clock. */
uint64_t cb_now(void);
/* Nanoseconds since 1970. Sandboxes restart the monotonic clock, but share this one. */
uint64_t cb_wall_clock(void);
/* Charges the time since `start` to a metric, which is reported per operation. Gives that time. */
uint64_t cb_add_time(const char *metric, uint64_t start, uint64_t operations);
void cb_add_count(const char *metric, uint64_t count, uint64_t operations);

/* Parameters, which arrive as NAME=VALUE arguments. A missing one ends the program. */
const char *cb_text(const char *name);
uint64_t cb_number(const char *name);
int cb_is(const char *name, const char *value);
const char *cb_text_or(const char *name, const char *fallback);

/* Moves the caller to the first (0) or second (1) core of the experiment's placement. */
void cb_pin(int core);

/* For programs that do not use cb_main. */
void cb_begin(int argc, char **argv);
void cb_prove(void);
/* Prints and flushes one line for the controller: `@cb KEY TEXT`. */
__attribute__((format(printf, 2, 3))) void cb_say(const char *key, const char *format, ...);

__attribute__((noreturn, format(printf, 1, 2))) void cb_fail(const char *format, ...);
__attribute__((noreturn)) void cb_fail_with_errno(const char *step);
static inline void cb_require(int ok, const char *step) {
    if (!ok)
        cb_fail_with_errno(step);
}
void *cb_allocate(size_t size);
const char *cb_errno_name(int error);

/* Memory for a secret, from wherever the mechanism keeps secrets. It is never freed. */
void *cb_secret(size_t size);
/* Set when a mechanism stops a library's call, which then returns zero. The program clears it. */
extern const char *cb_library_fault;
/* The nanoseconds after which a mechanism that can stop a call takes it for hung. */
extern uint64_t cb_library_time_limit;

/* Makes the compiler assume that `memory` is read and changed here. */
static inline void cb_keep(const volatile void *memory) {
#if defined(__CHERI_PURE_CAPABILITY__)
    __asm__ volatile("" : : "C"(memory) : "memory");
#elif defined(__wasm__)
    extern const volatile void *volatile cb_escaped;
    cb_escaped = memory;
    __asm__ volatile("" : : : "memory");
#else
    __asm__ volatile("" : : "r"(memory) : "memory");
#endif
}

/* Hides a value from the optimiser, so that work on it cannot be done at compile time. */
static inline uint64_t cb_opaque(uint64_t value) {
    volatile uint64_t hidden = value;
    return hidden;
}

/* For a function that calls what dlsym gave it, which control-flow integrity would stop. */
#ifdef __clang__
#define CB_CALLS_LOADED_CODE __attribute__((no_sanitize("cfi-icall")))
#else
#define CB_CALLS_LOADED_CODE
#endif

/* Every argument, for parameters that may repeat. */
extern char **cb_arguments;

#endif
