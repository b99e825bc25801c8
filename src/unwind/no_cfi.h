/* Unwinds a frame that has no CFI: JIT code, assembly stubs, and libraries built without it. */
#ifndef FG_UNWIND_NO_CFI_H
#define FG_UNWIND_NO_CFI_H

#include "unwinder.h"

/* `frame` is the cursor's current one, and `rule` its rule. */
bool fg_step_without_cfi(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame, struct fg_rule rule);

#endif
