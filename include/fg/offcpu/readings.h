/* What is read of a thread besides its switch records, and how often. Times are in nanoseconds. */
#ifndef FG_OFFCPU_READINGS_H
#define FG_OFFCPU_READINGS_H

#include "fg/base/number.h"
#include "fg/event/event.h"
#include "fg/os/procfs.h"

/* Switches per stack while stacks are thinned. A prime, so that it aliases with no short cycle. */
#define FG_THINNED_PERIOD 97

/* A thread that is blocked for this long is reported with its own stack or with none. */
#define FG_LONG_WAIT (16 * FG_MILLISECOND)

/* While stacks are thinned: how often blocked threads are inspected, and from what age. */
#define FG_INSPECTION_PERIOD (4 * FG_MILLISECOND)
#define FG_INSPECTION_AGE FG_MILLISECOND

/* While stacks are thinned, several sleeps that are shorter than this may end between two rounds.
 */
#define FG_BRIEF_SLEEP FG_MILLISECOND

/* What /proc shows of a thread. */
struct fg_inspection {
    bool is_gone;
    bool is_blocked;
    struct fg_sample *stack; /* from fg_sample_copy, for the tracker to free; or NULL */
    uint64_t time;           /* when the inspection ended */
    uint64_t cpu_time;       /* of a thread that is not blocked, if known; or 0 */
};

struct fg_state_reading {
    uint64_t time; /* or 0 if there is none */
    bool is_awake; /* on a CPU, or waiting for one */
};

struct fg_totals_reading {
    uint64_t start; /* they were read between these times; 0 if they were not */
    uint64_t end;
    struct fg_schedstat totals;
};

#endif
