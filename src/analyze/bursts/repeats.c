/* Finds the period of a group's episodes, and tells long ones from short. */
#include "repeats.h"

#include <math.h>

/* Episodes are periodic if this part of their intervals are within this part of a period. */
#define REGULAR_PART 0.75
#define PERIOD_TOLERANCE 0.1

/* Lengths are very different if none lies between one and this many times it. */
#define LENGTH_RATIO 2

static int compare_reals(const void *left, const void *right)
{
    return FG_COMPARE(*(const double *)left, *(const double *)right);
}

/* Sorts `values`. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_reals);
    return values[(count - 1) / 2];
}

double fg_period_of(const struct fg_burst *group, double window_seconds)
{
    size_t count = group->episodes.count - 1;
    if (count < 2)
        return 0;
    FG_AUTO_FREE double *intervals = fg_allocate(count, sizeof(*intervals));
    for (size_t i = 0; i < count; i++)
        intervals[i] = group->episodes.items[i + 1].from - group->episodes.items[i].from;
    double median = median_of(intervals, count);
    double tolerance = fmin(fmax(PERIOD_TOLERANCE * median, window_seconds), median / 4);
    double seconds = 0;
    double periods = 0;
    size_t regular = 0;
    size_t single = 0;
    for (size_t i = 0; i < count && median > 0; i++) {
        double multiple = round(intervals[i] / median);
        if (multiple < 1 || fabs(intervals[i] - multiple * median) > tolerance)
            continue;
        seconds += intervals[i];
        periods += multiple;
        regular++;
        single += multiple == 1;
    }
    bool is_periodic = (double)regular >= REGULAR_PART * (double)count && 2 * single > count;
    return is_periodic ? seconds / periods : 0;
}

struct fg_burst fg_take_shorter_episodes(struct fg_burst *group)
{
    size_t count = group->episodes.count;
    FG_AUTO_FREE double *lengths = fg_allocate(count, sizeof(*lengths));
    for (size_t i = 0; i < count; i++)
        lengths[i] = group->episodes.items[i].to - group->episodes.items[i].from;
    qsort(lengths, count, sizeof(*lengths), compare_reals);
    double ratio = LENGTH_RATIO;
    double longest_short = -1;
    for (size_t i = 1; i < count; i++) {
        if (lengths[i - 1] > 0 && lengths[i] >= ratio * lengths[i - 1]) {
            ratio = lengths[i] / lengths[i - 1];
            longest_short = lengths[i - 1];
        }
    }
    struct fg_burst shorter = {group->kind};
    group->episodes.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct fg_episode episode = group->episodes.items[i];
        if (episode.to - episode.from > longest_short) {
            group->episodes.items[group->episodes.count++] = episode;
            continue;
        }
        FG_ARRAY_PUSH(&shorter.episodes, episode);
        shorter.seconds += episode.to - episode.from;
    }
    group->seconds -= shorter.seconds;
    return shorter;
}
