/* The loop that steps from frame to frame. */
#ifndef FG_UNWIND_WALK_H
#define FG_UNWIND_WALK_H

#include "unwinder.h"

/* Appends the cursor's current frame and its callers to `frames`, and their stack pointers to the
 * unwinder's. */
enum fg_unwind_stop fg_unwind_from(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                                   struct fg_frames *frames);

#endif
