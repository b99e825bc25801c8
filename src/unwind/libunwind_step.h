/* Steps one frame by having libunwind run its entry of .eh_frame over the copied stack.
 * Zeroed is ready. */
#ifndef FG_UNWIND_LIBUNWIND_STEP_H
#define FG_UNWIND_LIBUNWIND_STEP_H

#include "fg/base/arena.h"
#include "fg/base/map.h"
#include "fg/unwind/cursor.h"

struct fg_libunwind {
    struct fg_map modules; /* by module id */
    struct fg_arena arena;
    size_t copied; /* bytes of entries */
};

void fg_libunwind_deinit(struct fg_libunwind *libunwind);

/* `frame` is the cursor's current one, and has a module. */
bool fg_libunwind_step(struct fg_libunwind *libunwind, struct fg_unwind_cursor *cursor,
                       struct fg_frame frame);

#endif
