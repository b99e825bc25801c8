/* gdb's backtraces, which gstack and Red Hat's pstack print too:
 *
 *     Thread 2 (Thread 0x7f27ba71e6c0 (LWP 4101) "stoker"):
 *     #0  0x00007f27ba8d2532 in poll () from /lib64/libc.so.6
 *     #1  0x0000564d0146d344 in Kiln::stoke (this=0x7f27ba71dd7c,
 *         fuel=0x564d0146f020 "oak") at kiln.cc:12
 *
 * Values may hold anything, so they are never parsed: a name is read from the left of its frame's
 * first line, and a place from the right of the last. The numbers of the frames hold a stack
 * together, whatever stands between them.
 *
 * The stacks of one stop of the process are held until it ends. Only then does gdb give the process
 * id, and a thread that both `bt` and `thread apply all bt` printed can be counted once. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fg/base/map.h"
#include "fg/reader/backtrace.h"
#include "fg/reader/name.h"

/* `bt full` indents variables by this much, and a wrapped frame is indented by less. */
#define VARIABLE_INDENT 8

/* Bounds the memory that is held for a stop that never seems to end. */
#define MOST_HELD_FRAMES ((size_t)1 << 19)

/* `finish` prints this, and then a frame that is no backtrace. */
#define FINISH_MESSAGE "Run till exit from "

struct stack {
    struct fg_thread_text thread;
    uint64_t thread_key; /* of its header; 0 if it has none */
    uint64_t hash;       /* of its frames */
    size_t start;        /* in `held_frames` */
    size_t depth;
};

struct reader {
    struct fg_backtrace_reader dump;

    struct stack stack; /* whose frames are being read */
    uint64_t next_number;
    size_t frame_count; /* not counting gaps */
    bool awaits_place;  /* the last frame's line may be wrapped */
    bool is_truncated;
    bool is_selection;      /* its first frame only shows where gdb is, unless another follows */
    bool expects_selection; /* gdb has announced such a frame */

    FG_ARRAY(struct stack) held;
    FG_ARRAY(struct fg_frame_text) held_frames;
    struct fg_map held_threads; /* by `thread_key`, or by `hash` for a stack with no header */
    bool is_core;
    struct fg_span pid;
    struct fg_span selected_tid;
};

struct frame_line {
    uint64_t number;
    struct fg_frame_text frame;
    struct fg_span rest; /* from the arguments on; empty if they are on the next line */
};

/* Whether `text`, after " (", can only be a frame's arguments: "count=1, ...", or none at all. */
static bool starts_arguments(struct fg_span text)
{
    if (fg_text_skip(&text, ")") || fg_text_skip(&text, "...)"))
        return text.length == 0 || fg_span_starts_with(text, " at ") ||
               fg_span_starts_with(text, " from ");
    text = fg_span_drop(text, fg_span_identifier_length(text, "_$@#.~&"));
    return text.length == 0 || (text.bytes[0] == '=' && !fg_span_starts_with(text, "=="));
}

/* A C++ name may hold " (" too, mostly within brackets. Either test is enough, so that neither an
 * unbalanced name nor an error message among the arguments lets a value into the name. */
static size_t measure_name(struct fg_span text)
{
    size_t at = 0;
    for (size_t depth = 0; at < text.length;) {
        struct fg_span rest = fg_span_drop(text, at);
        struct fg_span after = rest;
        if (fg_text_skip(&after, " (") &&
            (starts_arguments(after) ||
             (depth == 0 && !fg_span_starts_with(after, "anonymous namespace)") &&
              !fg_span_ends_with(fg_span_take(text, at), "decltype"))))
            break;
        at += fg_next_name_token(rest, &depth);
    }
    return at;
}

/* The number is padded to two columns, and the address to its full width. The backtraces of
 * sanitizers, PHP and others differ in these. */
