/* From a raw sample to the addresses of its user-space stack. */
#ifndef FG_RECORD_WALKER_H
#define FG_RECORD_WALKER_H

#include "fg/runtime/stack.h"
#include "run_info.h"

struct fg_walker;

/* It is destroyed before `target`. */
struct fg_walker *fg_walker_create(const struct fg_setup *setup, struct fg_target *target);
void fg_walker_destroy(struct fg_walker *walker);

/* For the next walks: see fg_unwinder_trust_jit_frame_pointers and fg_unwinder_set_stepper. */
void fg_walker_set_runtime(struct fg_walker *walker, bool keeps_frame_pointers,
                           struct fg_stepper stepper);

/* Of a frame of the latest walk. The first is 0 if it is not known. */
uint64_t fg_walker_stack_pointer(const struct fg_walker *walker, size_t index);
enum fg_frame_detail fg_walker_detail(const struct fg_walker *walker, size_t index);

/* Overwrites `frames`, and all of `stack` but its frames. */
void fg_walker_walk(struct fg_walker *walker, struct fg_process *process,
                    const struct fg_event *event, struct fg_frames *frames, struct fg_stack *stack);

/* After the walk of `sample`: how many bytes of its process's stacks the source should copy, with
 * room for them to grow; or 0 if the usual copy will do. */
size_t fg_walker_wanted_copy(const struct fg_walker *walker, const struct fg_sample *sample,
                             const struct fg_stack *stack);

/* After a walk that stopped as corrupt: see fg_unwinder_stray_address. */
uint64_t fg_walker_stray_address(const struct fg_walker *walker);

#endif
