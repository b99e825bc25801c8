/* DTrace's aggregations by stack, as illumos, FreeBSD, macOS and Oracle Linux all print them:
 *
 *       mysqld
 *                   genunix`read+0x2a
 *
 *                   libc.so.1`__read+0xa
 *                    12
 *
 * DTrace prints an entry's keys and its value one after another, and a stack as a line end followed
 * by a line for each frame. So an entry with N stacks has N + 1 rows, lines that are not frames:
 * the keys before, between and after the stacks, of which the last row ends with the value. A row
 * with no keys is blank, and a stack may have no frames. Nothing marks a number as a key or a
 * value, but all entries of one aggregation have the same layout, so the rows are collected and the
 * layout that fits the most lines is chosen. */
#include "fg/reader/name.h"
#include "fg/reader/tracer.h"

/* The default of the option stackindent. printa() indents a %k only if it is given a width. */
#define FRAME_INDENT 14

/* A probe's row starts with the CPU and the probe's id, in this many columns at most. */
#define PROBE_ID_END 11

/* Before a key that is a string. */
#define STRING_INDENT 2

/* The default columns of a string and of a 32-bit key, each with the blanks before it. */
#define STRING_COLUMNS 52
#define INT32_COLUMNS 9

/* The kernel's and the program's, for two threads. */
#define MOST_STACKS 4

enum row_kind {
    ROW_MISSING, /* stands for the row that frames should have had above them */
    ROW_BLANK,
    ROW_TEXT,
    ROW_NUMBER,
    ROW_ENDS_IN_NUMBER,
};

struct row {
    enum row_kind kind;
    uint64_t line_number;
    size_t start;
    size_t frames_start;
};

/* Consecutive entries that have the same layout. */
struct run {
    size_t start; /* indexes of rows */
    size_t end;
    size_t width; /* rows in each entry */
};

struct reader {
    struct fg_tracer tracer;
    struct fg_buffer lines; /* each row, then the frames under it, all with line ends */
    FG_ARRAY(struct row) rows;
    bool has_stacks; /* an entry with frames has been found */
    bool has_frame_indent;
    size_t frame_indent; /* of the last frame */
    bool follows_frame;
    bool has_histogram;
};

static struct fg_span without_trailing_blanks(struct fg_span line)
{
    size_t length = fg_span_trim(line).length;
    return fg_span_take(line, length > 0 ? FG_MIN(fg_text_indent(line) + length, line.length) : 0);
}

/* The second form is that of the option flowindent. */
static bool is_heading(struct fg_span line)
{
    if (!fg_span_is(fg_span_word(&line), "CPU"))
        return false;
    return fg_span_is(fg_span_trim(line), "FUNCTION") ||
           (fg_span_is(fg_span_word(&line), "ID") &&
            fg_span_is(fg_span_trim(line), "FUNCTION:NAME"));
}

static bool is_probe_row(struct fg_span line)
{
    static const char *const arrows[] = {"->", "<-", "=>", "<=", "|"};
    struct fg_span rest = line;
    if (!fg_is_integer(fg_span_word(&rest)))
        return false;
    struct fg_span id = fg_span_word(&rest);
    if (FG_IS_ANY(id, arrows) && fg_text_indent(line) <= STRING_INDENT)
        return true;
    return fg_is_integer(id) && line.length - rest.length <= PROBE_ID_END &&
           fg_span_find_last(rest, ':');
}

/* "libc.so.1`read+0xa" or an address, as opposed to prose in backticks or a folded stack. */
static bool is_certain_frame(struct fg_span line)
{
    struct fg_span module = fg_span_trim(line);
    struct fg_span function;
    if (fg_is_prefixed_address(module))
        return true;
    if (!fg_text_cut(&module, "`", &function) || module.length == 0 || function.length == 0 ||
        fg_span_find_last(function, '`') || fg_span_find_last(module, ';') ||
        fg_is_blank(function.bytes[0]) || fg_is_integer(fg_last_word(function)))
        return false;
    /* Other profilers put an address or a count before the name. */
    return fg_span_word(&module).length > 0 && module.length == 0;
}

/* Looks for the heading, or for a stack and its value. Other text can have a backtick or an address
 * above a number, so a stack needs the default indentation, an offset or a second frame. */
