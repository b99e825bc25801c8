/* A clock event with the period P samples its thread after P, 2P, 3P... of CPU time, and there is
 * no way to set the first interval alone. So P is drawn at random, and each sample is weighed by
 * how unlikely a sample was at that age of the event (a Horvitz-Thompson estimator).
 *
 * Let T be the nominal period, and let P be uniform from `floor` to `top`, with the density f. The
 * kth sample falls at the age t if P = t/k, so it has the density f/k there, for each k from t/top
 * to t/floor. The weights w(k) at t are unbiased if the sum of w(k) f/k is 1/T. The natural weight,
 * P/T, adds t f/(k^2 T) to that sum. The ks from the lowest, m, to 2m - 1 get it multiplied by
 * whatever makes the sum right, and the higher ones get it as it is:
 *
 *     factor = ((top - floor)/t - sum of 1/k^2 from 2m to t/floor) / sum of 1/k^2 from m to 2m - 1
 *
 * This holds at every age above the floor, so neither a thread's lifetime nor the order of its work
 * matters. No weight exceeds 1. And since an event with a short period gives the natural weight
 * from its second sample on, it can be ended early, for its cost, without a bias.
 *
 * Such periods make the kernel take some ln(top/floor) times the samples that are kept. A thread
 * that has run for long, and starts no others, gets a steady period instead: from T/2 to `top`. */
#include "period.h"

#include <math.h>

#include "fg/base/number.h"

/* A sample tells its period and nothing else of the draw, so the lowest bits of the period hold the
 * floor, as a power of two times the least. */
#define LEVEL_MASK 15U
#define STEADY_LEVEL LEVEL_MASK

/* A restart leaves the floor without samples, or on average half of a steady period. The samples
 * of this many times as long after that share it. */
#define RESTART_SPREAD 16

/* It leaves room below 1 for the share of a restart. */
static uint64_t top_of(struct fg_periods periods)
{
    return periods.nominal / 16 * 15;
}

static unsigned level_of(struct fg_periods periods, uint64_t wanted)
{
    uint64_t highest = top_of(periods) / 4;
    if (FG_MAX(wanted, periods.least) > highest)
        return STEADY_LEVEL;
    unsigned level = 0;
    while (level + 1 < STEADY_LEVEL && periods.least << (level + 1) <= wanted)
        level++;
    return level;
}

uint64_t fg_period_floor(struct fg_periods periods, uint64_t wanted)
{
    unsigned level = level_of(periods, wanted);
    return level == STEADY_LEVEL ? FG_STEADY : periods.least << level;
}

uint64_t fg_period_draw(struct fg_periods periods, uint64_t wanted_floor, double uniform)
{
    unsigned level = level_of(periods, wanted_floor);
    uint64_t low = level == STEADY_LEVEL ? periods.nominal / 2 : periods.least << level;
    uint64_t high = top_of(periods);
    /* Setting the level then leaves it between the two. */
    low += LEVEL_MASK;
    high -= LEVEL_MASK;
    uint64_t period = low + (uint64_t)(uniform * (double)(high - low));
    return (period & ~(uint64_t)LEVEL_MASK) | level;
}

bool fg_period_is_steady(struct fg_periods periods, uint64_t period)
{
    return (period & LEVEL_MASK) == STEADY_LEVEL || period > top_of(periods);
}

/* The sum of 1/k^2 from `first` on, to within 0.001, by the Euler-Maclaurin formula. */
static double tail_of_inverse_squares(double first)
{
    double x = 1 / (fmax(first, 2) - 0.5);
    return (first < 2 ? 1 : 0) + x - x * x * x * (1.0 / 12 - x * x * 7 / 240);
}

static double sum_of_inverse_squares(double first, double last)
{
    return tail_of_inverse_squares(first) - tail_of_inverse_squares(last + 1);
}

double fg_period_weight(struct fg_periods periods, uint64_t period, uint64_t index,
                        bool is_restarted)
{
    double weight = (double)period / (double)periods.nominal;
    double age = (double)index * (double)period;
    double top = (double)top_of(periods);
    double lowest = ceil(age / top);
    double low = (double)(periods.least << (period & LEVEL_MASK));
    bool follows_restart = age <= (1 + RESTART_SPREAD) * low;
    if (fg_period_is_steady(periods, period)) {
        follows_restart = index <= RESTART_SPREAD / 2;
    } else if ((double)index < 2 * lowest) {
        weight *= ((top - low) / age - sum_of_inverse_squares(2 * lowest, floor(age / low))) /
                  sum_of_inverse_squares(lowest, 2 * lowest - 1);
    }
    if (is_restarted && follows_restart)
        weight *= 1 + 1.0 / RESTART_SPREAD;
    return fmin(fmax(weight, 0), 1);
}

/* Chromy's sequential method (1979). To keep a sample whenever the sum passes a whole number would
 * be simpler, but would bring back a fixed period. */
bool fg_thinning_keeps(struct fg_thinning *thinning, double weight, double uniform)
{
    double before = thinning->fraction;
    double after = before + weight;
    bool was_ahead = thinning->is_ahead;
    if (after < 1) {
        thinning->fraction = after;
        thinning->is_ahead = was_ahead || uniform * (1 - before) < weight;
        return thinning->is_ahead && !was_ahead;
    }
    thinning->fraction = after - 1;
    thinning->is_ahead = was_ahead && uniform * before < thinning->fraction;
    return thinning->is_ahead || !was_ahead;
}
