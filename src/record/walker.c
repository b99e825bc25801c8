/* Joins the unwinder to the target, and works out how much stack the source should copy. */
#include "walker.h"

/* About the most that perf copies by itself. */
#define USUAL_COPY ((size_t)60 << 10)

struct fg_walker {
    struct fg_target *target;
    struct fg_unwinder *unwinder;
};

static size_t read_memory(void *target, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    return fg_target_read_memory(target, tid, address, bytes, size);
}

struct fg_walker *fg_walker_create(const struct fg_setup *setup, struct fg_target *target)
{
    struct fg_walker *walker = FG_NEW(struct fg_walker);
    walker->target = target;
    walker->unwinder = fg_unwinder_create(setup->unwind);
    return walker;
}

void fg_walker_destroy(struct fg_walker *walker)
{
    fg_unwinder_destroy(walker->unwinder);
    free(walker);
}

void fg_walker_set_runtime(struct fg_walker *walker, bool keeps_frame_pointers,
                           struct fg_stepper stepper)
{
    fg_unwinder_trust_jit_frame_pointers(walker->unwinder, keeps_frame_pointers);
    fg_unwinder_set_stepper(walker->unwinder, stepper);
}

uint64_t fg_walker_stack_pointer(const struct fg_walker *walker, size_t index)
{
    return fg_unwinder_stack_pointer(walker->unwinder, index);
}

enum fg_frame_detail fg_walker_detail(const struct fg_walker *walker, size_t index)
{
    return fg_unwinder_detail(walker->unwinder, index);
}

/* An exiting thread has given up its memory. Within exec, the registers are still those of the old
 * program, and point at nothing in the new one. */
static bool has_user_stack(struct fg_process *process, const struct fg_sample *sample)
{
    if (!fg_register_is_known(&sample->registers, FG_PC))
        return false;
    return sample->kernel_frame_count == 0 || sample->stack_size > 0 ||
           fg_process_mapping(process, sample->registers.values[FG_PC]);
}

void fg_walker_walk(struct fg_walker *walker, struct fg_process *process,
                    const struct fg_event *event, struct fg_frames *frames, struct fg_stack *stack)
{
    const struct fg_sample *sample = &event->sample;
    /* The unwinder reads generated code by the process's pid. That may have been verified at its
     * exec, and belong to another process by the time of this sample. */
    fg_unwinder_set_reader(walker->unwinder, event->is_unverified ? NULL : read_memory,
                           walker->target);
    if (has_user_stack(process, sample)) {
        stack->is_kernel_only = false;
        stack->stop = fg_unwind(walker->unwinder, process, sample, frames);
    } else {
        frames->count = 0;
        stack->is_kernel_only = sample->kernel_frame_count > 0 &&
                                sample->callers != FG_CALLERS_UNRECORDED &&
                                !sample->lacks_kernel_callers;
        /* A wait with no registers is time that has no stack, so nothing is truncated. */
        bool is_whole = stack->is_kernel_only || sample->wait;
        stack->stop = is_whole ? FG_UNWIND_COMPLETE : FG_UNWIND_NO_INFORMATION;
    }
}

size_t fg_walker_wanted_copy(const struct fg_walker *walker, const struct fg_sample *sample,
                             const struct fg_stack *stack)
{
    size_t depth = fg_unwinder_depth(walker->unwinder);
    if (stack->stop == FG_UNWIND_COPY_EXHAUSTED && sample->stack_size > 0)
        return 4 * FG_MAX(sample->stack_size, USUAL_COPY);
    bool was_deep = stack->stop == FG_UNWIND_COMPLETE && depth > USUAL_COPY;
    return was_deep && depth <= sample->stack_size ? depth + depth / 2 : 0;
}

uint64_t fg_walker_stray_address(const struct fg_walker *walker)
{
    return fg_unwinder_stray_address(walker->unwinder);
}
