/* Steps out of the builtins of V8's deoptimiser, which follow no calling convention. */
#ifndef FG_RUNTIME_V8_DEOPTIMIZER_H
#define FG_RUNTIME_V8_DEOPTIMIZER_H

#include "fg/language/v8.h"
#include "fg/unwind/cursor.h"

/* For a frame in V8's file. `resumed_sp` is kept between steps, and is 0 for a new sample. */
enum fg_step fg_v8_step_deoptimizer(const struct fg_v8_layout *layout,
                                    struct fg_unwind_cursor *cursor, uint64_t *resumed_sp);

#endif
