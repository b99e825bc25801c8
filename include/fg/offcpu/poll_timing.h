/* The random instants at which threads are polled. */
#ifndef FG_OFFCPU_POLL_TIMING_H
#define FG_OFFCPU_POLL_TIMING_H

#include "fg/base/number.h"

/* The least mean gap between polls of waiting threads that is worth their cost. */
#define FG_OFFCPU_POLL_GAP FG_MILLISECOND

/* Times are in nanoseconds. */
struct fg_poll_timing {
    uint64_t period;     /* the CPU time that a weight of 1 stands for */
    uint64_t tick;       /* the most by which a running thread's CPU time lags */
    uint64_t mean_gap;   /* between rounds, as a moving average */
    uint64_t wanted_gap; /* the mean to draw from, unless rounds cost too much */
    uint64_t round_time;
    uint64_t cost; /* the CPU time of a round, likewise */
    unsigned short random[3];
};

struct fg_poll_timing fg_poll_timing_of(uint64_t rate, uint64_t tick, uint64_t now);

/* The length of this kernel's scheduler tick. */
uint64_t fg_scheduler_tick(void);

/* Notes that a round begins, and later what CPU time it took. */
void fg_poll_timing_begin_round(struct fg_poll_timing *timing, uint64_t now);
/* In place of that, for a round during a pause or just after one: its gap is not a usual one. */
static inline void fg_poll_timing_skip_gap(struct fg_poll_timing *timing, uint64_t now)
{
    timing->round_time = now;
}

void fg_poll_timing_end_round(struct fg_poll_timing *timing, uint64_t cost);

/* Draws the gap before the next round. Its mean is at least `least_mean`, and long enough for the
 * rounds to take only a small share of a CPU. */
uint64_t fg_poll_timing_draw_gap(struct fg_poll_timing *timing, uint64_t least_mean);

/* Above 0, up to 1. */
double fg_poll_timing_draw_fraction(struct fg_poll_timing *timing);

#endif
