#include "compartbench.h"
#include "libfar.h"

static const unsigned char message[64] = {[63] = 1};

static void call(uint64_t times) {
    if (cb_is("carries", "nothing"))
        while (times--)
            far_nothing();
    else if (cb_is("carries", "values"))
        while (times--)
            far_values(1, 2, 3, 4);
    else
        while (times--)
            far_buffer(message, sizeof message);
}

#ifdef CB_OPTEE
#include "counter.h"
#include "optee.h"

enum { CROSSINGS = 64, CLOCK_READS = 256 };
extern struct cb_ta cb_ta_far;
static uint64_t first_call;
static int shares_counter;
static uint32_t counter;

static void add_ticks(const char *metric, uint64_t ticks, uint64_t operations) {
    cb_add_count(metric, (uint64_t)((double)ticks * 1e9 / (double)counter_hertz()), operations);
}

/* Returns whether the TA's reading lies between ours. */
static int time_crossing(uint64_t *enter, uint64_t *leave) {
    uint64_t before = read_counter(VIRTUAL);
    uint64_t inside = far_counter(counter);
    uint64_t after = read_counter(VIRTUAL);
    *enter = inside - before;
    *leave = after - inside;
    return before <= inside && inside <= after;
}

static void add_crossing(const char *in, const char *out) {
    uint64_t enter;
    uint64_t leave;
    if (!time_crossing(&enter, &leave))
        cb_fail("error: the TA's counter has left ours");
    add_ticks(in, enter, 1);
    add_ticks(out, leave, 1);
}

/* Where the TA may not read a counter, trying ends the TA; this program lives on. */
static const char *why_no_shared_counter(void) {
    uint64_t enter;
    uint64_t leave;
    if (!counter_hertz())
        return "the program is not built for 64-bit Arm";
    for (counter = VIRTUAL; counter <= PHYSICAL; counter++) {
        cb_library_fault = NULL;
        if (time_crossing(&enter, &leave))
            return NULL;
        if (!cb_library_fault)
            return "the worlds see different counters";
    }
    return "this firmware lets a TA read none of Arm's counters";
}

static void set_up(void) {
    cb_ta_require(&cb_ta_far, cb_ta_load(&cb_ta_far));
    uint64_t start = cb_now();
    call(1);
    first_call = cb_now() - start;
    if (!cb_is("carries", "nothing"))
        return;
    const char *obstacle = why_no_shared_counter();
    shares_counter = !obstacle;
    if (obstacle)
        cb_say("note", "Each direction is not timed: %s, and its own clock gives only milliseconds.",
               obstacle);
}

/* Outside the measured loop, so that energy and counters cover round trips alone. */
static void tear_down(void) {
    cb_add_count("first_call", first_call, 1);
    if (!cb_is("carries", "nothing"))
        return;
    far_nothing();
    uint64_t start = cb_now();
    far_read_clock(0);
    uint64_t round_trip = cb_now() - start;
    far_read_clock(CLOCK_READS);
    uint64_t reading = cb_now() - start;
    if (reading > 2 * round_trip)
        cb_add_count("ta_clock_delay", reading - 2 * round_trip, CLOCK_READS);
    start = cb_now();
    for (int read = 0; read < CLOCK_READS; read++)
        shares_counter ? read_counter(VIRTUAL) : cb_now();
    cb_add_time("timer_delay", start, CLOCK_READS);
    if (!shares_counter)
        return;
    add_ticks("ta_timer_delay", far_time_counter(counter, CLOCK_READS), CLOCK_READS);
    for (int crossing = 0; crossing < CROSSINGS; crossing++)
        add_crossing("enter", "leave");
    cb_ta_unload(&cb_ta_far);
    cb_ta_require(&cb_ta_far, cb_ta_load(&cb_ta_far));
    add_crossing("first_enter", "first_leave");
}
#else
#define set_up NULL
#define tear_down NULL
#endif

static uint64_t run(uint64_t iterations) {
    far_calls();
    uint64_t start = cb_now();
    call(iterations);
    cb_add_time("round_trip", start, iterations);
    return far_calls();
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){set_up, run, tear_down});
}
