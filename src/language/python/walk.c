/* Walks the frames of a CPython thread.
 *
 * The thread's state is found in the interpreters' lists by its pthread_t, and leads to a linked
 * list of frames. A generator or a coroutine is in that list for as long as it runs. What marks the
 * start of a call of the evaluator, and where on the C stack, depends on the version:
 *
 *   3.9, 3.10  each frame has a call of its own, and nothing leads to the C stack
 *   3.11       a flag in the frame; the call has a _PyCFrame on the C stack
 *   3.12 on    an extra frame, which lies on the C stack
 *
 * throw() links the generators that it passes through into the list, though no evaluator runs them.
 *
 * A code object is freed when its module has been imported, so its name is read at once. The next
 * one may have the same address, and so may its strings. Only from 3.12 does a serial number tell
 * them apart, and only then are names and lines remembered. */
#include "lines.h"

#define MOST_INTERPRETERS 256

/* After this many threads' states, it is remembered for some walks that a thread has none. */
#define LONG_SEARCH 16
#define WALKS_BETWEEN_SEARCHES 32

#define RESUME_IN_3_14 128
#define RESUME_CHECK_IN_3_14 196

#define GENERATOR_OWNER 1
#define GENERATOR_FLAGS 0x2a0 /* of a generator's code, a coroutine's or an asynchronous one's */

/* From this owner on, a frame only marks an entry. */
#define FIRST_MARKER_OWNER 3

/* From 3.14 the pointer to a frame's code has a tag. */
#define TAG_BITS UINT64_C(3)

/* What is read of a frame, and of a code object. */
#define FRAME_SIZE 112
#define CODE_SIZE 160

/* A field of a struct that has been read; 0 if it lies outside. */
static uint64_t field(const char *bytes, size_t size, uint32_t offset, size_t length)
{
    uint64_t value = 0;
    if (offset <= size - length)
        memcpy(&value, bytes + offset, length);
    return value;
}

#define FIELD(bytes, offset, type) ((type)field(bytes, sizeof(bytes), offset, sizeof(type)))

struct code {
    uint64_t address;
    uint64_t name;
    uint64_t file;
    uint64_t line_table;
    uint32_t first_line;
    uint64_t identity; /* 0 if it has none */
};

static bool read_code(struct fg_python python, uint64_t address, struct code *code)
{
    const struct fg_python_layout *layout = python.layout;
    char bytes[CODE_SIZE];
    if (!fg_walk_read(python.walk, address, bytes, sizeof(bytes)))
        return false;
    *code = (struct code){
        .address = address,
        .name = FIELD(bytes, layout->code_name, uint64_t),
        .file = FIELD(bytes, layout->code_file, uint64_t),
        .line_table = FIELD(bytes, layout->code_line_table, uint64_t),
        .first_line = FIELD(bytes, layout->code_first_line, uint32_t),
    };
    if (layout->minor_version < 12)
        return true;
    /* The fields up to the line table never change, and include the serial number. */
    code->identity = address;
    for (uint32_t offset = (uint32_t)fg_python_header_size(python);
         offset <= layout->code_line_table && offset < CODE_SIZE; offset += sizeof(uint64_t))
        code->identity = fg_walk_key(code->identity, FIELD(bytes, offset, uint64_t));
    return true;
}

/* The text is the frame's name, and then the length of the path that it ends with. */
static bool describe(struct fg_python python, const struct code *code, struct fg_span *description)
{
    if (code->identity != 0 && fg_walk_recall(python.walk, code->identity, description))
        return description->length > sizeof(uint16_t);
    struct fg_walk_text *text = fg_walk_scratch(python.walk);
    text->length = 0;
    fg_walk_text_add(text, fg_span_of("py::"));
    if (!fg_python_read_string(python, code->name, text))
        return false;
    fg_walk_text_add(text, fg_span_of(":"));
    size_t path_start = text->length;
    if (!fg_python_read_string(python, code->file, text))
        return false;
    uint16_t path_length = (uint16_t)(text->length - path_start);
    char *bytes = (char *)(text + 1);
    memcpy(mempcpy(bytes, text->bytes, text->length), &path_length, sizeof(path_length));
    *description = (struct fg_span){bytes, text->length + sizeof(path_length)};
    if (code->identity != 0)
        fg_walk_remember(python.walk, code->identity, *description);
    return true;
}

struct frame {
    uint64_t previous;
    uint64_t code;
    uint64_t instruction;
    uint32_t bytecode_index;
    bool is_marker;
    bool is_entry;
    bool is_generator; /* known from 3.11 */
    bool is_suspended; /* up to 3.13; from 3.11, also true of the caller of an inlined call */
};

