/* Steps one frame by having libunwind run its entry of .eh_frame over the copied stack.
 * Zeroed is ready. */
#ifndef FG_UNWIND_INTERPRETER_H
#define FG_UNWIND_INTERPRETER_H

#include "fg/base/arena.h"
#include "fg/base/map.h"
#include "walk.h"

struct fg_interpreter {
    struct fg_map views; /* by module id */
    struct fg_arena arena;
    size_t copied; /* bytes of entries */
};

void fg_interpreter_deinit(struct fg_interpreter *interpreter);

/* `frame` is the walk's current one, and has a module. */
bool fg_interpreter_step(struct fg_interpreter *interpreter, struct fg_walk *walk,
                         struct fg_frame frame);

#endif
