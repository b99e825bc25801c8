/* Facts that say what was done to a profile after it was recorded. */
#ifndef FG_PROFILE_AMEND_H
#define FG_PROFILE_AMEND_H

#include "fg/profile/profile.h"

/* Whether its stacks have their leaves first. */
bool fg_profile_is_reversed(const struct fg_profile *profile);

/* Sets `reversed`, or removes it if it is set. The stacks are the caller's to turn. */
void fg_profile_note_reversal(struct fg_profile *profile);

/* Adds to `shortened` the weight, by side, of stacks that lost their innermost frames. */
void fg_profile_note_shortening(struct fg_profile *profile, const fg_weight weights[FG_SIDE_COUNT]);

#endif