static bool parse_frame(struct fg_span text, struct frame_line *line)
{
    *line = (struct frame_line){0};
    if (!fg_text_skip(&text, "#"))
        return false;
    struct fg_span digits = fg_text_digits(&text);
    if (!fg_parse_decimal(digits, &line->number) ||
        !fg_text_skip(&text, digits.length == 1 ? "  " : " "))
        return false;
    text = fg_span_trim(text);
    if (fg_span_starts_with(text, "0x")) {
        struct fg_span word = fg_span_word(&text);
        if (!fg_backtrace_is_padded(word) ||
            !fg_backtrace_parse_address(word, &line->frame.address) ||
            !fg_span_is(fg_span_word(&text), "in"))
            return false;
        text = fg_span_trim(text);
    }
    struct fg_span name = fg_span_take(text, measure_name(text));
    line->rest = fg_span_drop(text, name.length);
    if (!fg_span_is(name, "??"))
        line->frame.symbol = fg_without_type_and_version(name);
    return name.length > 0;
}

/* Reads " at kiln.c:12" or " from /lib/libc.so.6" from the end of one of a frame's lines. */
static bool parse_place(struct fg_span text, struct fg_frame_text *frame)
{
    /* Nothing after the last sign that only a value has can be part of a value but its end. */
    size_t start = text.length;
    while (start > 0 && !strchr("\"'=", text.bytes[start - 1]))
        start--;
    struct fg_span place = fg_span_trim(text);
    if (start > 0 || !(fg_span_starts_with(place, "at ") || fg_span_starts_with(place, "from "))) {
        struct fg_span rest = fg_span_drop(text, start);
        const char *found = fg_span_find(rest, ") at ") ?: fg_span_find(rest, ") from ");
        if (!found)
            return false;
        place = fg_span_between(found + strlen(") "), text.bytes + text.length);
    }
    if (fg_text_skip(&place, "from ")) {
        if (fg_span_ends_with(place, ",") || fg_span_ends_with(place, ")"))
            return false;
        frame->module = place;
        return true;
    }
    struct fg_span file = place = fg_span_drop(place, strlen("at "));
    if (fg_text_cut_number(&file, ":", "").length == 0)
        return false;
    frame->source = fg_span_base_name(place);
    return true;
}

/* `Thread 0x7f27ba71e6c0 (LWP 4101) "stoker"`, "LWP 4101", "process 4100" for a program that has
 * no threads, or "Thread 4100.4101" from gdbserver. */
static struct fg_thread_text parse_target_id(struct fg_span text)
{
    struct fg_thread_text thread = {0};
    struct fg_span rest;
    if (fg_text_cut(&text, " \"", &thread.name))
        fg_text_cut_last(&thread.name, '"', NULL);
    if (fg_text_cut(&text, "LWP ", &rest)) {
        thread.tid = fg_text_digits(&rest);
    } else if (fg_text_skip(&text, "process ")) {
        thread.pid = thread.tid = fg_text_digits(&text);
    } else if (fg_text_skip(&text, "Thread ") && fg_text_cut(&text, ".", &rest)) {
        thread.pid = text;
        thread.tid = fg_span_take(rest, fg_span_identifier_length(rest, ""));
    }
    return thread;
}

/* "Thread 2 (...):", or "Thread 1.2 (...):" if gdb has several processes. */
static bool parse_header(struct fg_span text, struct fg_span *target_id)
{
    if (!fg_text_skip(&text, "Thread ") || fg_text_digits(&text).length == 0)
        return false;
    if (fg_text_skip(&text, "."))
        fg_text_digits(&text);
    *target_id = text;
    return fg_text_unwrap(target_id, " (", "):");
}

/* A value may quote a backtrace, so a log's prefix has no quotes. */
static const char *find_header(struct fg_span line)
{
    struct fg_span outside = line;
    fg_text_cut(&outside, "\"", NULL);
    const char *end = line.bytes + line.length;
    const char *found = fg_span_find(outside, "#0  ");
    struct frame_line frame;
    if (found && parse_frame(fg_span_between(found, end), &frame)) {
        struct fg_span before = fg_span_between(line.bytes, found);
        return fg_span_find(before, " = ") || fg_span_ends_with(before, FINISH_MESSAGE) ? NULL
                                                                                        : found;
    }
    struct fg_span target_id;
    found = fg_span_find(outside, "Thread ");
    return found && parse_header(fg_span_between(found, end), &target_id) ? found : NULL;
}

static bool is_proof(struct fg_span header, struct fg_span next)
{
    struct frame_line line;
    if (!parse_frame(header, &line))
        return parse_frame(next, &line) && line.number == 0;
    return line.frame.address.length > 0 || parse_place(line.rest, &line.frame) ||
           (parse_frame(next, &line) && line.frame.address.length > 0) ||
           (fg_span_starts_with(line.rest, " (") && fg_span_starts_with(next, "    ") &&
            starts_arguments(fg_span_drop(line.rest, strlen(" ("))));
}

