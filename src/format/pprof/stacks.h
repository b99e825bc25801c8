/* From the location ids of a sample to named frames. A location is named when first used. */
#ifndef FG_FORMAT_PPROF_STACKS_H
#define FG_FORMAT_PPROF_STACKS_H

#include "document.h"
#include "fg/format/frames.h"

/* Zeroed but for its first three members is ready. */
struct fg_pprof_stacks {
    const struct fg_pprof_document *document;
    struct fg_frame_set *set;
    bool keeps_names; /* they have been folded before, and are not to be tidied again */

    FG_ARRAY(const struct fg_named_frame *) frames; /* the last stack built, innermost first */

    struct fg_map locations; /* by id */
    struct fg_map functions; /* their frames, by index and kind */
    struct fg_arena arena;
    uint64_t expansion; /* roughly the bytes of the frames and names made so far */
};

void fg_pprof_stacks_deinit(struct fg_pprof_stacks *stacks);

/* Fills `frames`. Fails on an id that nothing has, and when the stacks so far are out of all
 * proportion to the file. */
bool fg_pprof_stacks_build(struct fg_pprof_stacks *stacks, const Pprof__Sample *sample,
                           struct fg_error *error);

#endif
