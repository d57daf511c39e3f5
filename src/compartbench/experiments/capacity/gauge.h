/* The memory of the machine, in bytes. */
#ifndef GAUGE_H
#define GAUGE_H

#include <stdint.h>

struct machine {
    uint64_t total, available, swap;
    /* What processes hold, with the kernel's tables for them. Unlike `available`, it does not lag. */
    uint64_t held;
};

struct machine gauge_machine(void);
/* Whether one more replica would leave other programs short of process ids. */
int gauge_short_of_processes(void);
/* If memory runs out after all, the kernel should take our processes. */
void gauge_volunteer(void);

#endif