static const struct fg_backtrace_syntax syntax = {.find_header = find_header, .is_proof = is_proof};

static bool recognises(struct fg_head head)
{
    return fg_backtrace_recognises(head, &syntax);
}

static bool add_held(struct reader *reader)
{
    struct fg_map listed = {0}; /* the hashes of the stacks that have a header */
    for (size_t i = 0; i < reader->held.count; i++)
        if (reader->held.items[i].thread_key != 0)
            fg_map_put(&listed, reader->held.items[i].hash);

    bool is_added = true;
    for (size_t i = 0; is_added && i < reader->held.count; i++) {
        const struct stack *stack = &reader->held.items[i];
        if (stack->thread_key == 0 && fg_map_find(&listed, stack->hash))
            continue;
        struct fg_backtrace_thread thread = {.text = stack->thread, .count = 1};
        if (thread.text.pid.length == 0)
            thread.text.pid = reader->pid;
        for (size_t at = 0; at < stack->depth; at++)
            FG_ARRAY_PUSH(&reader->dump.frames, reader->held_frames.items[stack->start + at]);
        is_added = fg_backtrace_add(&reader->dump, &thread);
    }
    fg_map_deinit(&listed);
    fg_map_deinit(&reader->held_threads);
    reader->held.count = 0;
    reader->held_frames.count = 0;
    return is_added;
}

/* gdb prints no address for a frame into which the one above it is inlined, unless it is told to
 * print none at all, or that frame is one of its own, such as "<signal handler called>". */
static void mark_inlined(struct fg_frame_text *frames, size_t count)
{
    bool has_address = false;
    for (size_t i = 0; i < count; i++)
        has_address |= frames[i].address.length > 0;
    for (size_t i = 1; has_address && i < count; i++)
        frames[i - 1].is_inlined = frames[i].address.length == 0 && frames[i].source.length > 0 &&
                                   frames[i - 1].source.length > 0;
}

/* The texts are copies that equal ones share, so their addresses identify them. */
static uint64_t hash_frames(const struct fg_frame_text *frames, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t words[] = {hash, (uintptr_t)frames[i].symbol.bytes,
                            (uintptr_t)frames[i].address.bytes, (uintptr_t)frames[i].source.bytes};
        hash = XXH3_64bits(words, sizeof(words));
    }
    return hash;
}

static bool hold_stack(struct reader *reader)
{
    struct fg_backtrace_reader *dump = &reader->dump;
    /* A return address of 0 is the end of a chain of frames, and not a frame. */
    bool ends_at_zero = dump->frames.count > 1 && FG_ARRAY_LAST(&dump->frames).symbol.length == 0 &&
                        fg_span_is(FG_ARRAY_LAST(&dump->frames).address, "0");
    dump->frames.count -= ends_at_zero;
    if (reader->is_truncated || !fg_backtrace_is_whole(dump) ||
        (ends_at_zero && FG_ARRAY_LAST(&dump->frames).symbol.length == 0 &&
         FG_ARRAY_LAST(&dump->frames).module.length == 0))
        fg_backtrace_push_gap(dump);
    mark_inlined(dump->frames.items, dump->frames.count);

    struct stack stack = reader->stack;
    stack.depth = dump->frames.count;
    stack.hash = hash_frames(dump->frames.items, stack.depth);
    if (stack.thread_key == 0)
        stack.thread.tid = reader->selected_tid;

    /* A live process may have run in silence, but a core file is one moment. */
    uint64_t key = stack.thread_key ?: stack.hash;
    bool is_repeated = fg_map_find(&reader->held_threads, key) != NULL;
    if (is_repeated && reader->is_core) {
        dump->frames.count = 0;
        return true;
    }
    bool starts_next_stop = is_repeated || reader->held_frames.count > MOST_HELD_FRAMES;
    stack.start = reader->held_frames.count;
    for (size_t i = 0; i < stack.depth; i++)
        FG_ARRAY_PUSH(&reader->held_frames, dump->frames.items[i]);
    dump->frames.count = 0;
    if (starts_next_stop) {
        if (!add_held(reader))
            return false;
        memmove(reader->held_frames.items, reader->held_frames.items + stack.start,
                stack.depth * FG_ITEM_SIZE(&reader->held_frames));
        reader->held_frames.count = stack.depth;
        stack.start = 0;
    }
    fg_map_put(&reader->held_threads, key);
    FG_ARRAY_PUSH(&reader->held, stack);
    return true;
}

