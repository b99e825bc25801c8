/* Names the V8 frames in a sample's copy of the stack, before the collector moves what they point
 * to.
 *
 * V8's frames form chains of frame pointers, each of which ends at an entry frame. But the register
 * is not known for a blocked thread, C code may use it for anything, and a builtin may have no
 * frame. So this does not unwind. It finds every word that heads such a chain, and names each
 * interpreted frame among them, and each address in generated code that lies within one. A few of
 * these have returned already; the native unwinder never asks for those. */
#include "code.h"
#include "fg/base/memory.h"

/* Twice V8's usual limit on the size of a stack. */
#define MOST_WORDS ((size_t)256 << 10)

#define LARGEST_FRAME_WORDS ((size_t)128 << 10)
#define LARGEST_MARKER 255

/* How far below a frame pointer the return address of a callee with no frame is looked for. */
#define SEARCHED_WORDS 256

/* The argument of a regular expression's code that is its object, from the frame pointer. */
#define REGEXP_SLOT 4

/* An isolate keeps all its code within a range of this size. */
#define CODE_RANGE_SIZE ((uint64_t)512 << 20)

#define LONGEST_PATTERN 200
#define NAMED_COUNT 512
#define NO_FRAME SIZE_MAX

struct scan {
    struct fg_v8_heap heap;
    const struct fg_registers *registers;
    const char *stack;
    size_t word_count;
    uint64_t some_code;          /* an address in the isolate's generated code; or 0 */
    uint64_t named[NAMED_COUNT]; /* some of the addresses that have records, for a recursion */
    struct fg_v8_group group;
    uint8_t is_frame[MOST_WORDS / 8];
};

_Static_assert(sizeof(struct scan) <= FG_WALK_SCRATCH_SIZE, "it must fit in the scratch memory");

/* A frame is the index of the word that its frame pointer points to. */
static uint64_t slot(const struct scan *scan, size_t frame, ptrdiff_t offset)
{
    uint64_t word = 0;
    size_t index = frame + (size_t)offset;
    if (frame != NO_FRAME && index < scan->word_count)
        memcpy(&word, scan->stack + index * sizeof(word), sizeof(word));
    return word;
}

static uint64_t register_value(const struct scan *scan, enum fg_register name)
{
    return fg_register_is_known(scan->registers, name) ? scan->registers->values[name] : 0;
}

static uint64_t address_of(const struct scan *scan, size_t index)
{
    return scan->registers->values[FG_SP] + index * sizeof(uint64_t);
}

static size_t frame_at(const struct scan *scan, uint64_t fp)
{
    uint64_t offset = fp - scan->registers->values[FG_SP];
    return offset % sizeof(fp) == 0 ? offset / sizeof(fp) : NO_FRAME;
}

static bool is_frame(const struct scan *scan, size_t index)
{
    return index < scan->word_count && scan->is_frame[index / 8] >> index % 8 & 1;
}

static bool has_type(const struct scan *scan, size_t frame, uint8_t type)
{
    return slot(scan, frame, FG_V8_CONTEXT_SLOT) == 2 * (uint64_t)type;
}

static bool has_function(const struct scan *scan, size_t frame)
{
    return fg_v8_is_pointer(slot(scan, frame, FG_V8_CONTEXT_SLOT)) &&
           fg_v8_is_pointer(slot(scan, frame, FG_V8_FUNCTION_SLOT));
}

/* C++ calls it, on an aligned stack. It saves the last exit frame, which is further out. */
static bool is_entry(const struct scan *scan, size_t index)
{
    const uint8_t *types = scan->heap.layout->entry_frames;
    if (!has_type(scan, index, types[0]) && !has_type(scan, index, types[1]))
        return false;
    uint64_t exit = slot(scan, index, FG_V8_EXIT_FRAME_SLOT);
    return address_of(scan, index) % FG_STACK_ALIGNMENT == 0 &&
           (exit == 0 || frame_at(scan, exit) - index - 1 < MOST_WORDS);
}

static bool heads_chain(const struct scan *scan, size_t index)
{
    if (is_entry(scan, index))
        return true;
    size_t caller = frame_at(scan, slot(scan, index, 0));
    return caller - index - 1 < LARGEST_FRAME_WORDS &&
           (caller >= scan->word_count || is_frame(scan, caller)) &&
           (slot(scan, index, FG_V8_CONTEXT_SLOT) <= LARGEST_MARKER || has_function(scan, index));
}

