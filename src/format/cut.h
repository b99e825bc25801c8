/* The dates that --from and --to stand for in one recording. A time of day is the occurrence that
 * falls within the recording, or else the nearest. Dates are in nanoseconds since 1970. */
#ifndef FG_FORMAT_CUT_H
#define FG_FORMAT_CUT_H

#include "instant.h"

struct fg_cut {
    /* Of those that are times on the clock. */
    struct fg_occurrence from;
    struct fg_occurrence to;

    /* A time of day with no other end to go by is either `earlier` than the recording or `later`
     * than its beginning, and only its length tells which. Until then the cut is the wider of the
     * two, and what it keeps may have to be dropped. */
    bool is_tentative;
    struct fg_occurrence earlier;
    struct fg_occurrence later;
};

/* For a recording that begins at `begin`. With --every, which cannot wait for the end, the cut is
 * never tentative: it is the first that has not ended by `begin`. */
struct fg_cut fg_cut_begin(const struct fg_fold_options *options, uint64_t begin);

/* Settles a tentative cut, given an `end` that is the recording's or is past `later`. Returns
 * whether what it has kept so far belongs in it. */
bool fg_cut_settle(struct fg_cut *cut, const struct fg_fold_options *options, uint64_t begin,
                   uint64_t end);

/* Fails if the clocks skipped a time of day, or if the recording from `begin` to `end` leaves a
 * choice of days. Otherwise adds a line to `notes` for each day or zone that was assumed. `end` is
 * 0 if it is not yet known. */
bool fg_cut_review(struct fg_cut cut, const struct fg_fold_options *options, uint64_t begin,
                   uint64_t end, struct fg_buffer *notes, struct fg_error *error);

#endif
