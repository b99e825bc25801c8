/* Goes on with a walk that needs a register which the sample lacks. Of a blocked thread the kernel
 * shows no frame pointer, and the C library's wrappers save none. */
#ifndef FG_UNWIND_RECOVER_H
#define FG_UNWIND_RECOVER_H

#include "unwinder.h"

/* For the walk that has just ended in `frames` with `stop`, which is returned if it cannot go on.
 */
enum fg_unwind_stop fg_recover(struct fg_unwinder *unwinder, enum fg_unwind_stop stop,
                               struct fg_frames *frames);

#endif
