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
    struct fg_jvm_scope scope = {frame->site ? frame->site->scope : 0};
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
    /* Without a site, the line is known only in the prologue. */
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

struct fg_location *fg_jvm_locate(struct fg_jvm_frames *frames, const struct fg_jvm_frame *frame)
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

void fg_jvm_name_frames(struct fg_jvm_frames *frames, struct fg_stack *stack)
{
    size_t next = 0;
    for (size_t index = 0; index < stack->frames.count; index++) {
        struct fg_stack_frame *frame = &stack->frames.items[index];
        if (frame->module || frame->location->is_named)
            continue;
        while (next < frames->walked.count && frames->walked.items[next].sp < frame->sp)
            next++;
        for (size_t place = next;
             place < frames->walked.count && frames->walked.items[place].sp == frame->sp; place++) {
            const struct fg_jvm_frame *walked = &frames->walked.items[place];
            struct fg_location *location =
                walked->address == frame->location->address ? fg_jvm_locate(frames, walked) : NULL;
            if (location) {
                fg_stack_frame_release(frame);
                frame->location = location;
                break;
            }
        }
    }
}
