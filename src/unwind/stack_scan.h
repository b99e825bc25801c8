/* Continues a walk that needs a frame pointer which the sample lacks. */
#ifndef FG_UNWIND_STACK_SCAN_H
#define FG_UNWIND_STACK_SCAN_H

#include "unwinder.h"

/* For the walk that has just ended in `frames` with `stop`. Returns `stop` if it cannot go on. */
enum fg_unwind_stop fg_scan_stack(struct fg_unwinder *unwinder, enum fg_unwind_stop stop,
                                  struct fg_frames *frames);

#endif