/* False if there are none. */
static bool find_frames(struct scan *scan)
{
    bool has_any = false;
    memset(scan->is_frame, 0, (scan->word_count + 7) / 8);
    for (size_t index = scan->word_count; index-- > 0;) {
        if (heads_chain(scan, index)) {
            scan->is_frame[index / 8] |= (uint8_t)(1U << index % 8);
            has_any = true;
        }
    }
    return has_any;
}

static void add_label(struct scan *scan, struct fg_span name, uint64_t address, uint16_t flags)
{
    struct fg_language_frame frame = {.name = name, .anchor = address};
    frame.flags = flags | FG_FRAME_IS_ENTRY;
    fg_walk_add(scan->heap.walk, &frame);
}

static void add_regexp(struct scan *scan, const struct fg_v8_code *code, size_t frame)
{
    const struct fg_v8_heap *heap = &scan->heap;
    struct fg_walk_text *name = &scan->group.function.name;
    uint64_t address = code->address;
    uint64_t regexp = fg_v8_regexp_of(heap, code, slot(scan, frame, REGEXP_SLOT));
    name->length = 0;
    fg_walk_text_add(name, fg_span_of("RegExp:"));
    if (!regexp ||
        !fg_v8_add_string(heap, fg_v8_field(heap, regexp, heap->layout->regexp_source), name)) {
        add_label(scan, fg_span_of("[regexp]"), address, FG_V8_IS_VAGUE);
        return;
    }
    size_t length = FG_MIN(name->length, LONGEST_PATTERN);
    while (length < name->length && (name->bytes[length] & 0xc0) == 0x80)
        length++;
    add_label(scan, (struct fg_span){name->bytes, length}, address, 0);
}

/* Until the code has made its frame, its function is in a register. */
static bool add_compiled(struct scan *scan, const struct fg_v8_code *code, size_t frame)
{
    struct fg_v8_heap *heap = &scan->heap;
    bool is_baseline = code->kind == heap->layout->baseline_kind;
    const uint64_t functions[] = {
        slot(scan, frame, FG_V8_FUNCTION_SLOT),
        slot(scan, frame_at(scan, register_value(scan, FG_FP)), FG_V8_FUNCTION_SLOT),
        register_value(scan, FG_V8_FUNCTION_REGISTER),
    };
    for (size_t index = 0; index < FG_COUNT(functions); index++)
        if (is_baseline ? fg_v8_add_baseline(heap, code, functions[index], &scan->group)
                        : fg_v8_add_optimized(heap, code, functions[index], &scan->group))
            return true;
    return false;
}

/* The search for a header is long where there is none, so it is not made in a page of objects. */
static bool may_be_code(const struct scan *scan, uint64_t address)
{
    if (frame_at(scan, address - address % sizeof(uint64_t)) < scan->word_count)
        return false;
    if (scan->some_code != 0)
        return address - scan->some_code + CODE_RANGE_SIZE < 2 * CODE_RANGE_SIZE;
    uint16_t type;
    return !fg_v8_any_object(&scan->heap, address + 1, &type);
}

/* `frame` is the one that the code most likely has. */
static void add_code(struct scan *scan, uint64_t address, size_t frame, bool is_known)
{
    const struct fg_v8_layout *layout = scan->heap.layout;
    if (!is_known && !may_be_code(scan, address))
        return;
    uint64_t *named = &scan->named[fg_walk_key(0, address) % NAMED_COUNT];
    struct fg_v8_code code;
    if (*named == address || has_type(scan, frame, layout->wasm_frame) ||
        !fg_v8_find_code(&scan->heap, address, is_known, &code))
        return;
    scan->some_code = address;
    if (code.kind == layout->regexp_kind)
        add_regexp(scan, &code, frame);
    else if (code.kind < layout->baseline_kind)
        add_label(scan, fg_span_of("[stub]"), address, FG_V8_IS_VAGUE | FG_V8_IS_STUB);
    else if (add_compiled(scan, &code, frame))
        *named = address;
}

