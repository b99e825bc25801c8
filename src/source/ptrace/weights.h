/* What the ptrace source's samples weigh. Times are in nanoseconds, and weights in periods. */
#ifndef FG_SOURCE_PTRACE_WEIGHTS_H
#define FG_SOURCE_PTRACE_WEIGHTS_H

#include <stdbool.h>

#include "fg/offcpu/poll_timing.h"

/* A thread's totals since the recording began, as read at `time`. */
struct fg_thread_usage {
    uint64_t time;
    uint64_t used;
    uint64_t waited; /* on a run queue */
};

/* A thread's CPU time, and in how many runs it came. Our own stops do not end a run. */
struct fg_runs {
    uint64_t used;
    uint64_t runs;
};

/* For a thread that is sampled by preemption. */
struct fg_calibration {
    /* The CPU time that it has used, less what its instants have stood for: while its runs were
     * long, and while they were short. */
    int64_t long_run_error;
    int64_t short_run_error;
    uint64_t credit;       /* the part of a period that no weight has included yet */
    uint64_t unplaced;     /* CPU time that no weight will include, for the caller to report */
    struct fg_runs totals; /* at the last instant */
    struct fg_runs recent; /* decaying sums */
};

struct fg_calibration fg_calibration_start(struct fg_poll_timing *timing);

struct fg_instant_worth {
    uint64_t time; /* that an instant stands for on average */
    uint64_t period;
    /* The kernel charges a thread for some of each wake-up before it can be found running. That
     * time is not its code's, so it is left unsampled. */
    uint64_t hidden_per_run;
    uint64_t lost; /* from fg_shortfall_lost_per_instant */
};

/* The weight, which may be 0, of an instant that found the thread running. */
uint64_t fg_calibration_weigh(struct fg_calibration *calibration, struct fg_instant_worth worth,
                              struct fg_runs totals);

/* The mean length of its recent runs. */
uint64_t fg_calibration_run_length(const struct fg_calibration *calibration, struct fg_runs totals);

/* Makes up for lost instants, which a thread that lives briefly cannot do for itself. Zeroed is
 * ready. */
struct fg_shortfall {
    uint64_t family_time; /* at the last update; or 0 */
    int64_t missing;      /* the CPU time that all have used, less what has been accounted for */
    uint64_t lost;        /* the time that the recent lost instants would have stood for */
    uint64_t mean_worth;
};

/* Takes the latest fg_poller_family_time. */
void fg_shortfall_update(struct fg_shortfall *shortfall, uint64_t family_time, uint64_t period);

/* The time that has lately been lost, for each instant that found a thread. */
uint64_t fg_shortfall_lost_per_instant(const struct fg_shortfall *shortfall);

/* What to add to the worth of an instant that has found a thread. */
uint64_t fg_shortfall_take(struct fg_shortfall *shortfall, uint64_t worth);

/* For a thread that is stopped from another CPU. */
struct fg_weighting {
    int64_t balance; /* `used` plus this is the CPU time that no sample stands for yet */
    bool has_head_start;
    struct fg_thread_usage exact; /* at the last stop */
    double share;                 /* of its runnable time that it has recently spent on a CPU */
};

struct fg_weighting fg_weighting_start(struct fg_poll_timing *timing);

/* Whether a sample of the thread, if it is running, would probably weigh at least 1. */
bool fg_weighting_is_due(const struct fg_weighting *weighting, const struct fg_poll_timing *timing,
                         struct fg_thread_usage usage);

/* Call it at each stop. If the thread was running, returns the sample's weight, which may be 0. */
uint64_t fg_weighting_take(struct fg_weighting *weighting, const struct fg_poll_timing *timing,
                           struct fg_thread_usage usage, bool was_running);

/* Leaves up to `time` of the CPU time not yet sampled out of all later samples. */
void fg_weighting_discard(struct fg_weighting *weighting, struct fg_thread_usage usage,
                          uint64_t time);

#endif
