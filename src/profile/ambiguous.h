/* Lines that end in two numbers, while it is not known whether the first is a weight or the end of
 * a name. Their callers go into the tree at once, and only the last frame is held here. */
#ifndef FG_PROFILE_AMBIGUOUS_H
#define FG_PROFILE_AMBIGUOUS_H

#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "stack_cache.h"

struct fg_ambiguous_line {
    fg_weight weights[FG_SIDE_COUNT];
    uint64_t number;
    fg_node parent;
    uint32_t tail; /* the frames above `parent`, with the first number still on */
};

/* Zeroed is empty. */
struct fg_ambiguous_lines {
    FG_ARRAY(struct fg_ambiguous_line) lines;
    struct fg_strings tails;
    struct fg_map indexes; /* from parent and tail to a line's index plus one */
};

void fg_ambiguous_deinit(struct fg_ambiguous_lines *ambiguous);

/* Keeps `line`, whose weights and number are set. `stack` ends in the first number, and `shared` is
 * as for fg_stack_cache_follow. */
bool fg_ambiguous_hold(struct fg_ambiguous_lines *ambiguous, struct fg_profile *profile,
                       struct fg_stack_cache *cache, struct fg_span stack, size_t shared,
                       struct fg_ambiguous_line line, struct fg_error *error);

/* Adds all that is held to the profile. On failure `number` is the number of the bad line. */
bool fg_ambiguous_resolve(struct fg_ambiguous_lines *ambiguous, struct fg_profile *profile,
                          const struct fg_stack_cache *cache, bool is_differential,
                          uint64_t *number, struct fg_error *error);

#endif