static bool recognises(struct fg_head head)
{
    bool has_frame = false;
    bool is_certain = false;
    size_t frame_indent = 0;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span text = fg_span_trim(line);
        size_t indent = fg_text_indent(line);
        if (text.length == 0)
            continue;
        if (is_heading(line) && fg_span_find(line, ":"))
            return true;
        if (is_certain_frame(line)) {
            bool is_named = !fg_is_prefixed_address(text);
            is_certain |=
                indent == FRAME_INDENT || (is_named && (has_frame || fg_has_offset(text)));
            has_frame = true;
            frame_indent = indent;
        } else if (is_certain && (fg_is_integer(text) || fg_span_find(text, "- Distribution -") ||
                                  (indent != frame_indent && fg_is_integer(fg_last_word(text))))) {
            return true;
        } else if (indent < FRAME_INDENT) {
            has_frame = false;
            is_certain = false;
        }
    }
    return false;
}

/* The module stays in the name, as DTrace's users know it. */
static struct fg_frame_text parse_frame(struct fg_tracer *tracer, struct fg_span line)
{
    struct fg_span module = line;
    struct fg_span function;
    if (!fg_text_cut(&module, "`", &function)) {
        /* Oracle's option noresolve gives "libc.so.6:0xe4992". */
        if (!fg_text_cut_last(&module, ':', &function) || !fg_is_prefixed_address(function))
            return fg_parse_symbol(line);
    }

    struct fg_frame_text frame = fg_parse_symbol(function);
    frame.module = module;
    if (frame.symbol.length == 0)
        return frame;
    /* Symbols from a JVM's perf map join inlined methods by arrows. */
    function = frame.symbol;
    if (fg_split_inlined(&function).length < frame.symbol.length)
        frame.code = FG_CODE_JIT;
    fg_text_store(&tracer->scratch, fg_span_take(line, module.length + 1));
    fg_add_tidy_name(&tracer->scratch, frame.symbol, !tracer->text.sink->options->keeps_mangled);
    frame.symbol = fg_buffer_span(&tracer->scratch);
    return frame;
}

/* `line` keeps its indentation, and has no trailing blanks. */
static void add_row(struct reader *reader, struct fg_span line)
{
    struct row row = {.kind = line.length == 0 ? ROW_BLANK : ROW_TEXT,
                      .line_number = fg_input_line_number(reader->tracer.text.input),
                      .start = reader->lines.count};
    if (fg_is_integer(fg_last_word(line)))
        row.kind = fg_is_integer(fg_span_trim(line)) ? ROW_NUMBER : ROW_ENDS_IN_NUMBER;
    fg_add_line(&reader->lines, line);
    row.frames_start = reader->lines.count;
    FG_ARRAY_PUSH(&reader->rows, row);
}

static struct fg_span text_of(const struct reader *reader, size_t index)
{
    const struct row *row = &reader->rows.items[index];
    return (struct fg_span){reader->lines.items + row->start, row->frames_start - row->start - 1};
}

static struct fg_span frames_of(const struct reader *reader, size_t index)
{
    size_t end =
        index + 1 < reader->rows.count ? reader->rows.items[index + 1].start : reader->lines.count;
    size_t start = reader->rows.items[index].frames_start;
    return (struct fg_span){reader->lines.items + start, end - start};
}

static bool has_frames(const struct reader *reader, size_t index)
{
    return frames_of(reader, index).length > 0;
}

static bool ends_in_number(const struct reader *reader, size_t index)
{
    enum row_kind kind = reader->rows.items[index].kind;
    return kind == ROW_NUMBER || kind == ROW_ENDS_IN_NUMBER;
}

static bool is_unindented(const struct reader *reader, size_t index)
{
    struct fg_span text = text_of(reader, index);
    return text.length > 0 && fg_text_indent(text) == 0;
}

/* Whether the default columns show that the row holds only keys. A value is 64 bits wide. */
static bool has_only_keys(const struct reader *reader, size_t index)
{
    struct fg_span line = text_of(reader, index);
    if (!ends_in_number(reader, index))
        return true;
    if (fg_text_indent(line) == STRING_INDENT && line.length <= STRING_COLUMNS)
        return reader->rows.items[index].kind != ROW_NUMBER;
    return line.length % STRING_COLUMNS % INT32_COLUMNS == 0;
}

