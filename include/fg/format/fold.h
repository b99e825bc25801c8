/* Folding: profiles in any known format in, one call tree out. */
#ifndef FG_FORMAT_FOLD_H
#define FG_FORMAT_FOLD_H

#include "fg/profile/folded.h"

enum fg_weighing {
    FG_WEIGH_PERIOD,  /* what each sample stands for: nanoseconds, cycles, bytes */
    FG_WEIGH_SAMPLES, /* one for each sample */
};

/* What an instant's nanoseconds count from. */
enum fg_instant_kind {
    FG_INSTANT_ELAPSED,     /* the first sample */
    FG_INSTANT_DATE,        /* 1970, in UTC */
    FG_INSTANT_TIME_OF_DAY, /* midnight in its zone, on a day that the recording decides */
};

/* The zone of a time on the clock. All but the first are assumed. */
enum fg_zone {
    FG_ZONE_GIVEN,
    FG_ZONE_UTC,
    FG_ZONE_LOCAL,
    FG_ZONE_BORROWED, /* from the other end of the cut */
};

/* A point in a recording. */
struct fg_instant {
    bool is_set;
    enum fg_instant_kind kind;
    uint64_t nanoseconds;
    enum fg_zone zone;
    long offset;      /* in seconds east of UTC, unless the zone is local */
    const char *text; /* as it was given */
};

/* For options whose fields are an instant, and the name of an input format. */
fg_option_setter fg_set_instant;
fg_option_setter fg_set_input_format;

/* Once both are parsed: gives a time of day that has no zone that of the other end. Fails if
 * nothing can lie between them. */
bool fg_relate_instants(struct fg_instant *from, struct fg_instant *to, struct fg_error *error);

/* Adds a line for each format that can be read: its name and what it is. */
void fg_list_formats(struct fg_buffer *text);

/* Zeroed gives the defaults. */
struct fg_fold_options {
    bool omits_thread_name;
    bool shows_pid;
    bool shows_tid;
    bool shows_addresses;
    bool shows_source;
    bool marks_kernel;
    bool marks_jit;
    bool marks_all; /* kernel, JIT and inlined frames, and where a stack was stitched */
    bool keeps_mangled;
    const char *event;         /* NULL keeps the first one met */
    const char *sample_type;   /* of a profile that has several; NULL is its default */
    const char *thread_states; /* of a thread dump: those to keep, parted by commas; or NULL */
    enum fg_weighing weighing;
    struct fg_folded_options folded;

    const char *input_format; /* NULL tells it from the content */
    const char *unit;         /* for input that does not say; or NULL */
    const char *mode;         /* likewise */
    bool labels_files;
    uint64_t jobs; /* the most threads that may read one file; 0 is one for each processor */

    bool is_chart;
    struct fg_instant from;
    struct fg_instant to;
    uint64_t every; /* nanoseconds; 0 but for fg_fold_windows */
};

/* Reads and merges all the inputs of `io`, telling their formats apart by content. If they hold no
 * stacks at all, fails with the cause. */
struct fg_profile *fg_fold(struct fg_io_options *io, const struct fg_fold_options *options,
                           struct fg_error *error);

/* As fg_fold, but writes a profile for each `options->every` of the input as soon as that has
 * passed. The output of `io` is a stream, or a pattern for strftime that names a file for each. */
bool fg_fold_windows(struct fg_io_options *io, const struct fg_fold_options *options, bool is_plain,
                     struct fg_error *error);

#endif