static bool read_frame(struct fg_python python, uint64_t address, struct frame *frame)
{
    const struct fg_python_layout *layout = python.layout;
    uint32_t minor = layout->minor_version;
    char bytes[FRAME_SIZE] = {0};
    /* A frame may end where its memory does. */
    size_t size = minor < 11 ? sizeof(bytes) : 80;
    if (!fg_walk_read(python.walk, address, bytes, size))
        return false;
    *frame = (struct frame){
        .previous = FIELD(bytes, layout->frame_previous, uint64_t),
        .code = FIELD(bytes, layout->frame_code, uint64_t) & ~TAG_BITS,
        .instruction = FIELD(bytes, layout->frame_instruction, uint64_t),
        .bytecode_index = FIELD(bytes, layout->frame_bytecode_index, uint32_t),
        .is_marker = minor > 11 && FIELD(bytes, layout->frame_owner, uint8_t) >= FIRST_MARKER_OWNER,
        .is_entry = minor == 11 && FIELD(bytes, layout->frame_is_entry, uint8_t),
        .is_generator =
            minor >= 11 && FIELD(bytes, layout->frame_owner, uint8_t) == GENERATOR_OWNER,
        .is_suspended = minor == 9
                            ? FIELD(bytes, layout->frame_stack_top, uint64_t) != 0
                            : minor < 14 && FIELD(bytes, layout->frame_stack_top, int32_t) >= 0,
    };
    return true;
}

/* Negative before the first instruction. */
static int64_t bytecode_offset(struct fg_python python, const struct frame *frame)
{
    const struct fg_python_layout *layout = python.layout;
    if (layout->minor_version < 11)
        return (int64_t)(int32_t)frame->instruction * (layout->minor_version == 10 ? 2 : 1);
    uint64_t start = frame->code + layout->code_bytecode;
    if (layout->code_bytecode_copies != 0 && frame->bytecode_index > 0) {
        uint64_t copies = fg_walk_word(python.walk, frame->code + layout->code_bytecode_copies);
        start = fg_walk_word(python.walk, copies + (frame->bytecode_index + UINT64_C(1)) * 8);
    }
    return (int64_t)(frame->instruction - start);
}

static uint32_t line_of(struct fg_python python, const struct frame *frame, const struct code *code)
{
    int64_t offset = bytecode_offset(python, frame);
    uint64_t key = fg_walk_key(code->identity, (uint64_t)offset);
    uint32_t line = code->first_line;
    struct fg_span known;
    if (code->identity != 0 && fg_walk_recall(python.walk, key, &known) &&
        known.length == sizeof(line)) {
        memcpy(&line, known.bytes, sizeof(line));
    } else if (offset >= 0) {
        line = fg_python_line(python, code->line_table, code->first_line, (uint64_t)offset);
        if (code->identity != 0)
            fg_walk_remember(python.walk, key, (struct fg_span){(const char *)&line, sizeof(line)});
    }
    return line;
}

static bool add_entry(struct fg_python python, uint64_t anchor)
{
    return fg_walk_add(python.walk,
                       &(struct fg_language_frame){.flags = FG_FRAME_IS_ENTRY, .anchor = anchor});
}

static bool add_frame(struct fg_python python, const struct frame *frame)
{
    struct fg_language_frame added = {0};
    struct code code;
    struct fg_span description;
    if (!read_code(python, frame->code, &code))
        return false;
    if (fg_walk_wants_lines(python.walk))
        added.line = line_of(python, frame, &code);
    if (!describe(python, &code, &description))
        return false;
    uint16_t path_length;
    added.name = fg_span_take(description, description.length - sizeof(path_length));
    memcpy(&path_length, added.name.bytes + added.name.length, sizeof(path_length));
    if (added.line > 0 && path_length <= added.name.length)
        added.file = fg_span_drop(added.name, added.name.length - path_length);
    /* From 3.13 the interpreter may put a frame of its own under a constructor's. */
    bool is_own = code.first_line == 0 && fg_span_starts_with(added.name, "py::__init__:");
    return is_own || fg_walk_add(python.walk, &added);
}

/* Before 3.11. The generators that throw() links in 3.9 do not lead on to their caller. */
static bool add_frame_objects(struct fg_python python, uint64_t innermost)
{
    struct frame frame = {0};
    for (uint64_t address = innermost; address != 0; address = frame.previous)
        if (!read_frame(python, address, &frame) ||
            (address != innermost && !frame.is_suspended && !add_entry(python, 0)) ||
            !add_frame(python, &frame))
            return false;
    uint64_t flags = fg_walk_number(python.walk, frame.code + python.layout->code_flags, 4);
    return add_entry(python, 0) && !(frame.is_suspended && (flags & GENERATOR_FLAGS));
}