/* Whether the rows from `start` on are an entry, with the layout of the one at `model`. */
static bool fits(const struct reader *reader, size_t start, size_t model, size_t width)
{
    size_t last = start + width - 1;
    if (last >= reader->rows.count || !ends_in_number(reader, last) || has_frames(reader, last))
        return false;
    for (size_t i = 0; i < width; i++) {
        enum row_kind kind = reader->rows.items[start + i].kind;
        if (kind == ROW_MISSING || kind != reader->rows.items[model + i].kind)
            return false;
    }
    return true;
}

/* Rejects a layout that fits by accident: one that makes keys of a prompt or of another
 * aggregation's value, or one entry of two. */
static bool is_plausible(const struct reader *reader, size_t model, size_t width, bool is_repeated)
{
    bool has_many_stacks = width - 1 > 2;
    for (size_t i = model; i < model + width - 1; i++) {
        bool is_between = i > model;
        if (is_unindented(reader, i) && (is_between || !is_repeated))
            return false;
        if (is_between && has_many_stacks && !has_only_keys(reader, i))
            return false;
        if (!is_repeated && !has_frames(reader, i) &&
            (has_many_stacks || !has_only_keys(reader, i)))
            return false;
    }
    return true;
}

/* The run of entries like the one at `model`, which starts no earlier than `first`. */
static struct run run_around(const struct reader *reader, size_t first, size_t model, size_t width)
{
    if (!fits(reader, model, model, width) || !is_plausible(reader, model, width, true))
        return (struct run){0};
    struct run run = {model, model + width, width};
    while (run.start >= first + width && fits(reader, run.start - width, model, width))
        run.start -= width;
    while (fits(reader, run.end, model, width))
        run.end += width;
    bool is_repeated = run.end - run.start > width;
    return is_plausible(reader, model, width, is_repeated) ? run : (struct run){0};
}

static size_t lines_explained(const struct reader *reader, struct run run)
{
    size_t count = 0;
    for (size_t i = run.start; i < run.end; i++)
        count += (size_t)has_frames(reader, i) + (reader->rows.items[i].kind != ROW_BLANK);
    return count;
}

/* The best run that holds the stack under the row `anchor`. In a tie, the one with fewest
 * stacks. */
static struct run best_run(const struct reader *reader, size_t first, size_t anchor)
{
    struct run best = {0};
    size_t best_lines = 0;
    for (size_t stacks = 1; stacks <= MOST_STACKS; stacks++) {
        for (size_t before = 0; before < stacks && first + before <= anchor; before++) {
            struct run run = run_around(reader, first, anchor - before, stacks + 1);
            size_t lines = lines_explained(reader, run);
            if (lines > best_lines) {
                best = run;
                best_lines = lines;
            }
        }
    }
    return best;
}

static bool is_current_line(const struct reader *reader, size_t index)
{
    return reader->rows.items[index].line_number == fg_input_line_number(reader->tracer.text.input);
}

static bool skip_row(struct reader *reader, size_t index, const char *cause)
{
    struct fg_text_reader *text = &reader->tracer.text;
    if (is_current_line(reader, index))
        return fg_text_skip_line(text, cause);
    return fg_log_bad_line(text->sink->log, text->sink->origin,
                           reader->rows.items[index].line_number, cause, text->error);
}

static bool skip_rows(struct reader *reader, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        if (reader->rows.items[i].kind > ROW_BLANK &&
            !skip_row(reader, i, "this line belongs to no stack"))
            return false;
    return true;
}

static void add_labels(struct fg_tracer *tracer, struct fg_span keys)
{
    for (struct fg_span word; (word = fg_span_word(&keys)).length > 0;)
        fg_tracer_add_label(tracer, word);
}

static void add_frames(struct reader *reader, size_t index)
{
    for (struct fg_span rest = frames_of(reader, index); rest.length > 0;)
        fg_tracer_add_frame(&reader->tracer, fg_span_split(&rest, '\n'));
}

