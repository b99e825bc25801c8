/* When the weight of a profile occurred, if it was merged from the marked windows of
 * fg-fold --every and loaded with `keeps_windows`. */
#ifndef FG_PROFILE_WINDOWS_H
#define FG_PROFILE_WINDOWS_H

#include "fg/base/number.h"
#include "fg/profile/profile.h"

struct fg_window {
    uint64_t start;  /* in nanoseconds from the first window's start */
    uint64_t length; /* in nanoseconds; never 0 */
    int64_t elapsed; /* its start, in nanoseconds from the first sample; negative before that */
    double lost;     /* the facts of these names; 0 if absent */
    double samples;
    double ticks;

    /* Nodes of the merged profile, in any order. A node may occur more than once. */
    const struct fg_run *runs;
    size_t run_count;

    /* Of several recordings, one begins, pauses or ends between this window and the one before. */
    bool is_at_seam;
};

/* The windows, idle ones included, sorted by start. They do not overlap, and there may be gaps:
 * windows of several recordings that cover the same time are joined. Their runs add up to exactly
 * the profile's self weights. They last as long as the profile.
 *
 * There are none if any weight lies outside a marked window, if lines may have moved from one
 * window to another, in a differential, or in time order. */
const struct fg_window *fg_profile_windows(const struct fg_profile *profile, size_t *count);

/* The first window's start, in nanoseconds since 1970. False unless every window is dated. */
bool fg_profile_windows_date(const struct fg_profile *profile, uint64_t *date);

/* The median length of the windows; 0 if there are none. */
uint64_t fg_usual_window_length(const struct fg_profile *profile);

/* Losses are reported once a second, so they may have happened this far from their window. */
#define FG_LOSS_REACH (FG_SECOND + FG_SECOND / 10)

/* A stretch of [unsampled] running time is reported up to this long after it. */
#define FG_UNSAMPLED_DELAY (300 * FG_MILLISECOND)

/* Whether time that was not recorded lies between `window` and the one after it. */
static inline bool fg_window_precedes_pause(const struct fg_window *window)
{
    /* Starts and lengths are rounded down to milliseconds. */
    return window[1].start > window->start + window->length + 2 * FG_MILLISECOND;
}

/* The end of the window at `index`, counted as `elapsed` is. */
int64_t fg_window_elapsed_end(const struct fg_profile *profile, size_t index);

/* Adds the "--from 12.34 --to 12.56" that selects the windows from `first` up to `end`. Seconds
 * count from each recording's own first sample, so for several recordings it gives dates. */
void fg_add_window_range(struct fg_buffer *text, const struct fg_profile *profile, size_t first,
                         size_t end);

/* Where one window lies, from its facts. Times are in nanoseconds. */
struct fg_window_mark {
    uint64_t offset; /* from the start of the recording */
    uint64_t length;
    int64_t elapsed;    /* from its first sample */
    bool is_before_any; /* it ended before the first sample, so `elapsed` is not known */
    bool has_date;
    uint64_t date;
};

/* False unless the facts are those of a window: `window` and `duration` are both numbers. */
bool fg_window_mark_of(const struct fg_facts *facts, struct fg_window_mark *mark);

/* The same windows as they were read, in that order and not joined. Each can be extracted as a new
 * profile with its own facts. */
size_t fg_profile_marked_count(const struct fg_profile *profile);
struct fg_profile *fg_profile_extract_marked(const struct fg_profile *profile, size_t index);

#endif
