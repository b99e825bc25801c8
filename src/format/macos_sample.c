/* The report of macOS's sample. Its call graph is a tree, drawn by indentation, in which each count
 * includes those below it:
 *
 *     Call graph:
 *         825 Thread_4100: worker
 *         + 825 start  (in dyld) + 1  [0x7fff737cf3d5]
 *         +   800 main  (in kiln) + 41  [0x10384b549]  main.c:12
 */
#include "fg/reader/text.h"

#define TITLE "Analysis of sampling "
#define GRAPH_HEADING "Call graph:"
#define THREAD_PREFIX "Thread_"

/* The columns by which a frame is to the right of its caller. */
#define INDENT ((size_t)2)

struct node {
    const struct fg_named_frame *frame; /* NULL for a thread */
    size_t column;
    uint64_t self;       /* its count less those of its children so far */
    bool is_placeholder; /* for a skipped line; its children count against its caller */
};

struct reader {
    struct fg_text_reader text;
    FG_ARRAY(struct node) path;
    bool is_in_graph;
    bool has_ended; /* a blank line follows the last node */
    bool has_graph;
    bool has_skipped;     /* a line since the last node */
    size_t skipped_least; /* of the columns of those lines that are within the thread */
    size_t skipped_last;
    struct fg_span process;
    struct fg_thread_text thread;
};

static bool is_title_or_heading(struct fg_span line)
{
    return (fg_span_starts_with(line, TITLE) && fg_span_find(line, " (pid ")) ||
           (fg_span_starts_with(line, GRAPH_HEADING) &&
            fg_span_is(fg_span_trim(line), GRAPH_HEADING));
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_title_or_heading);
}

/* "kiln (pid 4100) every 1 millisecond" */
static void read_title(struct reader *reader, struct fg_span name)
{
    struct fg_span pid;
    struct fg_span rest;
    if (!fg_text_cut(&name, " (pid ", &pid) || !fg_text_cut(&pid, ") every ", &rest))
        return;
    reader->process = fg_text_copy(&reader->text, name);
    reader->thread.pid = fg_text_copy(&reader->text, pid);
    fg_facts_set(&reader->text.facts, "command", name);
    uint64_t interval;
    if (fg_parse_decimal(fg_span_word(&rest), &interval) && interval > 0 &&
        fg_span_starts_with(fg_span_word(&rest), "millisecond"))
        fg_facts_set_number(&reader->text.facts, "rate",
                            fg_weight_of(FG_SECOND / FG_MILLISECOND) / interval);
}

/* "2026-03-01 13:00:00.000 +0100" */
static void read_date(struct reader *reader, struct fg_span date)
{
    struct fg_span zone;
    if (!fg_text_cut_last(&date, ' ', &zone))
        return;
    bool is_east = fg_text_skip(&zone, "+");
    uint64_t time;
    uint64_t digits;
    if ((!is_east && !fg_text_skip(&zone, "-")) || zone.length != strlen("hhmm") ||
        !fg_parse_decimal(zone, &digits) || !fg_parse_utc(date, &time))
        return;
    uint64_t offset = (digits / 100 * 60 + digits % 100) * 60 * FG_SECOND;
    fg_set_start_fact(&reader->text.facts, is_east ? time - offset : time + offset);
}

/* "Thread_4100: name   DispatchQueue_1: label  (serial)". Numbers differ from run to run, so the
 * root is the thread's name, else its queue's, else its process's. */
static void read_thread(struct reader *reader, struct fg_span text)
{
    struct fg_span queue = {0};
    struct fg_span name = {0};
    fg_text_cut(&text, "  DispatchQueue_", &queue);
    if (!fg_text_cut(&text, ": ", &name) && fg_text_cut(&queue, ": ", &name))
        fg_text_cut(&name, "  (", NULL);
    if (name.length == 0)
        name = reader->process.length > 0 ? reader->process : fg_span_of("Thread");
    fg_text_skip(&text, THREAD_PREFIX);
    reader->thread.name = fg_text_copy(&reader->text, fg_span_trim(name));
    reader->thread.tid = fg_text_copy(&reader->text, fg_span_word(&text));
}

