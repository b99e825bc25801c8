/* The time range that --from and --to select in one recording. A time of day stands for its
 * occurrence within the recording, or else the nearest one. Dates are nanoseconds since 1970. */
#ifndef FG_FOLD_RANGE_H
#define FG_FOLD_RANGE_H

#include "fg/fold/fold.h"

/* One date at which the clock shows a given time of day. */
struct fg_occurrence {
    uint64_t date;
    bool is_skipped; /* the clocks went forward over it, near `date` */
};

struct fg_time_range {
    /* For the bounds that are dates or times of day. */
    struct fg_occurrence from;
    struct fg_occurrence to;

    /* If only one bound is a time of day, it means the occurrence `earlier` or `later` than the
     * start of the recording, and only the end of the recording tells which. Until then the range
     * is the wider of the two, and its samples may have to be dropped. */
    bool is_tentative;
    struct fg_occurrence earlier;
    struct fg_occurrence later;
};

/* The range for a recording that begins at `begin`. --every cannot wait for the end, so it takes
 * the first range that has not ended by `begin`, which is never tentative. */
struct fg_time_range fg_time_range_begin(const struct fg_fold_options *options, uint64_t begin);

/* Resolves a tentative range, given an `end` that is the recording's or is past `later`. Returns
 * whether the samples kept so far belong in it. */
bool fg_time_range_resolve(struct fg_time_range *range, const struct fg_fold_options *options,
                           uint64_t begin, uint64_t end);

/* Fails if the clocks skipped a time of day, or if one occurs twice in the recording from `begin`
 * to `end`. Otherwise adds a line to `notes` for each day or zone that was assumed. `end` is 0 if
 * it is not yet known. */
bool fg_time_range_check(struct fg_time_range range, const struct fg_fold_options *options,
                         uint64_t begin, uint64_t end, struct fg_buffer *notes,
                         struct fg_error *error);

/* Adds "2026-12-29T04:07:59.5+01:00": `date` in the zone of `bound`, in a form that --from takes.
 */
void fg_add_date(struct fg_buffer *text, const struct fg_time_bound *bound, uint64_t date);

#endif
