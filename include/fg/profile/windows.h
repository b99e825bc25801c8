/* When the weight of a profile occurred, if it was merged from the marked windows of
 * fg-fold --every and loaded with `keeps_windows`. */
#ifndef FG_PROFILE_WINDOWS_H
#define FG_PROFILE_WINDOWS_H

#include "fg/profile/profile.h"

struct fg_window {
    uint64_t start;  /* in nanoseconds from the first window's start */
    uint64_t length; /* in nanoseconds; never 0 */

    /* Nodes of the merged profile, in any order. A node may occur more than once. */
    const struct fg_run *runs;
    size_t run_count;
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

/* The same windows as they were read, in that order and not joined. Each can be extracted as a new
 * profile with its own facts. */
size_t fg_profile_marked_count(const struct fg_profile *profile);
struct fg_profile *fg_profile_extract_marked(const struct fg_profile *profile, size_t index);

#endif
