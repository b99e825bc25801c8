/* Writing pprof profiles. */
#ifndef FG_FORMAT_PPROF_H
#define FG_FORMAT_PPROF_H

#include "fg/base/output.h"
#include "fg/profile/profile.h"

struct fg_pprof_options {
    bool rounds; /* weights with fractions are rounded instead of refused */

    /* The date for a profile with no start, which Parca would file under 1970: nanoseconds since
     * then, or 0 for none. `date_origin` says where it is from, in words that follow "dated". */
    uint64_t date;
    const char *date_origin;
};

/* Writes `profile`, gzipped, to an output that is still empty; the caller finishes it. Fails,
 * writing nothing, on what pprof cannot hold: a differential, fractions, a total past 2^63-1. */
bool fg_pprof_write(const struct fg_profile *profile, const struct fg_pprof_options *options,
                    struct fg_output *output, const struct fg_log *log, struct fg_error *error);

#endif