/* Ends the current entry with the keys and the value of this row. */
static bool add_value(struct reader *reader, size_t index)
{
    struct fg_tracer *tracer = &reader->tracer;
    struct fg_span line = text_of(reader, index);
    struct fg_span value = fg_last_word(line);
    uint64_t count;
    if (!fg_parse_decimal(value, &count)) {
        fg_tracer_clear_entry(tracer);
        return skip_row(reader, index, "the value of this stack is negative");
    }
    /* Only a count on the last line can have lost digits. */
    if (!is_current_line(reader, index))
        tracer->text.last_count = 0;
    add_labels(tracer, fg_span_between(line.bytes, value.bytes));
    reader->has_stacks = true;
    return fg_tracer_add_entry(tracer, count);
}

static bool add_run(struct reader *reader, struct run run)
{
    for (size_t start = run.start; start < run.end; start += run.width) {
        size_t last = start + run.width - 1;
        for (size_t i = start; i < last; i++) {
            add_labels(&reader->tracer, text_of(reader, i));
            add_frames(reader, i);
            fg_tracer_end_stack(&reader->tracer);
        }
        if (!add_value(reader, last))
            return false;
    }
    return true;
}

/* Reads frames that fit no layout, from under the row `*index`, which a value follows somewhere.
 * They are an entry if their text has lost its first row or its blank lines, or has a message in
 * it; or else they were printed by stack() on its own. Leaves `*index` at the first row not read.
 */
static bool add_irregular_entry(struct reader *reader, size_t *index)
{
    struct fg_tracer *tracer = &reader->tracer;
    bool is_edited = reader->rows.items[*index].kind == ROW_MISSING;
    bool is_second_stack = false;
    add_frames(reader, *index);
    size_t i = *index + 1;
    for (; !ends_in_number(reader, i); i++) {
        bool is_message = is_unindented(reader, i);
        if (has_frames(reader, i) && !is_message && (!is_edited || is_second_stack))
            break;
        if (!skip_rows(reader, i, i + 1))
            return false;
        if (!is_message && has_frames(reader, i)) {
            fg_tracer_end_stack(tracer);
            is_second_stack = true;
        }
        add_frames(reader, i);
    }
    *index = i;
    bool is_key = has_frames(reader, i) && !is_edited && reader->rows.items[i].kind != ROW_NUMBER;
    if (!ends_in_number(reader, i) || is_key) {
        fg_tracer_clear_entry(tracer);
        return skip_row(reader, i, "the stack above has no value");
    }
    reader->rows.items[i].kind = ROW_MISSING;
    return add_value(reader, i);
}

/* Adds the entries among the rows to the profile, and reports the other lines. A last stack with no
 * value is a bad line for `cause`, or if that is NULL marks the input as partial. */
static bool add_entries(struct reader *reader, const char *cause)
{
    size_t values_end = reader->rows.count;
    while (values_end > 0 && !ends_in_number(reader, values_end - 1))
        values_end--;

    for (size_t first = 0;;) {
        size_t anchor = first;
        while (anchor < reader->rows.count && !has_frames(reader, anchor))
            anchor++;
        if (anchor == reader->rows.count)
            return skip_rows(reader, first, anchor);
        if (anchor + 1 >= values_end) {
            reader->tracer.text.is_partial |= !cause;
            return !cause || fg_text_skip_line(&reader->tracer.text, cause);
        }

        struct run run = best_run(reader, first, anchor);
        if (run.width > 0) {
            if (!skip_rows(reader, first, run.start) || !add_run(reader, run))
                return false;
            first = run.end;
        } else {
            if (!skip_rows(reader, first, anchor + 1) || !add_irregular_entry(reader, &anchor))
                return false;
            first = anchor;
        }
    }
}

/* The lines of quantize() and its kin, and of the options agghist and aggpack. */
static bool is_histogram(struct fg_span text)
{
    if (fg_span_find(text, "- Distribution -") || fg_span_ends_with(text, "| count"))
        return true;
    return fg_span_find(text, "|") && fg_is_integer(fg_last_word(text)) &&
           (fg_is_digit(text.bytes[0]) || strchr("-<>|@", text.bytes[0]));
}

/* A frame from a ustack helper, as jstack() gives, can be any text, and is recognised by its
 * indentation. A key from func() or usym() looks like a frame, but is indented like a string. */
