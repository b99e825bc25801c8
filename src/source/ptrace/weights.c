/* There is a way of weighing for each way of sampling. Both rest on the gaps between samples being
 * exponentially distributed: then the time since the last sample says nothing about where the next
 * will be, and a weight that depends on that time favours no code.
 *
 * Preemption finds a running thread at a known rate, so each instant stands for the same time, even
 * in a thread that lives for less. Chance and lost instants would leave a thread's total inexact,
 * so each weight also corrects a part of the difference from the thread's CPU time. Brief threads
 * are corrected together, by the CPU time of all, but by no more than was really lost.
 *
 * A stop from another CPU weighs the CPU time that its thread has used since its last sample. */
#include "weights.h"

#include "fg/base/number.h"

/* One over the part of the error that an instant corrects. A larger part gives more exact totals,
 * but more uneven weights. */
#define CORRECTION_SPAN 4

/* A larger error, in instants, does not come by chance. The excess is reported as not sampled. */
#define LARGEST_ERROR 12

/* In shorter runs much of the error may be time that cannot be seen, whose amount is only
 * estimated. So no more is corrected than lost instants explain, and the rest is kept apart, or it
 * would go to whatever code next has long runs. */
#define SHORT_RUN (200 * FG_MICROSECOND)

/* The recent sums lose one part in this many at each instant. */
#define RECENT_SPAN 8

struct fg_calibration fg_calibration_start(struct fg_poll_timing *timing)
{
    double credit = (1 - fg_poll_timing_draw_fraction(timing)) * (double)timing->period;
    return (struct fg_calibration){.credit = (uint64_t)credit};
}

static void add_recent(uint64_t *sum, uint64_t before, uint64_t after)
{
    *sum += (after - FG_MIN(before, after)) * RECENT_SPAN - *sum / RECENT_SPAN;
}

uint64_t fg_calibration_weigh(struct fg_calibration *calibration, struct fg_instant_worth worth,
                              struct fg_runs totals)
{
    struct fg_runs *recent = &calibration->recent;
    uint64_t used = totals.used - calibration->totals.used;
    uint64_t runs = totals.runs - FG_MIN(totals.runs, calibration->totals.runs);
    uint64_t hidden = FG_MIN(runs * worth.hidden_per_run, used / 2);
    used -= hidden;
    bool is_short = fg_calibration_run_length(calibration, totals) < SHORT_RUN;
    int64_t *carried = is_short ? &calibration->short_run_error : &calibration->long_run_error;
    /* The first instant also stands for the time after the last, which is as long on average. */
    int64_t error = *carried + (int64_t)used - (recent->used > 0 ? (int64_t)worth.time : 0);
    int64_t excess = FG_MAX(error - (int64_t)(LARGEST_ERROR * worth.time), 0);
    calibration->unplaced += hidden + (uint64_t)excess;
    error -= excess;
    error = FG_MAX(error, -(int64_t)(LARGEST_ERROR * worth.time));
    int64_t correction = FG_MAX(error / CORRECTION_SPAN, -(int64_t)worth.time);
    if (is_short)
        correction = FG_MAX(FG_MIN(correction, (int64_t)worth.lost), -(int64_t)worth.lost);
    *carried = error - correction;
    add_recent(&recent->used, calibration->totals.used, totals.used);
    add_recent(&recent->runs, calibration->totals.runs, totals.runs);
    calibration->totals = totals;
    calibration->credit += (uint64_t)((int64_t)worth.time + correction);
    uint64_t weight = calibration->credit / worth.period;
    calibration->credit %= worth.period;
    return weight;
}

uint64_t fg_calibration_run_length(const struct fg_calibration *calibration, struct fg_runs totals)
{
    struct fg_runs known = calibration->recent.used > 0 ? calibration->recent : totals;
    return known.used / FG_MAX(known.runs, 1);
}

/* As CORRECTION_SPAN. It is long, since the time of children is known only to a clock tick. */
#define SHORTFALL_SPAN 64

void fg_shortfall_update(struct fg_shortfall *shortfall, uint64_t family_time, uint64_t period)
{
    int64_t largest = (int64_t)(2 * SHORTFALL_SPAN * FG_MAX(shortfall->mean_worth, period));
    if (shortfall->family_time != 0)
        shortfall->missing += (int64_t)(family_time - shortfall->family_time);
    shortfall->family_time = family_time;
    shortfall->missing = FG_MAX(FG_MIN(shortfall->missing, largest), -largest);
    shortfall->lost = FG_MIN(shortfall->lost, (uint64_t)largest);
}

uint64_t fg_shortfall_lost_per_instant(const struct fg_shortfall *shortfall)
{
    return shortfall->lost / SHORTFALL_SPAN;
}

uint64_t fg_shortfall_take(struct fg_shortfall *shortfall, uint64_t worth)
{
    shortfall->mean_worth =
        shortfall->mean_worth == 0
            ? worth
            : (shortfall->mean_worth * (SHORTFALL_SPAN - 1) + worth) / SHORTFALL_SPAN;
    double part = (double)worth / (double)(shortfall->mean_worth * SHORTFALL_SPAN + worth);
    uint64_t owed = FG_MIN((uint64_t)FG_MAX(shortfall->missing, 0), shortfall->lost);
    shortfall->lost -= (uint64_t)(part * (double)shortfall->lost);
    return (uint64_t)(part * (double)owed);
}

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
    return FG_MIN(weight, LARGEST_ERROR * (timing->mean_gap / timing->period + 1));
}

void fg_weighting_discard(struct fg_weighting *weighting, struct fg_thread_usage usage,
                          uint64_t time)
{
    weighting->balance = FG_MAX(weighting->balance - (int64_t)time, -(int64_t)usage.used);
}
