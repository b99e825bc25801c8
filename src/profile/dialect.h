/* Other profilers write some stacks in ways that would read as other frames than they mean. */
#ifndef FG_PROFILE_DIALECT_H
#define FG_PROFILE_DIALECT_H

#include "fg/base/buffer.h"

/* If this project would write `stack` differently, puts that in `normalized` and returns true. The
 * stack is followed by its weight and padded as input is. Its first `shared` bytes repeat one that
 * needs no change. */
bool fg_normalize_stack(struct fg_span stack, size_t shared, struct fg_buffer *normalized);

#endif
