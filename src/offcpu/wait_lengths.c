/* Sampling a wait can lengthen it by tens of microseconds: the kernel copies the stack and perhaps
 * the waker's, and the recorder is woken and may take the CPU from the thread that is waited for. A
 * wait for a timer is not lengthened at all. Pooled by its measured length, a sampled wait would
 * take the time of the longer waits of other stacks.
 *
 * The kernel samples waits by count, so but for that cost, those with a copy and those without
 * would have the same distribution of lengths. The usual difference between the two distributions
 * is therefore the cost, and is taken off. Where it differs among a thread's waits, the result is
 * moved to the nearest length that has about the same rank among the waits without a copy.
 *
 * The time of the copy varies by more than brief waits differ, but is known for each. A peer on the
 * same CPU cannot start until it is over, while a timer runs on. So it is taken off first if that
 * brings the two distributions closer. */
#include "wait_lengths.h"

#include <math.h>
#include <stdlib.h>

#include "fg/base/number.h"

/* Bins are a microsecond wide up to twice this many, and then there are this many to an octave. The
 * last, from about a millisecond, takes all longer waits, to which the cost matters little. */
#define BINS_PER_OCTAVE 8

/* Copied waits: with fewer nothing is corrected, and at the most, all counts are halved so that
 * they follow a change in the load. */
#define FEWEST_COPIED 4
#define MOST_COPIED 1024

/* The quantiles at which the distributions are compared. */
#define QUANTILE_COUNT 15

/* How many standard errors a rank may be off by. */
#define RANK_ERRORS 2.5

#define HIGHEST_COST (150 * FG_MICROSECOND)

/* A wait whose cost is not known well matters only where there are no others. That of following one
 * varies too much. */
#define DOUBTFUL_WEIGHT 0.02

static double start_of(size_t bin)
{
    size_t octave = bin / BINS_PER_OCTAVE;
    size_t start = octave == 0 ? bin : (BINS_PER_OCTAVE + bin % BINS_PER_OCTAVE) << (octave - 1);
    return (double)(start * FG_MICROSECOND);
}

static size_t bin_of(uint64_t length)
{
    uint64_t steps = length / FG_MICROSECOND;
    size_t bin = 0;
    for (; steps >= 2 * BINS_PER_OCTAVE; steps /= 2)
        bin += BINS_PER_OCTAVE;
    return FG_MIN(bin + steps, FG_LENGTH_BIN_COUNT - 1);
}

static void count(struct fg_length_histogram *histogram, uint64_t length)
{
    histogram->counts[bin_of(length)]++;
    histogram->total++;
}

static void halve(struct fg_length_histogram *histogram)
{
    for (size_t bin = 0; bin < FG_LENGTH_BIN_COUNT; bin++)
        histogram->counts[bin] /= 2;
    histogram->total /= 2;
}

/* The part of the waits that are shorter, with half of those in the same bin. */
static double rank_of(const struct fg_length_histogram *histogram, uint64_t length)
{
    size_t own = bin_of(length);
    double shorter = histogram->counts[own] / 2;
    for (size_t bin = 0; bin < own; bin++)
        shorter += histogram->counts[bin];
    return shorter / histogram->total;
}

static double length_at(const struct fg_length_histogram *histogram, double rank)
{
    double left = rank * histogram->total;
    for (size_t bin = 0; bin < FG_LENGTH_BIN_COUNT; bin++) {
        double count = histogram->counts[bin];
        if (left < count)
            return start_of(bin) + (start_of(bin + 1) - start_of(bin)) * left / count;
        left -= count;
    }
    return start_of(FG_LENGTH_BIN_COUNT);
}

static int compare_numbers(const void *left, const void *right)
{
    return FG_COMPARE(*(const double *)left, *(const double *)right);
}

/* A median, since quantiles near a gap between two kinds of wait may lie on either side of it. */
static double usual_cost(const struct fg_length_histogram *plain,
                         const struct fg_length_histogram *copied)
{
    double costs[QUANTILE_COUNT];
    for (size_t index = 0; index < QUANTILE_COUNT; index++) {
        double rank = ((double)index + 0.5) / QUANTILE_COUNT;
        costs[index] = length_at(copied, rank) - length_at(plain, rank);
    }
    qsort(costs, QUANTILE_COUNT, sizeof(*costs), compare_numbers);
    return costs[QUANTILE_COUNT / 2];
}

static double cost_of(const struct fg_length_histogram *plain,
                      const struct fg_length_histogram *copied, uint64_t length)
{
    double rank = rank_of(copied, length);
    double error = RANK_ERRORS * sqrt(rank * (1 - rank) / copied->total) +
                   copied->counts[bin_of(length)] / copied->total / 2;
    double least = (double)length - length_at(plain, rank + error);
    double most = (double)length - length_at(plain, FG_MAX(rank - error, 0.0));
    double cost = FG_MIN(FG_MAX(usual_cost(plain, copied), least), most);
    return FG_MIN(FG_MAX(cost, 0.0), (double)HIGHEST_COST);
}

struct fg_sampling_cost fg_wait_lengths_take(struct fg_wait_lengths *lengths,
                                             struct fg_measured_wait wait)
{
    uint64_t length = wait.length;
    uint64_t copy = FG_MIN(wait.copy, length);
    struct fg_length_histogram *plain = &lengths->histograms[FG_WAIT_PLAIN];
    struct fg_length_histogram *own = &lengths->histograms[wait.sampling];
    struct fg_length_histogram *after_copy = &lengths->after_copies[wait.sampling];
    /* While every stack is copied, there is nothing to compare with and nothing to pool. */
    bool is_thinned = lengths->was_plain;
    lengths->was_plain = own == plain;
    if (own != plain && own->total >= MOST_COPIED) {
        for (size_t index = 0; index < FG_WAIT_SAMPLING_COUNT; index++) {
            halve(&lengths->histograms[index]);
            halve(&lengths->after_copies[index]);
        }
    }
    if (own == plain || is_thinned)
        count(own, length);
    if (own != plain && is_thinned)
        count(after_copy, length - copy);
    if (own == plain || bin_of(length) == FG_LENGTH_BIN_COUNT - 1)
        return (struct fg_sampling_cost){0, 1};
    if (!is_thinned || own->total < FEWEST_COPIED)
        return (struct fg_sampling_cost){0, DOUBTFUL_WEIGHT};
    double cost = fabs(usual_cost(plain, after_copy)) < fabs(usual_cost(plain, own))
                      ? (double)copy + cost_of(plain, after_copy, length - copy)
                      : cost_of(plain, own, length);
    return (struct fg_sampling_cost){FG_MIN((uint64_t)cost, length),
                                     wait.sampling == FG_WAIT_FOLLOWED ? DOUBTFUL_WEIGHT : 1};
}
