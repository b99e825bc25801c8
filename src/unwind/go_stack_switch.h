/* Continues a walk from Go's system stack or signal stack onto the goroutine's stack. */
#ifndef FG_UNWIND_GO_STACK_SWITCH_H
#define FG_UNWIND_GO_STACK_SWITCH_H

#include "unwinder.h"

/* For the walk that has just ended in `frames` at a switch of stacks. Appends the callers that are
 * certain, and says whether they reach the root. */
bool fg_add_goroutine_frames(struct fg_unwinder *unwinder, const struct fg_chain *chain,
                             struct fg_frames *frames);

#endif
