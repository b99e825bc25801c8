/* Tells a target that sleeps from one that is kept from the CPU, by what the scheduler has counted
 * for threads that were sampled. Zeroed has seen nothing. */
#ifndef FG_RECORD_STARVATION_H
#define FG_RECORD_STARVATION_H

#include "fg/process/event.h"

struct fg_starvation {
    uint64_t next_look;
    uint64_t looks;
    double sum; /* of the time spent waiting for a CPU, per unit of time on one */
};

/* Takes any sample, and looks at the thread of a few each second, if its ids are verified. */
void fg_starvation_observe(struct fg_starvation *starvation, const struct fg_event *event);

/* An estimate of the wait for a CPU that went with `cpu_time`; 0 if nothing was seen. */
uint64_t fg_starvation_time(const struct fg_starvation *starvation, uint64_t cpu_time);

#endif
