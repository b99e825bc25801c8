/* DTrace's aggregations by stack, as illumos, FreeBSD, macOS and Oracle Linux all print them:
 *
 *       mysqld
 *                   genunix`read+0x2a
 *
 *                   libc.so.1`__read+0xa
 *                    12
 *
 * This file tells frames from other lines, and table.c finds the entries. */
#include "fg/format/name.h"
#include "table.h"

/* The default of the option stackindent. printa() indents a %k only if it is given a width. */
#define FRAME_INDENT 14

/* A probe's row starts with the CPU and the probe's id, in this many columns at most. */
#define PROBE_ID_END 11

struct reader {
    struct fg_tracer tracer;
    struct fg_dtrace_table table;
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
    if (FG_IS_ANY(id, arrows) && fg_text_indent(line) <= FG_DTRACE_STRING_INDENT)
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
        const char *colon = fg_span_find_last(line, ':');
        if (!colon || !fg_is_prefixed_address(fg_span_between(colon + 1, line.bytes + line.length)))
            return fg_parse_symbol(line);
        module = fg_span_between(line.bytes, colon);
        function = fg_span_drop(line, module.length + 1);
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
        return indent != FG_DTRACE_STRING_INDENT || is_aligned || !reader->has_frame_indent;
    struct fg_span rest = line;
    if (fg_is_integer(fg_span_word(&rest)))
        return false;
    if (indent >= FRAME_INDENT || (is_aligned && indent > FG_DTRACE_STRING_INDENT))
        return true;
    return is_aligned && reader->follows_frame && !fg_is_integer(fg_last_word(line));
}

/* A helper's annotation, such as Python's, names what runs inside the frame above it. */
static bool parse_annotation(struct fg_span text, struct fg_span *name)
{
    if (text.length <= strlen("[  ]") || !fg_span_ends_with(text, " ]") ||
        !fg_text_skip(&text, "[ "))
        return false;
    *name = fg_span_take(text, text.length - strlen(" ]"));
    return true;
}

static void read_frame(struct reader *reader, struct fg_span line)
{
    size_t indent = fg_text_indent(line);
    if (reader->follows_frame && reader->frame_indent == FG_DTRACE_STRING_INDENT &&
        indent > FG_DTRACE_STRING_INDENT)
        fg_dtrace_table_make_key(&reader->table);
    reader->has_frame_indent = true;
    reader->frame_indent = indent;
    reader->follows_frame = true;
    fg_dtrace_table_add_frame(&reader->table, fg_span_trim(line), false);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    fg_text_skip(&line, "^C");
    line = without_trailing_blanks(line);
    struct fg_span text = fg_span_trim(line);
    struct fg_span name;
    if (fg_span_starts_with(line, "dtrace: ")) {
        if (fg_span_find(line, " drop") || fg_span_find(line, " overflow"))
            fg_tracer_show_warning(&reader->tracer, line);
        return true;
    }
    if (reader->follows_frame && parse_annotation(text, &name)) {
        fg_dtrace_table_add_frame(&reader->table, name, true);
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
        fg_dtrace_table_add_row(&reader->table, line);
    }
    reader->follows_frame = false;
    return !cause || fg_dtrace_table_flush(&reader->table, cause);
}

static bool finish(struct reader *reader)
{
    struct fg_text_reader *text = &reader->tracer.text;
    if (!fg_dtrace_table_flush(&reader->table, NULL))
        return false;
    text->is_partial |= text->lacks_count;
    if (!reader->table.has_stacks)
        fg_buffer_add_text(&text->sink->why_empty,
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
    reader.table.tracer = &reader.tracer;
    bool is_done = fg_text_read_lines(&reader.tracer.text, read_line, &reader) && finish(&reader);
    fg_dtrace_table_deinit(&reader.table);
    fg_tracer_deinit(&reader.tracer);
    return is_done;
}

const struct fg_format fg_format_dtrace = {
    .name = "dtrace",
    .description = "DTrace aggregations",
    .recognises = recognises,
    .read = read_dtrace,
};
