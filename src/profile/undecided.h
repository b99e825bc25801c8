/* Lines that end in two numbers, while it is not known whether the first is a weight or the end of
 * a name. Their callers go into the tree at once, and only the doubtful frame waits here. */
#ifndef FG_PROFILE_UNDECIDED_H
#define FG_PROFILE_UNDECIDED_H

#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "path.h"

struct fg_undecided_line {
    fg_weight weights[FG_SIDE_COUNT];
    uint64_t number;
    fg_node parent;
    uint32_t tail; /* the frames above `parent`, with the first number still on */
};

/* Zeroed is empty. */
struct fg_undecided {
    FG_ARRAY(struct fg_undecided_line) lines;
    struct fg_strings tails;
    struct fg_map indexes; /* from parent and tail to a line's index plus one */
};

void fg_undecided_deinit(struct fg_undecided *undecided);

/* Holds `line`, whose weights and number are set. `stack` ends in the first number, and `shared` is
 * as for fg_path_follow. */
bool fg_undecided_hold(struct fg_undecided *undecided, struct fg_profile *profile,
                       struct fg_path *path, struct fg_span stack, size_t shared,
                       struct fg_undecided_line line, struct fg_error *error);

/* Adds all that is held to the profile. On failure `number` is that of the line at fault. */
bool fg_undecided_release(struct fg_undecided *undecided, struct fg_profile *profile,
                          const struct fg_path *path, bool is_differential, uint64_t *number,
                          struct fg_error *error);

#endif
