/* Copies the frames that a mounted virtual thread has on the heap.
 *
 * When a virtual thread resumes, HotSpot may move only its innermost frames back to the stack. The
 * others stay in a list of stack chunks, and are moved one by one as they are returned to, so they
 * must be read as of the sample. They are copied as bytes, which src/runtime/jvm decodes. */
#include "../walker.h"
#include "fg/arch/hotspot.h"
#include "fg/base/memory.h"
#include "fg/language/jvm.h"

#define MOST_CHUNKS 64
#define MOST_CANDIDATES 4

/* A ContinuationEntry points to its Continuation with one of its first words, by the build. */
#define ENTRY_WORDS 4

_Static_assert(sizeof(struct fg_jvm_layout) <= FG_LAYOUT_SIZE, "the layout must fit in a plan");

static uint64_t stack_word(struct fg_span stack, size_t index)
{
    uint64_t word;
    memcpy(&word, stack.bytes + index * FG_WORD, sizeof(word));
    return word;
}

static bool is_own_thread(struct fg_walk *walk, const struct fg_jvm_layout *layout, uint64_t thread)
{
    uint64_t sp = fg_walk_subject(walk)->registers->values[FG_SP];
    uint64_t depth = fg_walk_word(walk, thread + layout->thread_stack_base) - sp;
    uint64_t size = fg_walk_word(walk, thread + layout->thread_stack_size);
    return depth <= size && size <= UINT32_MAX;
}

/* The JavaThread is an argument of the stub through which the JVM calls Java. Java code also keeps
 * it in a register, which serves if that frame was not copied. */
static uint64_t find_thread(struct fg_walk *walk, const struct fg_jvm_layout *layout)
{
    const struct fg_walked_thread *subject = fg_walk_subject(walk);
    size_t tries = 0;
    for (size_t index = subject->stack.length / FG_WORD; index-- > 1 && tries < MOST_CANDIDATES;) {
        if (stack_word(subject->stack, index) != layout->call_stub_return)
            continue;
        tries++;
        uint64_t frame = stack_word(subject->stack, index - 1);
        uint64_t thread = fg_walk_word(walk, frame + FG_HOTSPOT_CALL_STUB_THREAD);
        if (is_own_thread(walk, layout, thread))
            return thread;
    }
    uint64_t thread = subject->registers->values[FG_HOTSPOT_THREAD_REGISTER];
    return fg_register_is_known(subject->registers, FG_HOTSPOT_THREAD_REGISTER) &&
                   is_own_thread(walk, layout, thread)
               ? thread
               : 0;
}

static bool has_barrier(struct fg_walk *walk, const struct fg_jvm_layout *layout, uint64_t entry)
{
    const struct fg_walked_thread *subject = fg_walk_subject(walk);
    size_t size = FG_MIN(entry - subject->registers->values[FG_SP], subject->stack.length);
    for (size_t index = size / FG_WORD; index-- > 0;)
        if (stack_word(subject->stack, index) == layout->return_barrier)
            return true;
    return false;
}

static uint64_t follow(struct fg_walk *walk, const struct fg_jvm_layout *layout, uint64_t address)
{
    const struct fg_jvm_references *references = &layout->references;
    return fg_jvm_referent(references,
                           fg_walk_number(walk, address, fg_jvm_reference_size(references)));
}

static bool is_instance(struct fg_walk *walk, const struct fg_jvm_class_test *test, uint64_t object)
{
    return (fg_walk_word(walk, object + test->offset) & test->mask) == test->value;
}

static uint64_t find_tail(struct fg_walk *walk, const struct fg_jvm_layout *layout, uint64_t entry)
{
    for (uint64_t index = 1; index < ENTRY_WORDS; index++) {
        uint64_t object = fg_walk_word(walk, entry + index * FG_WORD);
        uint64_t tail = follow(walk, layout, object + layout->continuation_tail);
        if (is_instance(walk, &layout->chunk, tail))
            return tail;
    }
    return 0;
}

static bool copy_chunk(struct fg_walk *walk, const struct fg_jvm_layout *layout, uint64_t chunk)
{
    uint64_t size = fg_walk_number(walk, chunk + layout->chunk_size, sizeof(int32_t));
    uint64_t top = fg_walk_number(walk, chunk + layout->chunk_sp, sizeof(int32_t));
    uint64_t end = fg_walk_number(walk, chunk + layout->chunk_end, sizeof(int32_t));
    uint64_t bottom = layout->ends_by_arguments ? size - end : end;
    if (top >= bottom)
        return true;
    uint64_t words = chunk + layout->chunk_words;
    uint64_t start = words + (top - FG_JVM_LINK_WORDS) * FG_WORD;
    struct fg_language_frame record = {
        .name = {fg_walk_scratch(walk), (size - top + FG_JVM_LINK_WORDS) * FG_WORD},
        .anchor = start,
        .value = words + bottom * FG_WORD,
    };
    return bottom <= size && record.name.length <= FG_WALK_SCRATCH_SIZE &&
           fg_walk_read(walk, start, fg_walk_scratch(walk), record.name.length) &&
           fg_walk_add(walk, &record);
}

bool fg_walk_jvm(struct fg_walk *walk, const void *any_layout)
{
    const struct fg_jvm_layout *layout = any_layout;
    uint64_t thread = find_thread(walk, layout);
    uint64_t entry = thread == 0 ? 0 : fg_walk_word(walk, thread + layout->thread_entry);
    if (entry == 0)
        return true;
    fg_walk_add(walk, &(struct fg_language_frame){.flags = FG_FRAME_IS_ENTRY, .anchor = entry});
    if (!has_barrier(walk, layout, entry))
        return true;
    uint64_t chunk = find_tail(walk, layout, entry);
    for (size_t count = 0; chunk != 0 && count < MOST_CHUNKS; count++) {
        if (!is_instance(walk, &layout->chunk, chunk) || !copy_chunk(walk, layout, chunk))
            return false;
        chunk = follow(walk, layout, chunk + layout->chunk_parent);
    }
    return chunk == 0;
}
