/* Changes the period of a clock event with PERF_EVENT_IOC_PERIOD. That restarts the event, and sets
 * the period of the copies that are inherited from then on. The event's own samples go on stating
 * the period that it was opened with, so they are told apart by their times. */
#include "original.h"

#include <math.h>
#include <sys/ioctl.h>

#include "fg/base/clock.h"

/* Successive draws are this far apart, modulo 1, which spreads them more evenly than chance. */
#define GOLDEN_RATIO 0.6180339887498949

/* The usual number of forks is the mean of about this many periods. Each period is offered to
 * more, since an offer can be extended but not shortened. Where several threads start within one
 * offer, they are brief enough for a period to change their number greatly, so the margin is wider.
 */
#define RECENT_PERIODS 8
#define FORK_MARGIN 1.2
#define WIDE_FORK_MARGIN 2

struct fg_original fg_original_of(int descriptor, int cpu, struct fg_periods periods,
                                  double uniform)
{
    return (struct fg_original){
        descriptor, cpu, periods, uniform, FG_STEADY, {periods.nominal}, .due = UINT64_MAX};
}

void fg_original_restart(struct fg_original *original, uint64_t wanted_floor)
{
    original->uniform = fmod(original->uniform + GOLDEN_RATIO, 1);
    uint64_t period = fg_period_draw(original->periods, wanted_floor, original->uniform);
    uint64_t start = fg_now();
    if (ioctl(original->descriptor, PERF_EVENT_IOC_PERIOD, &period) != 0)
        return;
    original->restart_end = fg_now();
    original->floor = fg_period_floor(original->periods, wanted_floor);
    original->previous = original->series;
    original->series =
        (struct fg_series){period, start, .time = start, .count = original->previous.count};
    original->forks = 0;
    original->extensions = 0;
}

/* A short period slows the threads that have it, so in a given time fewer start with it. Those are
 * the periods that sample the beginning of a thread, which would get too little weight. */
bool fg_original_stays_on_offer(struct fg_original *original, double uniform)
{
    double forks = (double)original->forks;
    if (forks == 0)
        return false;
    double wanted =
        fmax(FORK_MARGIN * original->usual_forks, WIDE_FORK_MARGIN * (original->usual_forks - 1));
    if (original->extensions++ == 0)
        original->usual_forks += (forks - original->usual_forks) / RECENT_PERIODS;
    return uniform * forks / (double)original->extensions < wanted - forks;
}

struct fg_series *fg_original_series(struct fg_original *original, uint64_t time)
{
    if (time < original->series.start + original->series.period)
        return &original->previous;
    /* We lost the CPU around the restart. A flood of samples must not get large weights. */
    if (time < original->restart_end && original->previous.period < original->series.period)
        return &original->previous;
    return &original->series;
}
