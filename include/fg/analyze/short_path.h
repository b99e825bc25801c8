/* The few frames of a stack that tell it from others, for a sentence that has no room for all. */
#ifndef FG_ANALYZE_SHORT_PATH_H
#define FG_ANALYZE_SHORT_PATH_H

#include "fg/profile/profile.h"

#define FG_PATH_LIMIT 6

/* Outermost first. */
struct fg_short_path {
    struct fg_path_frame {
        fg_name name;
        bool follows_gap; /* frames before it are left out */
    } frames[FG_PATH_LIMIT];
    size_t count;
};

/* Keeps the outermost of `frames` and any arguments after it, the one at `subject` with its nearest
 * callers, and the one at `call` if that is greater. */
struct fg_short_path fg_short_path_of(const struct fg_profile *profile, const fg_name *frames,
                                      size_t subject, size_t call);

/* The same for nodes. `call` is FG_ROOT or a descendant of `subject`. */
struct fg_short_path fg_short_path_to(const struct fg_profile *profile, fg_node subject,
                                      fg_node call);

/* The same for a stack that waits at `node`. The subject is the function that owns the wait. */
struct fg_short_path fg_short_path_to_wait(const struct fg_profile *profile, fg_node node);

#endif
