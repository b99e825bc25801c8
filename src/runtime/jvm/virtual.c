/* A virtual thread runs on its carrier's stack, called by Continuation.enterSpecial. If some of its
 * frames are still frozen on the heap, the outermost of the others returns to a stub, the return
 * barrier. The walker in src/language/jvm copies the frozen ones, and they are decoded here. They
 * are laid out as on a stack, but with distances in place of the addresses of frames.
 *
 * A walker has a cost for each sample, so a JVM gets one only when a barrier has been seen. */
#include "frames.h"

#include "fg/language/jvm.h"

#define MOST_WELL_KNOWN_CLASSES 256
#define MOST_METHODS 256
#define MOST_FROZEN_FRAMES 65536

/* The low bits of a class's layout are flags, and the rest is the size of an instance. */
#define LAYOUT_FLAGS 7

#define FIRST_METHOD "jdk.internal.vm.Continuation.enter"
#define ENTRY_METHOD "jdk.internal.vm.Continuation.enterSpecial"

/* The JVM keeps the classes that it knows in an array, which starts with Object. */
static void find_classes(const struct fg_jvm *jvm, uint64_t *continuation, uint64_t *chunk)
{
    uint64_t classes[MOST_WELL_KNOWN_CLASSES];
    size_t size =
        fg_jvm_read_some(jvm, fg_jvm_offset(jvm, FG_JVM_OBJECT_CLASS), classes, sizeof(classes));
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    for (size_t index = 0; index < size / FG_WORD && (*continuation == 0 || *chunk == 0); index++) {
        if (!fg_jvm_read_symbol(jvm, fg_jvm_get(jvm, classes[index], FG_JVM_CLASS_NAME), &name))
            continue;
        if (fg_span_is(fg_buffer_span(&name), "jdk/internal/vm/Continuation"))
            *continuation = classes[index];
        else if (fg_span_is(fg_buffer_span(&name), "jdk/internal/vm/StackChunk"))
            *chunk = classes[index];
    }
}

/* The address of its nmethod, which is never freed; or 0. */
static uint64_t find_entry_code(struct fg_jvm_methods *methods, uint64_t class)
{
    const struct fg_jvm *jvm = methods->jvm;
    uint64_t array = fg_jvm_get(jvm, class, FG_JVM_CLASS_METHODS);
    uint64_t count = fg_jvm_number(jvm, array, sizeof(int32_t));
    for (uint64_t index = 0; index < FG_MIN(count, MOST_METHODS); index++) {
        uint64_t address = fg_jvm_number(jvm, array + (index + 1) * FG_WORD, FG_WORD);
        uint64_t code = fg_jvm_get(jvm, address, FG_JVM_METHOD_CODE);
        const struct fg_jvm_method *method =
            code == 0 ? NULL : fg_jvm_find_held_method(methods, address);
        if (method && strcmp(method->name, ENTRY_METHOD) == 0)
            return code;
    }
    return 0;
}

void fg_jvm_plan_for_virtual_threads(struct fg_jvm_frames *frames,
                                     const struct fg_jvm_objects *objects)
{
    const struct fg_jvm_frame *last =
        frames->walked.count > 0 ? &FG_ARRAY_LAST(&frames->walked) : NULL;
    if (frames->is_planned || !last || !last->is_return_barrier || !last->blob ||
        objects->header_size == 0)
        return;
    frames->is_planned = true;
    const struct fg_jvm *jvm = frames->code->methods->jvm;
    uint64_t continuation = 0, chunk = 0;
    find_classes(jvm, &continuation, &chunk);
    uint64_t barrier = last->address + 1;
    struct fg_jvm_layout layout = {
        .references = objects->references,
        .chunk = fg_jvm_class_test(objects, chunk),
        .call_stub_return = frames->call_stub_return,
        .return_barrier = barrier,
        .thread_entry =
            fg_hotspot_entry_offset(fg_jvm_read_code(frames->code, last->blob, barrier)),
        .thread_stack_base = (uint32_t)fg_jvm_offset(jvm, FG_JVM_THREAD_STACK_BASE),
        .thread_stack_size = (uint32_t)fg_jvm_offset(jvm, FG_JVM_THREAD_STACK_SIZE),
    };
    layout.continuation_tail = fg_jvm_field_offset(jvm, continuation, "tail");
    layout.chunk_parent = fg_jvm_field_offset(jvm, chunk, "parent");
    layout.chunk_size = fg_jvm_field_offset(jvm, chunk, "size");
    layout.chunk_sp = fg_jvm_field_offset(jvm, chunk, "sp");
    layout.chunk_end = fg_jvm_field_offset(jvm, chunk, "bottom");
    layout.ends_by_arguments = layout.chunk_end == 0;
    if (layout.ends_by_arguments)
        layout.chunk_end = fg_jvm_field_offset(jvm, chunk, "argsize");
    layout.chunk_words = (uint32_t)fg_jvm_get(jvm, chunk, FG_JVM_CLASS_LAYOUT) & ~LAYOUT_FLAGS;
    frames->entry_code = find_entry_code(frames->code->methods, continuation);
    if (frames->entry_code == 0 || layout.continuation_tail == 0 || layout.chunk_parent == 0 ||
        layout.chunk_size == 0 || layout.chunk_sp == 0 || layout.chunk_end == 0)
        return;
    jvm->instance->plan.language = FG_LANGUAGE_JVM;
    memcpy(jvm->instance->plan.layout, &layout, sizeof(layout));
}