static bool end_stack(struct reader *reader)
{
    bool is_stack = reader->frame_count > 1 ||
                    (reader->frame_count == 1 &&
                     (!reader->is_selection || reader->stack.thread_key || reader->is_truncated));
    bool is_held = !is_stack || hold_stack(reader);
    reader->dump.frames.count = 0;
    reader->stack = (struct stack){0};
    reader->next_number = 0;
    reader->frame_count = 0;
    reader->awaits_place = reader->is_truncated = reader->is_selection = false;
    return is_held;
}

static bool end_stop(struct reader *reader)
{
    bool is_added = end_stack(reader) && add_held(reader);
    reader->is_core = false;
    reader->selected_tid = fg_span_of("");
    return is_added;
}

static bool begin_thread(struct reader *reader, struct fg_span line, struct fg_span target_id)
{
    reader->is_selection = true;
    reader->expects_selection = false;
    if (!end_stack(reader))
        return false;
    struct fg_thread_text thread = parse_target_id(target_id);
    struct fg_span *texts[] = {&thread.name, &thread.pid, &thread.tid};
    for (size_t i = 0; i < FG_COUNT(texts); i++)
        if (texts[i]->length > 0)
            *texts[i] = fg_text_copy(&reader->dump.text, *texts[i]);
    reader->stack =
        (struct stack){.thread = thread, .thread_key = XXH3_64bits(line.bytes, line.length) | 1};
    return true;
}

static void read_place(struct reader *reader, struct fg_span text)
{
    struct fg_frame_text frame = FG_ARRAY_LAST(&reader->dump.frames);
    reader->awaits_place = !parse_place(text, &frame);
    if (reader->awaits_place)
        return;
    reader->dump.frames.count--;
    fg_backtrace_push(&reader->dump, frame);
}

static bool read_frame(struct reader *reader, const struct frame_line *line)
{
    if (reader->expects_selection) {
        reader->expects_selection = false;
        return true;
    }
    if (line->number < reader->next_number && !end_stack(reader))
        return false;
    if (reader->frame_count == 0) {
        /* Without an address, a first line with a later number is some other program's. */
        if (line->number > 0 && line->frame.address.length == 0 && !reader->stack.thread_key)
            return true;
        reader->is_selection = line->number > 0;
    }
    if (line->number > reader->next_number)
        fg_backtrace_push_gap(&reader->dump);
    reader->next_number = line->number + 1;
    reader->frame_count++;
    fg_backtrace_push(&reader->dump, line->frame);
    read_place(reader, line->rest);
    return true;
}

static bool has_run(struct fg_span line)
{
    static const char *const starts[] = {"Continuing.",        "Program received signal ",
                                         "Breakpoint ",        "Program stopped.",
                                         "Starting program: ", FINISH_MESSAGE};
    return FG_STARTS_WITH_ANY(line, starts) ||
           (fg_span_starts_with(line, "Thread ") &&
            (fg_span_find(line, " received signal ") || fg_span_find(line, " hit ") ||
             fg_span_ends_with(line, " stopped.")));
}

