/* The frames that a mounted virtual thread still has on the heap. */
#ifndef FG_RUNTIME_JVM_VIRTUAL_H
#define FG_RUNTIME_JVM_VIRTUAL_H

#include "frames.h"
#include "objects.h"

/* Gives the instance a plan for the walker that copies them, once the latest walk has met a return
 * barrier and `objects` is known. */
void fg_jvm_plan_for_virtual_threads(struct fg_jvm_frames *frames,
                                     const struct fg_jvm_objects *objects);

/* Takes what the walker has read, before the sample is unwound. */
void fg_jvm_read_frozen_frames(struct fg_jvm_frames *frames, struct fg_span records);

#endif
