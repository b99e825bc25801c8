/* Completes a stack whose copy ended too soon, from snapshots of the same thread's stack: the
 * live process, and samples that were whole. They show another moment, so this is inference. */
#ifndef FG_UNWIND_STITCH_H
#define FG_UNWIND_STITCH_H

#include "fg/unwind/unwind.h"

enum fg_stitch_result {
    FG_STITCH_NOT_TRIED,
    FG_STITCH_JOINED,
    FG_STITCH_UNSEEN,    /* the process could not be read, and no whole sample matches */
    FG_STITCH_CHANGED,   /* the stack was no longer the same when it was read */
    FG_STITCH_AMBIGUOUS, /* the same frames were seen under different callers */
    FG_STITCH_RESULT_COUNT,
};

struct fg_stitcher;

/* It uses the memory reader of `unwinder`, which must outlive it. */
struct fg_stitcher *fg_stitcher_create(struct fg_unwinder *unwinder);
void fg_stitcher_destroy(struct fg_stitcher *stitcher);

/* Offers a sample that reached its root by itself. */
void fg_stitcher_remember(struct fg_stitcher *stitcher, const struct fg_event *event);

/* For the sample that the unwinder has just walked into `frames` until the copy was exhausted.
 * Appends the callers, up to the root, if it joins. `now` is by the clock of the events. */
enum fg_stitch_result fg_stitch(struct fg_stitcher *stitcher, const struct fg_event *event,
                                uint64_t now, struct fg_frames *frames);

#endif
