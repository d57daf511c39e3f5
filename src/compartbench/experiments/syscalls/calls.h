#ifndef CALLS_H
#define CALLS_H

/* Calls are timed in batches, so that the clock's own cost is spread thin. */
enum { BATCH = 32 };

/* Each function but `set_up` works on one slot of a batch. Only `timed` is on the clock. */
struct call {
    const char *name;
    void (*set_up)(void);
    void (*before)(int slot);
    int (*timed)(int slot); /* whether it succeeded */
    void (*after)(int slot);
    int batch;
};

const struct call *call_named(const char *name);
/* Ends the program unless `ok`: as denied, if the mechanism refused. */
void allowed(int ok, const char *call);
/* Adds metrics only under a monitor. */
void time_registrations(int with_spread);

#endif
