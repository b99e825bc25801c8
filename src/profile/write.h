/* The parts of a line, for both writers. */
#ifndef FG_PROFILE_WRITE_H
#define FG_PROFILE_WRITE_H

#include "fg/profile/profile.h"

/* The facts line, unless a reader would learn nothing from it. */
void fg_write_facts(struct fg_buffer *buffer, const struct fg_profile *profile, bool is_reversed);

/* Any frame can become the first, and then some names would make the line a comment, or a number
 * with no stack. Those get a "_" before them. A last frame with no name is written as a space. */
void fg_write_frame(struct fg_buffer *buffer, struct fg_span name, bool is_first, bool is_last);

/* With a space before each; `before` only in a differential. */
void fg_write_weights(struct fg_buffer *buffer, const struct fg_profile *profile, fg_weight before,
                      fg_weight after);

#endif
