/* Estimates made from a thread's CPU time: when it is due a sample, what that sample weighs, and
 * how long it runs between sleeps. Times are in nanoseconds. */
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

/* The thread's recent CPU time per voluntary sleep. Its time slices would be no guide, since the
 * sampler itself cuts those short. Zeroed is unknown. */
struct fg_run_lengths {
    bool has_totals;
    uint64_t used;   /* at the last update */
    uint64_t sleeps; /* likewise, plus our stops since */
    double recent_used;
    double recent_sleeps;
};

/* Takes the thread's totals of CPU time and of voluntary context switches. */
void fg_run_lengths_update(struct fg_run_lengths *run_lengths, uint64_t used, uint64_t sleeps);

/* The kernel counts each ptrace stop as a voluntary switch; this cancels that. */
void fg_run_lengths_ignore_stops(struct fg_run_lengths *run_lengths, uint64_t stops);

/* Whether the mean exceeds `length`. False until there have been two updates. */
bool fg_run_lengths_exceed(const struct fg_run_lengths *run_lengths, uint64_t length);

#endif
