/* Looks at a trial's processes while they run. */
#ifndef SAMPLING_H
#define SAMPLING_H

#include <stdint.h>

/* The larger of `peak` and the memory that the whole tree holds now. */
uint64_t sample_memory(uint64_t peak);

/* Tells work from waiting, also on a machine so busy that CPU time cannot. */
struct activity {
    uint64_t looks, looks_with_work, runnable_threads;
};

void sample_activity(struct activity *activity);

#endif