/* Whether the frame, which lies just outside a call of the evaluator, is one that throw() linked.
 */
static bool is_passed_through(struct fg_python python, const struct frame *frame)
{
    if (!frame->is_generator || python.layout->minor_version < 14)
        return frame->is_generator && frame->is_suspended;
    uint64_t opcode = fg_walk_number(python.walk, frame->instruction, 1);
    return opcode == RESUME_IN_3_14 || opcode == RESUME_CHECK_IN_3_14;
}

/* Adds the frames from `address` up to `end`. Those of 3.11 get `cframe` for an anchor. The last
 * run's anchor is left in `open_anchor`, since frames that throw() linked may still join it. */
static bool add_frames(struct fg_python python, uint64_t address, uint64_t end, uint64_t cframe,
                       uint64_t *open_anchor)
{
    struct frame frame = {.is_marker = true};
    for (; address != end; address = frame.previous) {
        if (!read_frame(python, address, &frame))
            return false;
        if (*open_anchor != 0 && !is_passed_through(python, &frame)) {
            add_entry(python, *open_anchor);
            *open_anchor = 0;
        }
        if (frame.is_marker || (frame.is_entry && frame.previous == end))
            *open_anchor = frame.is_marker ? address : cframe;
        if (!frame.is_marker && !add_frame(python, &frame))
            return false;
    }
    return frame.is_marker || frame.is_entry;
}

/* Whether the frames from `address` on are those of one call of the evaluator, which `caller`
 * made. As a call begins, its _PyCFrame still has what an earlier one left on the stack. */
static bool has_begun(struct fg_python python, uint64_t state, uint64_t address, uint64_t caller)
{
    uint64_t unused[2];
    if (!fg_walk_read(python.walk, state + python.layout->thread_data_top, unused, sizeof(unused)))
        return false;
    struct frame frame = {0};
    /* A frame that is returning may be freed first. */
    if (address >= unused[0] && address < unused[1] && read_frame(python, address, &frame) &&
        frame.is_entry)
        return false;
    frame.previous = address;
    do {
        if (!read_frame(python, frame.previous, &frame))
            return false;
    } while (!frame.is_marker &&
             (!frame.is_entry || (frame.is_generator && frame.previous != caller)));
    return frame.previous == caller;
}

static bool add_cframes(struct fg_python python, uint64_t state, uint64_t cframe,
                        uint64_t *open_anchor)
{
    const struct fg_python_layout *layout = python.layout;
    uint64_t frame = fg_walk_word(python.walk, cframe + layout->cframe_current_frame);
    for (bool is_innermost = true; cframe != 0; is_innermost = false) {
        uint64_t outer = fg_walk_word(python.walk, cframe + layout->cframe_previous);
        uint64_t caller =
            outer ? fg_walk_word(python.walk, outer + layout->cframe_current_frame) : 0;
        if ((!is_innermost || has_begun(python, state, frame, caller)) &&
            !add_frames(python, frame, caller, cframe, open_anchor))
            return false;
        cframe = outer;
        frame = caller;
    }
    return true;
}

static bool has_cframes(struct fg_python python)
{
    return python.layout->minor_version == 11 || python.layout->minor_version == 12;
}

/* A thread that runs a subinterpreter before 3.13 borrows the state of the one that made it. So
 * where there are several interpreters, a state belongs to the thread on whose stack it runs. */
static bool is_own_state(struct fg_python python, uint64_t state, bool may_be_borrowed)
{
    const struct fg_python_layout *layout = python.layout;
    const struct fg_walked_thread *thread = fg_walk_subject(python.walk);
    if (!may_be_borrowed || layout->thread_cframe == 0 || thread->thread_pointer == 0)
        return fg_walk_is_own_pthread(python.walk,
                                      fg_walk_word(python.walk, state + layout->thread_id));
    /* A thread's descriptor lies above its stack. The main thread's stack lies above all. */
    uint64_t sp = thread->registers->values[FG_SP];
    uint64_t cframe = fg_walk_word(python.walk, state + layout->thread_cframe);
    return cframe >= sp && (thread->thread_pointer < sp || cframe < thread->thread_pointer);
}

static bool is_running_frames(struct fg_python python, uint64_t state, bool may_be_borrowed)
{
    const struct fg_python_layout *layout = python.layout;
    if (!is_own_state(python, state, may_be_borrowed))
        return false;
    uint64_t top = fg_walk_word(python.walk, state + layout->thread_frame);
    return has_cframes(python) ? fg_walk_word(python.walk, top + layout->cframe_previous) != 0
                               : top != 0;
}