/* `link` is the address of the words that lead to the frame: its frame pointer, and then its pc. */
static bool decode_chunk(struct fg_jvm_frames *frames, const struct fg_language_frame *record)
{
    struct fg_stack_memory words = {(const void *)record->name.bytes, record->anchor,
                                    record->name.length};
    uint64_t link = record->anchor;
    uint64_t sp = link + FG_JVM_LINK_WORDS * FG_WORD;
    for (uint64_t pc;
         frames->frozen.count < MOST_FROZEN_FRAMES && fg_stack_read(&words, link + FG_WORD, &pc);) {
        struct fg_jvm_frame frame = {pc - 1, sp, fg_jvm_find_blob(frames->code, pc - 1, false)};
        if (!frame.blob || fg_jvm_is_in_doubt(frames->code->methods->epoch, frame.blob->life))
            return false;
        struct fg_hotspot_frozen_activation frozen;
        bool is_last;
        if (frame.blob->kind == FG_HOTSPOT_COMPILED) {
            fg_jvm_find_scope(&frame, &words, pc);
            sp += frame.blob->frame_size;
            frozen.caller_link = sp - FG_JVM_LINK_WORDS * FG_WORD;
            is_last = sp + FG_JVM_LINK_WORDS * FG_WORD >= record->value;
        } else if (frame.blob->kind == FG_HOTSPOT_INTERPRETER &&
                   fg_read_hotspot_frozen_activation(&words, link, &frozen)) {
            fg_jvm_find_bytecode(frames, &frame, &frozen.activation);
            sp = frozen.caller_sp;
            is_last = frozen.end >= record->value;
        } else {
            return false;
        }
        if (!(frame.scope != 0 && frame.blob->method) && !frame.method)
            return false;
        FG_ARRAY_PUSH(&frames->frozen, frame);
        if (is_last || frozen.caller_link <= link)
            return is_last;
        link = frozen.caller_link;
    }
    return false;
}

void fg_jvm_read_frozen_frames(struct fg_jvm_frames *frames, struct fg_span records)
{
    frames->frozen.count = 0;
    frames->entry = (struct fg_jvm_frame){0};
    enum fg_walk_end end = fg_walk_end_of(records, FG_LANGUAGE_JVM);
    struct fg_language_frame record;
    if (end == FG_WALK_NOT_MADE || !fg_next_language_frame(&records, &record))
        return;
    struct fg_jvm_blob *blob = fg_jvm_find_blob(frames->code, frames->entry_code, false);
    if (!blob || !blob->method || blob->frame_size == 0)
        return;
    frames->entry = (struct fg_jvm_frame){blob->body, record.anchor, blob};

    bool is_whole = end == FG_WALK_WHOLE;
    while (is_whole && fg_next_language_frame(&records, &record))
        is_whole = decode_chunk(frames, &record);
    const struct fg_jvm_frame *last =
        frames->frozen.count > 0 ? &FG_ARRAY_LAST(&frames->frozen) : NULL;
    if (!is_whole || !last ||
        strcmp((last->method ? last->method : last->blob->method)->name, FIRST_METHOD) != 0)
        frames->frozen.count = 0;
}
