/* Unwinds one sample. The walk in walk.c is usually enough. Where it stops for lack of a frame
 * pointer, frame_pointer.c continues it; where it stops at Go's switch of stacks, the goroutine's
 * frames are added. A sample that has no stack, but a call chain, goes to chain.c. */
#include "fg/unwind/unwind.h"

#include "chain.h"
#include "frame_pointer.h"
#include "go_stack_switch.h"
#include "walk.h"

struct fg_unwinder *fg_unwinder_create(enum fg_unwind_method method)
{
    struct fg_unwinder *unwinder = FG_NEW(struct fg_unwinder);
    unwinder->method = method;
    unwinder->rules.prefers_libunwind = method == FG_UNWIND_LIBUNWIND;
    return unwinder;
}

void fg_unwinder_destroy(struct fg_unwinder *unwinder)
{
    if (!unwinder)
        return;
    fg_rules_clear(&unwinder->rules);
    fg_libunwind_deinit(&unwinder->libunwind);
    FG_ARRAY_FREE(&unwinder->stack_pointers);
    FG_ARRAY_FREE(&unwinder->details);
    fg_jit_rules_clear(&unwinder->jit_rules);
    fg_map_deinit(&unwinder->python_modules);
    free(unwinder);
}

void fg_unwinder_set_reader(struct fg_unwinder *unwinder, fg_memory_reader *read_memory,
                            void *context)
{
    unwinder->read_memory = read_memory;
    unwinder->reader_context = context;
}

void fg_unwinder_trust_jit_frame_pointers(struct fg_unwinder *unwinder, bool are_kept)
{
    unwinder->jit_keeps_frame_pointers = are_kept;
}

void fg_unwinder_set_stepper(struct fg_unwinder *unwinder, struct fg_stepper stepper)
{
    unwinder->stepper = stepper;
}

uint64_t fg_unwinder_stack_pointer(const struct fg_unwinder *unwinder, size_t index)
{
    return index < unwinder->stack_pointers.count ? unwinder->stack_pointers.items[index] : 0;
}

enum fg_frame_detail fg_unwinder_detail(const struct fg_unwinder *unwinder, size_t index)
{
    return index < unwinder->details.count ? unwinder->details.items[index] : FG_FRAME_EXACT;
}

size_t fg_unwinder_depth(const struct fg_unwinder *unwinder)
{
    return unwinder->cursor.registers.values[FG_SP] - unwinder->cursor.stack.start;
}

uint64_t fg_unwinder_stray_address(const struct fg_unwinder *unwinder)
{
    return unwinder->cursor.unmapped_address;
}

enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames)
{
    frames->count = 0;
    unwinder->stack_pointers.count = unwinder->details.count = 0;
    if (!fg_register_is_known(&sample->registers, FG_PC))
        return FG_UNWIND_NO_INFORMATION;
    if (sample->callers != FG_CALLERS_IN_STACK)
        return fg_follow_chain(unwinder, process, sample, frames);
    if (sample->is_foreign || !fg_register_is_known(&sample->registers, FG_SP)) {
        uint64_t pc = sample->registers.values[FG_PC];
        const struct fg_mapping *mapping = fg_process_mapping(process, pc);
        FG_ARRAY_PUSH(frames,
                      {mapping ? pc - mapping->bias : pc, mapping ? mapping->module : NULL});
        return FG_UNWIND_NO_INFORMATION;
    }
    unwinder->cursor = (struct fg_unwind_cursor){
        .registers = sample->registers,
        .is_interrupted = true,
        .process = process,
        .stack = {sample->stack, sample->registers.values[FG_SP], sample->stack_size},
    };
    enum fg_unwind_stop stop = fg_unwind_from(unwinder, &unwinder->cursor, frames);
    if (stop == FG_UNWIND_NO_INFORMATION && !fg_register_is_known(&sample->registers, FG_FP))
        stop = fg_recover_frame_pointer(unwinder, frames);
    if (stop == FG_UNWIND_COPY_EXHAUSTED && unwinder->cursor.has_left_stack)
        stop = FG_UNWIND_OTHER_STACK;
    if (stop == FG_UNWIND_OTHER_STACK && fg_add_goroutine_frames(unwinder, &sample->chain, frames))
        return FG_UNWIND_COMPLETE;
    return stop;
}
