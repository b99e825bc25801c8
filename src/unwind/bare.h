/* Stepping out of bare code, which no table describes: what JIT compilers make, hand-written stubs,
 * and C libraries built without tables. */
#ifndef FG_UNWIND_BARE_H
#define FG_UNWIND_BARE_H

#include "unwinder.h"

/* `frame` is the walk's current one. */
bool fg_step_bare(struct fg_unwinder *unwinder, struct fg_walk *walk, struct fg_frame frame);

/* Whether `caller`, which has a module, is at a call. `target` is 0 unless that is direct. */
bool fg_call_at(struct fg_frame caller, uint64_t *target);

/* Whether `caller` is at a direct call to the function that holds `callee`. */
bool fg_calls_directly(struct fg_frame caller, struct fg_frame callee);

#endif
