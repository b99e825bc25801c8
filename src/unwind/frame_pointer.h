/* Continues a walk that needs a frame pointer which the sample lacks. */
#ifndef FG_UNWIND_FRAME_POINTER_H
#define FG_UNWIND_FRAME_POINTER_H

#include "unwinder.h"

/* For the walk that has just ended in `frames` for lack of information. */
enum fg_unwind_stop fg_recover_frame_pointer(struct fg_unwinder *unwinder,
                                             struct fg_frames *frames);

#endif
