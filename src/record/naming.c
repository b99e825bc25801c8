/* Names each frame, and makes the few decisions about a stack that go by names. */
#include "naming.h"

#include "fg/runtime/jit.h"

static bool is_named_any(const struct fg_location *location, const char *const *prefixes)
{
    return fg_span_matches_any(fg_span_of(location->functions[0].name), fg_span_starts_with,
                               prefixes);
}

void fg_trim_waker(struct fg_stack *stack, const struct fg_sample *sample)
{
    static const char *const tracing[] = {"perf_trace_", "do_perf_trace_", "__traceiter_", NULL};
    static const char *const entries[] = {"handle_softirqs",
                                          "__do_softirq",
                                          "__softirqentry_text_start",
                                          "asm_sysvec_",
                                          "asm_common_interrupt",
                                          "asm_exc_nmi",
                                          "asm_fred_entrypoint_",
                                          "apic_timer_interrupt",
                                          "ret_from_intr",
                                          NULL};
    struct fg_stack_frame *frames = stack->frames.items;
    size_t first = 0;
    while (first < sample->kernel_frame_count && is_named_any(frames[first].location, tracing))
        first++;
    if (sample->wake.role == FG_WAKE_BY_INTERRUPT) {
        size_t entry = first;
        while (entry < stack->frames.count && !is_named_any(frames[entry].location, entries))
            entry++;
        stack->frames.count = entry < stack->frames.count ? entry + 1 : first;
        stack->stop = FG_UNWIND_COMPLETE;
    }
    stack->frames.count -= first;
    if (first > 0)
        memmove(frames, frames + first, stack->frames.count * sizeof(*frames));
}

static const struct fg_location *locate(struct fg_symbolizer *symbolizer, struct fg_frame frame,
                                        enum fg_frame_detail detail)
{
    if (detail == FG_FRAME_GAP)
        return fg_gap_create();
    if (!frame.module)
        return fg_jit_unnamed(frame.address);
    return (detail == FG_FRAME_EXACT ? fg_symbolize : fg_symbolize_function)(symbolizer, frame);
}

static bool is_function(const struct fg_stack_frame *frame, const char *const *names)
{
    const struct fg_location *location = frame->location;
    return fg_span_matches_any(fg_span_of(location->functions[location->function_count - 1].name),
                               fg_span_is, names);
}

/* The C library has no frame pointers as a rule, so a whole chain ends in its start-up code. */
static bool ends_at_start(const struct fg_stack_frames *frames)
{
    static const char *const starts[] = {"__libc_start_call_main", "__libc_start_main",
                                         "libc_start_main_stage2", "start_thread", NULL};
    return frames->count >= 2 &&
           (is_function(&FG_ARRAY_LAST(frames), starts) ||
            is_function(&frames->items[frames->count - 2], (const char *const[]){"main", NULL}));
}

void fg_name_frames(struct fg_symbolizer *symbolizer, const struct fg_walker *walker,
                    const struct fg_sample *sample, const struct fg_frames *frames,
                    struct fg_stack *stack)
{
    fg_symbolize_soon(symbolizer, frames);
    stack->frames.count = 0;
    for (size_t index = 0; index < sample->kernel_frame_count; index++) {
        /* A return address may be the first byte of the next function. */
        uint64_t address = sample->kernel_frames[index] - (index > 0 ? 1 : 0);
        FG_ARRAY_PUSH(&stack->frames, {fg_symbolize_kernel(symbolizer, address)});
    }
    if (sample->lacks_kernel_callers && frames->count > 0)
        FG_ARRAY_PUSH(&stack->frames, {fg_gap_create()});
    stack->has_gap = false;
    for (size_t index = 0; index < frames->count; index++) {
        struct fg_frame frame = frames->items[index];
        enum fg_frame_detail detail = fg_walker_detail(walker, index);
        stack->has_gap |= detail == FG_FRAME_GAP;
        FG_ARRAY_PUSH(&stack->frames, {locate(symbolizer, frame, detail), frame.module,
                                       fg_walker_stack_pointer(walker, index)});
    }
    struct fg_stack_frame *named = stack->frames.items;
    for (size_t index = stack->frames.count; index-- > 1;)
        if (named[index - 1].location->is_folded)
            named[index - 1].location =
                fg_symbolize_callee(symbolizer, named[index - 1].location, named[index].location);
    if (sample->callers != FG_CALLERS_IN_STACK && ends_at_start(&stack->frames))
        stack->stop = FG_UNWIND_COMPLETE;
}
