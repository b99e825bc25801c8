/* Where the windows of --every go: one after another into a stream, or each into a new file. */
#ifndef FG_FORMAT_SERIES_H
#define FG_FORMAT_SERIES_H

#include "fg/profile/folded.h"

struct fg_series {
    const char *pattern;
    bool is_plain;
    struct fg_output *stream; /* NULL if the windows go into files */
    uint64_t window_count;

    /* The name that the pattern last gave, and how many files are known to share it. */
    struct fg_buffer name;
    uint64_t namesakes;
};

/* `pattern` is a format for strftime and outlives the series. NULL and "-" are standard output, and
 * a device or FIFO is a stream too. The series needs fg_series_deinit even after a failure. */
bool fg_series_open(struct fg_series *series, const char *pattern, bool is_plain,
                    struct fg_error *error);
void fg_series_deinit(struct fg_series *series);
#define FG_AUTO_SERIES FG_CLEANUP(fg_series_deinit)

/* Writes a window that began at `date`, in nanoseconds since 1970. A file appears whole or not at
 * all, and never in place of another: a name that is taken gets "_2", "_3"... before its endings.
 */
bool fg_series_write(struct fg_series *series, struct fg_profile *profile, uint64_t date,
                     struct fg_error *error);

bool fg_series_finish(struct fg_series *series, struct fg_error *error);

#endif
