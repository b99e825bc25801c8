/* A sample weighs the CPU time that its thread has used since its last sample, in whole periods.
 *
 * Threads are polled at exponentially distributed intervals. These cannot fall into step with
 * periodic work, and the CPU time since a thread's last sample says nothing about where the next
 * will find it. So this weight favours no code, and each thread's weights add up to the CPU time
 * that it really used. */
#include "weights.h"

#include "fg/base/number.h"

/* The weight of a new value in the moving average of `share` is one over this. */
#define SHARE_SMOOTHING 4

/* The balance starts at a random fraction of a period, so that rounding down loses nothing on
 * average. */
struct fg_weighting fg_weighting_start(struct fg_poll_timing *timing)
{
    return (struct fg_weighting){
        .balance = (int64_t)(fg_poll_timing_draw_fraction(timing) * (double)timing->period)};
}

static double share_now(const struct fg_weighting *weighting, struct fg_thread_usage usage)
{
    double used = (double)(usage.used - weighting->exact.used);
    double waited = (double)(usage.waited - weighting->exact.waited);
    double share = used + waited > 0 ? used / (used + waited) : 1;
    if (weighting->exact.time == 0)
        return share;
    return weighting->share + (share - weighting->share) / SHARE_SMOOTHING;
}

/* The CPU time after a thread's last sample is never sampled. On average it is one polling
 * interval's worth, so that much is added to the first sample. This gives short-lived threads the
 * right weight. */
static int64_t head_start(const struct fg_weighting *weighting, const struct fg_poll_timing *timing,
                          double share)
{
    return weighting->has_head_start ? 0 : (int64_t)(share * (double)timing->mean_gap);
}

bool fg_weighting_is_due(const struct fg_weighting *weighting, const struct fg_poll_timing *timing,
                         struct fg_thread_usage usage)
{
    /* schedstat advances only at scheduler ticks. Extrapolate, or the samples would follow the
     * tick. */
    double share = share_now(weighting, usage);
    double projected =
        (double)weighting->exact.used + share * (double)(usage.time - weighting->exact.time);
    double most = (double)usage.used + share * (double)timing->tick;
    double used = FG_MAX((double)usage.used, FG_MIN(projected, most));
    return (int64_t)used + weighting->balance + head_start(weighting, timing, share) >=
           (int64_t)timing->period;
}

uint64_t fg_weighting_take(struct fg_weighting *weighting, const struct fg_poll_timing *timing,
                           struct fg_thread_usage usage, bool was_running)
{
    weighting->share = share_now(weighting, usage);
    weighting->exact = usage;
    if (!was_running)
        return 0;
    weighting->balance += head_start(weighting, timing, weighting->share);
    weighting->has_head_start = true;
    uint64_t weight = (uint64_t)((int64_t)usage.used + weighting->balance) / timing->period;
    weighting->balance -= (int64_t)(weight * timing->period);
    return weight;
}

void fg_weighting_discard(struct fg_weighting *weighting, struct fg_thread_usage usage,
                          uint64_t time)
{
    weighting->balance = FG_MAX(weighting->balance - (int64_t)time, -(int64_t)usage.used);
}

/* The decay of the recent totals at each update. Updates come at random and CPU time is read late,
 * so a single interval would often make long runs look short. */
#define DECAY 0.875

void fg_run_lengths_update(struct fg_run_lengths *run_lengths, uint64_t used, uint64_t sleeps)
{
    if (run_lengths->has_totals) {
        uint64_t own_sleeps = sleeps - FG_MIN(run_lengths->sleeps, sleeps);
        run_lengths->recent_used =
            DECAY * run_lengths->recent_used + (double)(used - run_lengths->used);
        run_lengths->recent_sleeps = DECAY * run_lengths->recent_sleeps + (double)own_sleeps;
    }
    run_lengths->has_totals = true;
    run_lengths->used = used;
    run_lengths->sleeps = sleeps;
}

void fg_run_lengths_ignore_stops(struct fg_run_lengths *run_lengths, uint64_t stops)
{
    run_lengths->sleeps += stops;
}

bool fg_run_lengths_exceed(const struct fg_run_lengths *run_lengths, uint64_t length)
{
    return run_lengths->recent_used > run_lengths->recent_sleeps * (double)length;
}
