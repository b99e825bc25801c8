/* The frames of a sample that has return addresses in place of a copy of its stack. */
#ifndef FG_UNWIND_CHAIN_H
#define FG_UNWIND_CHAIN_H

#include "unwinder.h"

/* The sample's pc is known. Adds to `frames`, and as many to the unwinder's `details`. */
enum fg_unwind_stop fg_follow_chain(struct fg_unwinder *unwinder, struct fg_process *process,
                                    const struct fg_sample *sample, struct fg_frames *frames);

#endif
