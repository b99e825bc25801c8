/* From the addresses of a sample's frames to its stack. */
#ifndef FG_RECORD_NAMING_H
#define FG_RECORD_NAMING_H

#include "walker.h"

/* Overwrites the frames of `stack` with the sample's kernel frames and then `frames`, which are
 * those of the walker's latest walk. JIT code is named later, in pending.c. */
void fg_name_frames(struct fg_symbolizer *symbolizer, const struct fg_walker *walker,
                    const struct fg_sample *sample, const struct fg_frames *frames,
                    struct fg_stack *stack);

/* Removes the tracepoint's own frames from the stack of a waker. Of an interrupt, it also removes
 * those of whatever was interrupted; and so all, if the function that it entered by is not known.
 */
void fg_trim_waker(struct fg_stack *stack, const struct fg_sample *sample);

#endif