/* One of gdb's messages, or a line that is not gdb's. */
static bool read_message(struct reader *reader, struct fg_span line)
{
    struct fg_text_reader *text = &reader->dump.text;
    struct fg_span rest = line;
    if (fg_span_starts_with(line, "Backtrace stopped:") ||
        fg_span_starts_with(line, "(More stack frames follow")) {
        reader->is_truncated = true;
        return end_stack(reader);
    }
    /* After the frame that it selects, gdb shows the line of source: "57<tab>return 0;". */
    if (fg_text_digits(&rest).length > 0 && fg_span_starts_with(rest, "\t")) {
        reader->is_selection = true;
        return reader->frame_count != 1 || reader->stack.thread_key || end_stack(reader);
    }
    if (fg_text_skip(&line, "[Switching to thread ") ||
        fg_text_skip(&line, "[Current thread is ")) {
        bool is_ended = end_stack(reader);
        reader->expects_selection = fg_span_starts_with(rest, "[Switching");
        if (fg_text_cut(&line, " (", &rest) && parse_target_id(rest).tid.length > 0)
            reader->selected_tid = fg_text_copy(text, parse_target_id(rest).tid);
        return is_ended;
    }
    if (fg_span_starts_with(line, "[Inferior ") && fg_text_cut(&line, "(process ", &rest)) {
        reader->pid = fg_text_copy(text, fg_text_digits(&rest));
        bool is_ended = end_stop(reader);
        reader->pid = fg_span_of("");
        return is_ended;
    }
    bool is_core = fg_span_starts_with(line, "Core was generated by ");
    if (is_core || fg_span_starts_with(line, "Attaching to ") ||
        fg_span_starts_with(line, "Using host libthread_db ")) {
        bool is_ended = end_stop(reader);
        reader->is_core = reader->expects_selection = is_core;
        if (!fg_span_starts_with(line, "Using"))
            reader->pid = fg_text_copy(text, fg_text_cut_number(&line, " process ", ""));
        return is_ended;
    }
    return !has_run(line) || end_stop(reader);
}

/* Removes gdb's prompt and its pager's, after which output goes on if no terminal echoes a line
 * end. Returns whether a command may follow. */
static bool skip_prompts(struct fg_span *line)
{
    bool has_prompt = false;
    while (fg_text_skip(line, "(gdb)")) {
        fg_text_skip(line, " ");
        has_prompt = true;
    }
    fg_text_skip(line, "--Type <RET> for more, q to quit, c to continue without paging--");
    fg_text_skip(line, "---Type <return> to continue, or q <return> to quit---");
    return has_prompt;
}

/* For a last line that has no line end. A frame with no name is named after its library. */
static bool may_be_cut(struct frame_line line)
{
    struct fg_span version = line.rest;
    return !fg_span_find(line.rest, ")") ||
           (line.frame.symbol.length == 0 && fg_text_cut_number(&version, ".so.", "").length == 0);
}

static bool read_line(void *state, struct fg_span line)
{
    static const char *const selections[] = {"frame", "f", "up", "down"};
    struct reader *reader = state;
    struct fg_text_reader *text = &reader->dump.text;
    if (skip_prompts(&line)) {
        struct fg_span command = line;
        reader->expects_selection = FG_IS_ANY(fg_span_word(&command), selections);
        if (!end_stack(reader))
            return false;
    }
    struct fg_span trimmed = fg_span_trim(line);
    struct fg_span target_id;
    struct frame_line frame;
    if (trimmed.length == 0)
        return true;
    if (parse_header(trimmed, &target_id))
        return begin_thread(reader, trimmed, target_id);
    bool is_frame = parse_frame(trimmed, &frame);
    bool seems_frame = fg_backtrace_seems_frame(trimmed);
    if (fg_input_is_unterminated(text->input) && seems_frame && may_be_cut(frame)) {
        text->is_partial = true;
        reader->is_truncated = reader->frame_count > 0 && frame.number >= reader->next_number;
        return true;
    }
    if (is_frame)
        return read_frame(reader, &frame);

    size_t indent = fg_text_indent(line);
    reader->awaits_place &= indent > 0 && indent < VARIABLE_INDENT;
    if (reader->awaits_place)
        read_place(reader, line);
    if (reader->frame_count > 0 && indent == 0 && seems_frame)
        return fg_text_skip_line(text, "not a frame of gdb");
    return indent > 0 || read_message(reader, trimmed);
}

static bool finish(void *state)
{
    return end_stop(state);
}

static bool read_gdb(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {
        .dump = {.text = {.sink = sink, .input = input, .error = error}, .syntax = &syntax}};
    sink->why_no_module = "gdb names no module for the program itself, so a frame in none is in a "
                          "stripped program or in JIT code; eu-stack -m tells which";
    bool is_done = fg_backtrace_read(&reader.dump, read_line, finish, &reader);
    FG_ARRAY_FREE(&reader.held);
    FG_ARRAY_FREE(&reader.held_frames);
    fg_map_deinit(&reader.held_threads);
    return is_done;
}

const struct fg_format fg_format_gdb = {
    .name = "gdb",
    .description = "backtraces of gdb, gstack and Red Hat's pstack",
    .recognises = recognises,
    .read = read_gdb,
};