/* What the last search for a thread's state found. */
struct search {
    uint64_t state;
    uint64_t list_key;   /* of the start of the list, in which it found none */
    uint64_t walk_count; /* since then */
};

/* The state with which the thread is running frames in that interpreter, or 0. A new state is added
 * at the start of the list, so a thread of a C library need not search a long one at each sample.
 */
static uint64_t find_state(struct fg_python python, uint64_t interpreter, bool may_be_borrowed)
{
    const struct fg_python_layout *layout = python.layout;
    uint64_t key = fg_walk_key(interpreter, (uint64_t)fg_walk_subject(python.walk)->tid);
    struct search last = {0};
    struct fg_span known;
    if (fg_walk_recall(python.walk, key, &known) && known.length == sizeof(last))
        memcpy(&last, known.bytes, sizeof(last));
    if (last.state != 0 && is_running_frames(python, last.state, may_be_borrowed))
        return last.state;
    uint64_t state = fg_walk_word(python.walk, interpreter + layout->interpreter_threads);
    uint64_t list_key =
        fg_walk_key(fg_walk_key(state, fg_walk_word(python.walk, state + layout->thread_id)),
                    fg_walk_word(python.walk, state + layout->thread_next));
    if (list_key == last.list_key && ++last.walk_count < WALKS_BETWEEN_SEARCHES) {
        state = 0;
    } else {
        size_t count = 0;
        for (; state != 0 && !is_running_frames(python, state, may_be_borrowed); count++) {
            if (is_own_state(python, state, false))
                last.state = state;
            state = fg_walk_word(python.walk, state + layout->thread_next);
        }
        last = state != 0 ? (struct search){state}
                          : (struct search){last.state, count > LONG_SEARCH ? list_key : 0};
    }
    fg_walk_remember(python.walk, key, (struct fg_span){(const char *)&last, sizeof(last)});
    return state;
}

/* threading._active[ident]._name */
static void add_thread_name(struct fg_python python, uint64_t interpreter, uint64_t state)
{
    const struct fg_python_layout *layout = python.layout;
    uint64_t modules = fg_walk_word(python.walk, interpreter + layout->interpreter_modules);
    uint64_t module = fg_python_item_by_name(python, modules, "threading");
    if (module == 0)
        return;
    uint64_t globals = fg_walk_word(python.walk, module + fg_python_header_size(python));
    uint64_t thread =
        fg_python_item_by_number(python, fg_python_item_by_name(python, globals, "_active"),
                                 fg_walk_word(python.walk, state + layout->thread_id));
    struct fg_walk_text *name = fg_walk_scratch(python.walk);
    name->length = 0;
    if (fg_python_read_string(python, fg_python_attribute(python, thread, "_name"), name))
        fg_walk_add(python.walk, &(struct fg_language_frame){.file = fg_walk_text_span(name),
                                                             .flags = FG_PYTHON_THREAD_NAME});
}

static bool add_frames_of(struct fg_python python, uint64_t state)
{
    uint64_t top = fg_walk_word(python.walk, state + python.layout->thread_frame);
    if (python.layout->minor_version < 11)
        return add_frame_objects(python, top);
    uint64_t anchor = 0;
    bool is_whole = has_cframes(python) ? add_cframes(python, state, top, &anchor)
                                        : add_frames(python, top, 0, 0, &anchor);
    return (anchor == 0 || add_entry(python, anchor)) && is_whole;
}

/* The newest interpreter comes first, and one that a thread has called into is usually newer. */
bool fg_walk_python(struct fg_walk *walk, const void *layout)
{
    struct fg_python python = {walk, layout};
    const struct fg_walked_thread *thread = fg_walk_subject(walk);
    uint64_t interpreter;
    if (!fg_walk_read(walk, python.layout->interpreters, &interpreter, sizeof(interpreter)))
        return false;
    size_t state_count = 0;
    for (size_t count = 0; interpreter != 0 && count < MOST_INTERPRETERS; count++) {
        uint64_t next = fg_walk_word(walk, interpreter + python.layout->interpreter_next);
        uint64_t state = find_state(python, interpreter, count > 0 || next != 0);
        /* In 3.9 nothing tells whether another thread has borrowed the newer state. */
        if (state != 0 && state_count++ > 0 && python.layout->minor_version < 10)
            fg_walk_drop_frames(walk);
        if (state != 0 && thread->tid != thread->pid)
            add_thread_name(python, interpreter, state);
        if (state != 0 && !add_frames_of(python, state))
            return false;
        interpreter = next;
    }
    return interpreter == 0;
}