static bool is_frame(const struct reader *reader, struct fg_span line)
{
    size_t indent = fg_text_indent(line);
    bool is_aligned = reader->has_frame_indent && indent == reader->frame_indent;
    if (is_certain_frame(line))
        return indent != STRING_INDENT || is_aligned || !reader->has_frame_indent;
    struct fg_span rest = line;
    if (fg_is_integer(fg_span_word(&rest)))
        return false;
    if (indent >= FRAME_INDENT || (is_aligned && indent > STRING_INDENT))
        return true;
    return is_aligned && reader->follows_frame && !fg_is_integer(fg_last_word(line));
}

/* Removes the last frame, and returns a copy with `indent` spaces before it. */
static struct fg_span take_last_frame(struct reader *reader, int indent)
{
    struct fg_span lines = fg_buffer_span(&reader->lines);
    struct fg_buffer *copy = &reader->tracer.scratch;
    copy->count = 0;
    fg_buffer_printf(copy, "%*s", indent, "");
    fg_buffer_add(copy, fg_take_last_line(&lines));
    reader->lines.count = lines.length;
    return fg_buffer_span(copy);
}

static void read_frame(struct reader *reader, struct fg_span line)
{
    size_t indent = fg_text_indent(line);
    if (reader->rows.count == 0) {
        add_row(reader, fg_span_of(""));
        reader->rows.items[0].kind = ROW_MISSING;
    } else if (reader->follows_frame && reader->frame_indent == STRING_INDENT &&
               indent > STRING_INDENT) {
        /* The previous line was not a frame but a key, indented like a string. */
        add_row(reader, take_last_frame(reader, STRING_INDENT));
        FG_ARRAY_LAST(&reader->rows).line_number--;
    }
    reader->has_frame_indent = true;
    reader->frame_indent = indent;
    reader->follows_frame = true;
    fg_add_line(&reader->lines, fg_span_trim(line));
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    fg_text_skip(&line, "^C");
    line = without_trailing_blanks(line);
    struct fg_span text = fg_span_trim(line);
    if (fg_span_starts_with(line, "dtrace: ")) {
        if (fg_span_find(line, " drop") || fg_span_find(line, " overflow"))
            fg_tracer_show_warning(&reader->tracer, line);
        return true;
    }
    /* A helper's annotation, such as Python's, names what runs inside the frame above it. */
    if (reader->follows_frame && text.length > strlen("[  ]") &&
        fg_text_unwrap(&text, "[ ", " ]")) {
        struct fg_span caller = take_last_frame(reader, 0);
        fg_add_line(&reader->lines, text);
        fg_add_line(&reader->lines, caller);
        return true;
    }

    const char *cause = NULL;
    if (is_heading(line) || is_probe_row(line)) {
        cause = "the stack above has no value";
    } else if (is_histogram(text)) {
        cause = "the value of this stack is a histogram, not a count or a sum";
        reader->has_histogram = true;
    } else if (text.length > 0 && is_frame(reader, line)) {
        read_frame(reader, line);
        return true;
    } else {
        add_row(reader, line);
    }
    reader->follows_frame = false;
    if (!cause)
        return true;
    bool is_added = add_entries(reader, cause);
    reader->lines.count = 0;
    reader->rows.count = 0;
    return is_added;
}

static bool finish(struct reader *reader)
{
    if (!add_entries(reader, NULL))
        return false;
    if (!reader->has_stacks)
        fg_buffer_add_text(&reader->tracer.text.sink->why_empty,
                           reader->has_histogram
                               ? "DTrace's histograms are not read; aggregate with count() or "
                                 "sum(), without the options agghist and aggpack"
                               : "this output of DTrace has no stack with a value; aggregate by "
                                 "one, as in @[stack(), ustack()] = count()");
    return fg_tracer_end_part(&reader->tracer);
}

static bool read_dtrace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.tracer = {.text = {.sink = sink, .input = input, .error = error},
                                       .parse_frame = parse_frame}};
    bool is_done = fg_text_read_lines(&reader.tracer.text, read_line, &reader) && finish(&reader);
    fg_buffer_deinit(&reader.lines);
    FG_ARRAY_FREE(&reader.rows);
    fg_tracer_deinit(&reader.tracer);
    return is_done;
}

const struct fg_format fg_format_dtrace = {
    .name = "dtrace",
    .description = "DTrace aggregations",
    .recognises = recognises,
    .read = read_dtrace,
};
