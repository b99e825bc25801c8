#ifndef FG_ANALYZE_REVERSE_H
#define FG_ANALYZE_REVERSE_H

#include "fg/profile/profile.h"

/* A new profile with the same facts, weights and order, whose stacks have their leaves first. */
struct fg_profile *fg_profile_reverse(const struct fg_profile *profile);

#endif
