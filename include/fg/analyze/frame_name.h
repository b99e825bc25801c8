/* What a frame's name says about it. */
#ifndef FG_ANALYZE_FRAME_NAME_H
#define FG_ANALYZE_FRAME_NAME_H

#include "fg/profile/profile.h"

enum fg_role {
    FG_ROLE_FUNCTION,
    FG_ROLE_UNNAMED,   /* "[unknown]", "[libc.so.6]", "[kiln@0x4a10]" */
    FG_ROLE_SEPARATOR, /* "-" between kernel and user stacks, "--" before a waker's */
    FG_ROLE_TRUNCATED,
    FG_ROLE_STITCHED,
    FG_ROLE_BLOCKED,
    FG_ROLE_RUNNABLE,
};

enum fg_role fg_role_of(struct fg_span name);

/* The role of each of the profile's names, by fg_name. The caller frees the array. */
uint8_t *fg_roles_of(const struct fg_profile *profile) FG_ALLOCATOR;

/* Removes a final "_[k]", "_[j]", "_[i]" or "_[w]" from `name`, and returns its letter, or 0. */
char fg_take_mark(struct fg_span *name);

#endif