static const struct fg_named_frame *name_frame(struct fg_sink *sink, struct fg_span text)
{
    struct fg_frame_text frame = {0};
    struct fg_span source;
    if (fg_text_cut(&text, "  [0x", &frame.address) && fg_text_cut(&frame.address, "]", &source)) {
        fg_text_cut(&frame.address, ",", NULL);
        if (sink->options->shows_source)
            frame.source = fg_span_trim(source);
    }
    if (fg_text_cut(&text, "  (in ", &frame.module)) {
        fg_text_cut_last(&frame.module, ')', NULL);
        if (fg_span_is(frame.module, "<unknown binary>"))
            frame.module.length = 0;
    }
    if (!fg_span_is(text, "???"))
        frame.symbol = text;
    return fg_frame_set_name(&sink->frames, &frame);
}

/* Adds the self weight of each node at `column` or to the right of it, since it has no more
 * children. */
static bool close_nodes(struct reader *reader, size_t column)
{
    while (reader->path.count > 0 && FG_ARRAY_LAST(&reader->path).column >= column) {
        uint64_t self = FG_ARRAY_LAST(&reader->path).self;
        struct fg_sink_sample sample = {.weight = fg_weight_of(self), .observations = self};
        for (size_t i = reader->path.count - 1; self > 0 && i > 0; i--)
            FG_ARRAY_PUSH(&reader->text.frames, reader->path.items[i].frame);
        if (self > 0 && !fg_text_add(&reader->text, &reader->thread, sample))
            return false;
        reader->path.count--;
    }
    return true;
}

static bool skip_node(struct reader *reader, size_t column, const char *cause)
{
    if (!reader->has_skipped)
        reader->skipped_least = SIZE_MAX;
    reader->has_skipped = true;
    if (reader->path.count > 0 && column >= reader->path.items[0].column) {
        reader->skipped_least = FG_MIN(reader->skipped_least, column);
        reader->skipped_last = column;
    }
    return fg_text_skip_line(&reader->text, cause);
}

/* A skipped line may have been the caller of the frame at `column`. One "[unknown]" then takes its
 * place, so that its callees keep their weight and no other frame is given it. */
static bool insert_unknown_caller(struct reader *reader, size_t column)
{
    bool was_caller = reader->skipped_least < column && reader->skipped_last + INDENT >= column;
    if (!was_caller && column < FG_ARRAY_LAST(&reader->path).column + 2 * INDENT)
        return true;
    size_t caller_column = was_caller ? reader->skipped_least : column - INDENT;
    if (!close_nodes(reader, caller_column))
        return false;
    if (reader->path.count == 0)
        return true;
    struct fg_frame_text unknown = {.symbol = fg_span_of("[unknown]")};
    struct node node = {
        .frame = fg_frame_set_name(&reader->text.sink->frames, &unknown),
        .column = caller_column,
        .is_placeholder = true,
    };
    FG_ARRAY_PUSH(&reader->path, node);
    return true;
}

static bool fail_graph(struct reader *reader, const char *cause)
{
    return fg_fail(reader->text.error, "%s:%llu: %s", reader->text.sink->origin,
                   (unsigned long long)fg_input_line_number(reader->text.input), cause);
}

static bool read_frame(struct reader *reader, struct node node, struct fg_span text)
{
    if (reader->has_skipped && !insert_unknown_caller(reader, node.column))
        return false;
    if (!close_nodes(reader, node.column))
        return false;
    if (reader->path.count == 0)
        return skip_node(reader, node.column, "the thread of this frame was skipped");

    struct node *caller = &FG_ARRAY_LAST(&reader->path);
    if (!caller->is_placeholder && node.column >= caller->column + 2 * INDENT)
        return fail_graph(reader, "this frame is more than one level below the one above; a line "
                                  "is missing or its indentation has changed");
    while (caller->is_placeholder)
        caller--;
    if (node.self > caller->self)
        return skip_node(reader, node.column, "a frame has more samples than its caller");
    caller->self -= node.self;
    node.frame = name_frame(reader->text.sink, text);
    reader->has_skipped = false;
    FG_ARRAY_PUSH(&reader->path, node);
    return true;
}

