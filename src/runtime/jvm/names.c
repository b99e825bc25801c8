/* Names the frames that step.c has found. A site of compiled code leads to a chain of scopes, one
 * for each method that is inlined there. */
#include "frames.h"
#include "streams.h"

#define MODULE "[jvm]"

/* HotSpot inlines 15 deep, and further for method handles. */
#define MOST_SCOPES 256

static const struct fg_jvm_method *inlined_method(struct fg_jvm_code *code,
                                                  const struct fg_jvm_blob *blob, uint32_t number)
{
    if (number > blob->metadata_count)
        return NULL;
    if (!blob->inlined[number - 1])
        blob->inlined[number - 1] =
            fg_jvm_find_held_method(code->methods, blob->metadata[number - 1]);
    return blob->inlined[number - 1];
}

/* An inlined method that cannot be read is left out, with those that it calls. */
static void add_scopes(struct fg_jvm_frames *frames, const struct fg_jvm_frame *frame)
{
    const struct fg_jvm *jvm = frames->code->methods->jvm;
    const struct fg_jvm_blob *blob = frame->blob;
    struct fg_jvm_stream scopes = {blob->scopes, jvm->version};
    struct fg_jvm_scope scope = {frame->scope};
    for (size_t count = 0; count < MOST_SCOPES && fg_jvm_scope_at(scopes, scope.caller, &scope);
         count++) {
        if (scope.caller == 0) {
            FG_ARRAY_PUSH(&frames->functions, fg_jvm_function(jvm, blob->method, scope.index));
            return;
        }
        const struct fg_jvm_method *method = jvm->instance->options->symbols.wants_inlined
                                                 ? inlined_method(frames->code, blob, scope.method)
                                                 : NULL;
        if (method)
            FG_ARRAY_PUSH(&frames->functions, fg_jvm_function(jvm, method, scope.index));
        else
            frames->functions.count = 0;
    }
    frames->functions.count = 0;
    /* Without a scope, the line is known only in the prologue. */
    FG_ARRAY_PUSH(&frames->functions, frame->address < blob->body
                                          ? fg_jvm_function(jvm, blob->method, 0)
                                          : (struct fg_function){blob->method->name});
}

static const char *stub_name(struct fg_jvm_frames *frames, const struct fg_jvm_frame *frame)
{
    if (frame->address + 1 == frames->call_stub_return)
        return "call_stub";
    const char *name =
        fg_span_starts_with(fg_span_of(frame->blob->name), "StubRoutines")
            ? fg_jvm_stub_name(&frames->stubs, frames->code->methods->jvm, frame->address)
            : NULL;
    return name ? name : frame->blob->name;
}

/* A temporary location; NULL if the frame has no name. */
static struct fg_location *locate(struct fg_jvm_frames *frames, const struct fg_jvm_frame *frame)
{
    const struct fg_jvm_blob *blob = frame->blob;
    if (!blob || (blob->kind == FG_HOTSPOT_COMPILED && !blob->method))
        return NULL;
    frames->functions.count = 0;
    if (blob->kind == FG_HOTSPOT_COMPILED)
        add_scopes(frames, frame);
    else if (frame->method)
        FG_ARRAY_PUSH(&frames->functions,
                      fg_jvm_function(frames->code->methods->jvm, frame->method, frame->index));
    else
        FG_ARRAY_PUSH(&frames->functions, {stub_name(frames, frame)});
    struct fg_location *location = fg_location_create(
        frame->address, MODULE, frames->functions.items, frames->functions.count);
    location->offset = frame->method ? frame->index : frame->address - blob->code;
    return location;
}

/* `next` moves on through the walked frames, which are in the order of the stack's. */
static const struct fg_jvm_frame *find_walked(const struct fg_jvm_frames *frames,
                                              const struct fg_stack_frame *frame, size_t *next)
{
    const struct fg_jvm_frame *walked = frames->walked.items;
    if (frame->module || frame->location->is_named)
        return NULL;
    while (*next < frames->walked.count && walked[*next].sp < frame->sp)
        ++*next;
    for (size_t index = *next; index < frames->walked.count && walked[index].sp == frame->sp;
         index++)
        if (walked[index].address == frame->location->address)
            return &walked[index];
    return NULL;
}

/* While a virtual thread is being frozen, its frames may be on the heap and on the stack at once. A
 * function of the JVM that has no name may be doing that too. The slow way of freezing changes the
 * chunk's bounds only when its recursion has returned. */
static bool may_be_frozen_twice(const struct fg_jvm_frames *frames, const struct fg_stack *stack)
{
    const struct fg_module *library = frames->code->methods->jvm->instance->module;
    bool is_freezing = false;
    for (const struct fg_stack_frame *frame = stack->frames.items;
         frame < stack->frames.items + stack->frames.count; frame++) {
        const struct fg_location *location = frame->location;
        struct fg_span name = fg_span_of(location->functions[location->function_count - 1].name);
        if (fg_span_starts_with(name, "FreezeBase::recurse_freeze"))
            return false;
        is_freezing |= frame->module == library
                           ? !location->is_named || fg_span_find(name, "reeze") ||
                                 fg_span_find(name, "preempt")
                           : fg_span_is(name, "jdk.internal.vm.Continuation.doYield");
    }
    return is_freezing;
}

static void add_frame(struct fg_jvm_frames *frames, struct fg_stack *stack,
                      const struct fg_jvm_frame *frame)
{
    FG_ARRAY_PUSH(&stack->frames, {locate(frames, frame)});
}

/* Adds what stands for `frame`, and takes that over. False if the stack must end there. */
static bool add_walked(struct fg_jvm_frames *frames, struct fg_stack *stack,
                       struct fg_stack_frame frame, const struct fg_jvm_frame *walked)
{
    struct fg_location *location = walked->is_hidden ? NULL : locate(frames, walked);
    if (location || walked->is_hidden)
        fg_stack_frame_release(&frame);
    frame.location = location ? location : frame.location;
    if (!walked->is_hidden)
        FG_ARRAY_PUSH(&stack->frames, frame);
    if (!walked->is_above_entry)
        return true;
    if (walked->is_return_barrier && may_be_frozen_twice(frames, stack))
        return false;
    for (size_t index = 0; walked->is_return_barrier && index < frames->frozen.count; index++)
        add_frame(frames, stack, &frames->frozen.items[index]);
    add_frame(frames, stack, &frames->entry);
    return true;
}

void fg_jvm_name_frames(struct fg_jvm_frames *frames, struct fg_stack *stack)
{
    if (frames->walked.count == 0)
        return;
    struct fg_stack_frames unnamed = stack->frames;
    stack->frames = frames->spare;
    bool goes_on = true;
    for (size_t index = 0, next = 0; index < unnamed.count; index++) {
        const struct fg_stack_frame *frame = &unnamed.items[index];
        const struct fg_jvm_frame *walked = find_walked(frames, frame, &next);
        if (!goes_on)
            fg_stack_frame_release(frame);
        else if (walked)
            goes_on = add_walked(frames, stack, *frame, walked);
        else
            FG_ARRAY_PUSH(&stack->frames, *frame);
    }
    if (!goes_on)
        stack->stop = FG_UNWIND_OTHER_STACK;
    frames->spare = (struct fg_stack_frames){unnamed.items, 0, unnamed.capacity};
}