static void add_if_interpreted(struct scan *scan, size_t frame)
{
    uint64_t offset = slot(scan, frame, FG_V8_OFFSET_SLOT);
    struct fg_v8_interpreted_frame found = {
        .fp = address_of(scan, frame),
        .function = slot(scan, frame, FG_V8_FUNCTION_SLOT),
        .bytecode = slot(scan, frame, FG_V8_BYTECODE_SLOT),
        .offset = fg_v8_small_integer(offset),
    };
    if (!has_function(scan, frame) || !fg_v8_is_pointer(found.bytecode) || (uint32_t)offset != 0)
        return;
    /* A bytecode's handler stores the offset in the frame only before it makes a call. */
    if (register_value(scan, FG_FP) == found.fp &&
        register_value(scan, FG_V8_BYTECODE_REGISTER) == found.bytecode) {
        uint64_t current = register_value(scan, FG_V8_OFFSET_REGISTER);
        if (current >= scan->heap.layout->bytecode_data - 1U && current <= INT32_MAX)
            found.offset = (int64_t)current;
    }
    fg_v8_add_interpreted(&scan->heap, found, &scan->group);
}

/* The functions of a frame's caller, if it has any, are at its return address. */
static void add_frames(struct scan *scan)
{
    for (size_t frame = 0; frame < scan->word_count; frame++) {
        if (!is_frame(scan, frame))
            continue;
        add_if_interpreted(scan, frame);
        if (!is_entry(scan, frame))
            add_code(scan, slot(scan, frame, 1) - 1, frame_at(scan, slot(scan, frame, 0)), false);
    }
}

/* Code may have called a builtin that makes no frame, or C. The return address is then anywhere
 * below its own frame; or in a register, while a builtin rearranges the stack. */
static void add_other_returns(struct scan *scan)
{
    size_t innermost = frame_at(scan, register_value(scan, FG_FP));
    for (int name = 0; name < FG_REGISTER_COUNT; name++)
        if (name != FG_PC)
            add_code(scan, register_value(scan, name) - 1, innermost, false);
    size_t searched = 0; /* the words before this have been */
    for (size_t frame = 0; frame < scan->word_count; frame++) {
        if (!is_frame(scan, frame))
            continue;
        for (size_t index = FG_MAX(searched, frame - FG_MIN(frame, SEARCHED_WORDS)); index < frame;
             index++)
            add_code(scan, slot(scan, index, 0) - 1, frame, false);
        searched = frame + 2;
    }
}

bool fg_walk_v8(struct fg_walk *walk, const void *layout)
{
    const struct fg_walked_thread *thread = fg_walk_subject(walk);
    struct scan *scan = fg_walk_scratch(walk);
    scan->heap.walk = walk;
    scan->heap.layout = layout;
    scan->heap.is_late = thread->late_reader != NULL;
    scan->heap.counted_chunks = scan->heap.failure_count = 0;
    scan->registers = thread->registers;
    scan->stack = thread->stack.bytes;
    scan->word_count = FG_MIN(thread->stack.length / sizeof(uint64_t), MOST_WORDS);
    memset(scan->named, 0, sizeof(scan->named));
    if (!find_frames(scan))
        return true;

    uint64_t key = fg_walk_key(CODE_RANGE_SIZE, (uint64_t)thread->tid);
    struct fg_span bytes;
    uint64_t last_code = 0;
    if (fg_walk_recall(walk, key, &bytes) && bytes.length == sizeof(last_code))
        memcpy(&last_code, bytes.bytes, sizeof(last_code));
    scan->some_code = last_code;
    const struct fg_v8_known_frame *known = scan->heap.layout->known_frames;
    for (size_t index = 0; index < FG_V8_MOST_KNOWN_FRAMES && known[index].address != 0; index++)
        add_code(scan, known[index].address, frame_at(scan, known[index].fp), true);
    add_code(scan, register_value(scan, FG_PC), frame_at(scan, register_value(scan, FG_FP)), false);
    add_frames(scan);
    if (scan->some_code != 0)
        add_other_returns(scan);
    if (last_code == 0 && scan->some_code != 0)
        fg_walk_remember(walk, key, (struct fg_span){(char *)&scan->some_code, sizeof(last_code)});
    return true;
}
