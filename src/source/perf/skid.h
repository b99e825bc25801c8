/* Leaves out the clock samples that a context switch has delayed into the code that follows it. */
#ifndef FG_SOURCE_PERF_SKID_H
#define FG_SOURCE_PERF_SKID_H

#include "fg/base/clock.h"
#include "ring.h"

/* Samples are grouped by how long after its switch in the thread was sampled. */
#define FG_SKID_BIN_WIDTH (2 * FG_MICROSECOND)
#define FG_SKID_BINS 12

struct fg_skid_bin {
    uint64_t time; /* that threads have run in it */
    uint64_t samples;
    uint64_t kept;
};

struct fg_skid_cpu {
    pid_t tid; /* that runs on it; 0 if none is known to */
    uint64_t switch_time;
};

/* Set the first field and zero the rest. */
struct fg_skid {
    uint64_t period;   /* the time that a sample stands for */
    uint64_t earliest; /* the shortest time from a switch to a sample; 0 before the first */
    FG_ARRAY(struct fg_skid_cpu) cpus;
    struct fg_skid_bin bins[FG_SKID_BINS];
};

void fg_skid_deinit(struct fg_skid *skid);

/* The switches and the samples of a CPU must come in the order of their times. */
void fg_skid_take_switch(struct fg_skid *skid, int cpu, const struct fg_event *event);
bool fg_skid_keeps(struct fg_skid *skid, int cpu, pid_t tid, uint64_t time);

/* Takes the switches up to `horizon` from the CPU's ring of them. `spare` is for fg_ring_record. */
void fg_skid_read_switches(struct fg_skid *skid, int cpu, struct fg_ring *ring, uint64_t horizon,
                           uint64_t *spare);

#endif
