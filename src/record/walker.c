#include "walker.h"

struct fg_walker {
    struct fg_unwinder *unwinder;
};

struct fg_walker *fg_walker_create(const struct fg_record_options *options)
{
    struct fg_walker *walker = FG_NEW(struct fg_walker);
    walker->unwinder = fg_unwinder_create(options->unwind);
    return walker;
}

void fg_walker_destroy(struct fg_walker *walker)
{
    fg_unwinder_destroy(walker->unwinder);
    free(walker);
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
    if (has_user_stack(process, sample)) {
        stack->is_kernel_only = false;
        stack->stop = fg_unwind(walker->unwinder, process, sample, frames);
    } else {
        frames->count = 0;
        stack->is_kernel_only = sample->kernel_frame_count > 0;
        stack->stop = stack->is_kernel_only ? FG_UNWIND_COMPLETE : FG_UNWIND_NO_INFORMATION;
    }
}
