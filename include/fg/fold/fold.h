/* fg-fold's engine: reads profiles in any known format into one call tree. */
#ifndef FG_FOLD_FOLD_H
#define FG_FOLD_FOLD_H

#include "fg/profile/folded.h"
#include "fg/reader/options.h"

/* What the nanoseconds of a time bound count from. */
enum fg_bound_kind {
    FG_BOUND_ELAPSED,     /* the first sample */
    FG_BOUND_DATE,        /* 1970, in UTC */
    FG_BOUND_TIME_OF_DAY, /* midnight in its zone, on a day that depends on the recording */
};

/* Where the zone of a date or a time of day comes from. All but the first are assumptions. */
enum fg_zone {
    FG_ZONE_GIVEN,
    FG_ZONE_UTC,
    FG_ZONE_LOCAL,
    FG_ZONE_OF_OTHER_BOUND,
};

/* The value of --from or --to. */
struct fg_time_bound {
    bool is_set;
    enum fg_bound_kind kind;
    uint64_t nanoseconds;
    enum fg_zone zone;
    long offset;      /* in seconds east of UTC, unless the zone is local */
    const char *text; /* as it was given */
};

/* For an option whose field is a time bound. */
fg_option_setter fg_set_time_bound;

/* Call this once both are parsed. A bound with no zone takes that of the other. Fails if the range
 * between them is empty. */
bool fg_check_time_bounds(struct fg_time_bound *from, struct fg_time_bound *to,
                          struct fg_error *error);

/* Zeroed gives the defaults. */
struct fg_fold_options {
    struct fg_read_options read;
    struct fg_folded_options folded;
    bool omits_thread_name;
    bool shows_pid;

    const char *input_format; /* NULL detects it from the content */
    const char *unit;         /* for input that does not state its unit; or NULL */
    bool labels_files;
    uint64_t jobs; /* the most threads that may read one file; 0 is one for each processor */

    bool is_chart;
    struct fg_time_bound from;
    struct fg_time_bound to;
    uint64_t every; /* nanoseconds; 0 except for fg_fold_windows */
};

/* Reads and merges all the inputs of `io`. If they hold no stacks at all, fails with the cause. */
struct fg_profile *fg_fold(struct fg_io_options *io, const struct fg_fold_options *options,
                           struct fg_error *error);

/* As fg_fold, but writes a profile for each window of `options->every` as soon as it ends. The
 * output of `io` is a stream, or a pattern for strftime that names a file for each window. */
bool fg_fold_windows(struct fg_io_options *io, const struct fg_fold_options *options, bool is_plain,
                     struct fg_error *error);

#endif
