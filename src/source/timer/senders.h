/* The channels of all processes: taking them in, draining them together, and letting them go. */
#ifndef FG_SOURCE_TIMER_SENDERS_H
#define FG_SOURCE_TIMER_SENDERS_H

#include "listener.h"
#include "throttle.h"
#include "tracker.h"

/* Set `tracker`, and zero the rest. */
struct fg_senders {
    struct fg_tracker *tracker;
    struct fg_decoder decoder;
    struct fg_throttle throttle;
    struct fg_map current;                /* by pid */
    FG_ARRAY(struct fg_sender *) retired; /* to be drained once more */
    uint64_t serial;
    bool has_newcomers; /* since the last drain */
    uint64_t full_scan_time;
    uint64_t forks_heard;
    uint64_t refused_channels; /* for their number */
};

/* Tells the agents to stop. */
void fg_senders_deinit(struct fg_senders *senders);

/* The context is the senders. The channel takes the place of any that its process had before. */
fg_arrival_taker fg_senders_admit;

/* Retires the channels of processes that have gone. It costs a system call for each process. */
void fg_senders_sweep(struct fg_senders *senders);

/* Gives the tracker the notes from before `horizon`. A child's
 * notes follow those that its parent wrote before the fork, provided that the listener has been
 * served since `horizon`. */
void fg_senders_drain(struct fg_senders *senders, uint64_t horizon);

#endif
