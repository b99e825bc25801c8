/* Goes on from Go's system stack or signal stack to the goroutine's, by the frame pointers that
 * were followed at the instant of the sample. */
#ifndef FG_UNWIND_CROSSING_H
#define FG_UNWIND_CROSSING_H

#include "unwinder.h"

/* For the walk that has just ended in `frames` at a switch of stacks. Appends the callers that are
 * certain, and says whether they reach the root. */
bool fg_cross_to_goroutine(struct fg_unwinder *unwinder, const struct fg_chain *chain,
                           struct fg_frames *frames);

#endif
