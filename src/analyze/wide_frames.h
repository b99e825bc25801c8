/* The frames that a --min step keeps. */
#ifndef FG_ANALYZE_WIDE_FRAMES_H
#define FG_ANALYZE_WIDE_FRAMES_H

#include "fg/profile/profile.h"

/* By node, whether it has `percentage` of the total on either side. The caller frees the array. */
bool *fg_measure_wide_frames(const struct fg_profile *profile, fg_weight percentage);

/* The frames that are wide in one profile, to be looked up from its parts. */
struct fg_wide_frames;

struct fg_wide_frames *fg_wide_frames_create(const struct fg_profile *whole, fg_weight percentage);
void fg_wide_frames_destroy(struct fg_wide_frames *wide);

/* By node of `part`, whether it is wide in the whole. The caller frees the array. */
bool *fg_wide_frames_find(struct fg_wide_frames *wide, const struct fg_profile *part);

#endif