static bool read_node(struct reader *reader, struct fg_span line)
{
    size_t column = 0;
    while (column < line.length && line.bytes[column] != '\0' &&
           strchr(" +!:|", line.bytes[column]))
        column++;
    struct fg_span text = fg_span_drop(line, column);
    struct node node = {.column = column};
    bool has_count = fg_parse_decimal(fg_span_word(&text), &node.self);
    text = fg_span_trim(text);
    if (!has_count || text.length == 0)
        return skip_node(reader, column, "not a count and a frame");

    bool is_root = reader->path.count == 0 || column <= reader->path.items[0].column;
    if (!is_root)
        return read_frame(reader, node, text);
    if (!fg_span_starts_with(text, THREAD_PREFIX)) {
        /* malloc_history, leaks and filtercalltree draw other things under the same heading. */
        if (reader->thread.name.length == 0 && !reader->has_skipped)
            return fail_graph(reader, "this call graph does not start with a thread, as that of "
                                      "macOS's sample does");
        return skip_node(reader, column, "neither a thread nor a frame of one");
    }
    if (!close_nodes(reader, 0))
        return false;
    read_thread(reader, text);
    reader->has_skipped = false;
    FG_ARRAY_PUSH(&reader->path, node);
    return true;
}

/* If the graph is truncated, the open nodes may have caller_column children, so their self weight
 * is unknown. */
static bool end_graph(struct reader *reader)
{
    reader->text.is_partial |= !reader->has_ended;
    if (!reader->has_ended && reader->text.sink->why_empty.count == 0)
        fg_buffer_add_text(&reader->text.sink->why_empty,
                           "the call graph is cut short before any frame's own count is known");
    if (reader->has_ended && !close_nodes(reader, 0))
        return false;
    reader->path.count = 0;
    reader->has_skipped = false;
    reader->thread.name.length = 0;
    reader->is_in_graph = false;
    return fg_text_end_part(&reader->text);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_span text = fg_span_trim(line);
    if (reader->is_in_graph) {
        if (fg_input_is_unterminated(reader->text.input))
            return true;
        bool is_next_section = fg_span_starts_with(line, "Total number in stack");
        reader->has_ended |= text.length == 0 || is_next_section;
        if (text.length == 0)
            return true;
        if (!is_title_or_heading(line) && (fg_text_indent(line) > 0 || !reader->has_ended)) {
            reader->has_ended = false;
            return read_node(reader, line);
        }
        if (!end_graph(reader))
            return false;
    }
    if (fg_text_skip(&text, TITLE)) {
        read_title(reader, text);
    } else if (fg_text_skip(&text, "Date/Time:")) {
        read_date(reader, fg_span_trim(text));
    } else if (fg_span_is(text, GRAPH_HEADING)) {
        fg_set_event_facts(&reader->text.facts, "wall", "wall-clock", "samples");
        reader->is_in_graph = true;
        reader->has_graph = true;
        reader->has_ended = false;
    }
    return true;
}

static bool read_sample(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.text = {.sink = sink, .input = input, .error = error}};
    bool is_done = fg_text_read_lines(&reader.text, read_line, &reader) &&
                   (!reader.is_in_graph || end_graph(&reader));
    if (!reader.has_graph)
        fg_buffer_add_text(&sink->why_empty, "the report has no \"" GRAPH_HEADING "\" section");
    FG_ARRAY_FREE(&reader.path);
    fg_text_reader_deinit(&reader.text);
    return is_done;
}

const struct fg_format fg_format_macos_sample = {
    .name = "sample",
    .description = "a report of macOS's sample",
    .recognises = recognises,
    .read = read_sample,
};
