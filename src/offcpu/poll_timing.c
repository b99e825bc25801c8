/* When to poll the threads. The gaps between rounds are exponentially distributed, so the rounds
 * alias with no periodic work. They get longer when polling would take too much of a CPU. */
#include "fg/offcpu/poll_timing.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#include "fg/base/number.h"

/* With more rounds than samples, most samples of a busy thread weigh exactly 1. */
#define ROUNDS_PER_PERIOD 3

/* Rounds are spread out so that they take about this share of a CPU at most. */
#define POLLING_PERCENT 15

/* The windows of the exponential moving averages, in rounds. */
#define GAP_WINDOW 64
#define COST_WINDOW 16

double fg_poll_timing_draw_fraction(struct fg_poll_timing *timing)
{
    return 1 - erand48(timing->random);
}

struct fg_poll_timing fg_poll_timing_of(uint64_t rate, uint64_t tick, uint64_t now)
{
    uint64_t period = FG_SECOND / rate;
    uint64_t gap = period / ROUNDS_PER_PERIOD;
    struct fg_poll_timing timing = {period, tick, gap, gap, now};
    memcpy(timing.random, &now, sizeof(timing.random));
    return timing;
}

void fg_poll_timing_begin_round(struct fg_poll_timing *timing, uint64_t now)
{
    /* One long gap, as when we were suspended, does not predict the next. */
    uint64_t gap = FG_MIN(now - timing->round_time, GAP_WINDOW * timing->mean_gap);
    timing->mean_gap = (timing->mean_gap * (GAP_WINDOW - 1) + gap) / GAP_WINDOW;
    timing->round_time = now;
}

uint64_t fg_poll_timing_draw_gap(struct fg_poll_timing *timing, uint64_t least_mean)
{
    uint64_t mean = FG_MAX(timing->wanted_gap, least_mean);
    mean = FG_MAX(mean, timing->cost * 100 / POLLING_PERCENT);
    return (uint64_t)(-log(fg_poll_timing_draw_fraction(timing)) * (double)mean);
}

void fg_poll_timing_end_round(struct fg_poll_timing *timing, uint64_t cost)
{
    timing->cost = (timing->cost * (COST_WINDOW - 1) + cost) / COST_WINDOW;
}

uint64_t fg_scheduler_tick(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}
