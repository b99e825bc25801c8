/* The maps that bpftrace prints. A stack in a key starts with a line end and takes a line for each
 * frame. An empty one is that line end alone, or no text at all before version 0.25:
 *
 *     @name[
 *         vfs_read+157
 *     ,
 *         read+18
 *     , cat]: 12
 *
 * A frame has one of these forms, by the stack mode:
 *
 *     bpftrace    read+18    read+18@io/read.c:26    [inlined] read@io/read.c:26    0x7f31c0a14992
 *     perf        7f31c0a14992 read+18 (/lib/libc.so.6)    7f31c0a14992 read (inlined)
 *     raw         7f31c0a14992
 *     build_id    the file's build id in 40 digits, then the offset: 5e1f...09c2 0xe4992
 *
 * The first is indented by spaces, the second by a tab, and the others not at all. */
#include "fg/reader/tracer.h"

#define BUILD_ID_DIGITS 40
#define MAP_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct reader {
    struct fg_tracer tracer;
    bool is_open;
    struct fg_span open_map;

    struct fg_span map; /* the one that is read; empty until it is chosen */
    struct fg_strings other_maps;
    struct fg_strings unweighted_maps; /* keyed by stacks, with values that are no numbers */
};

static bool parse_opening(struct fg_span line, struct fg_span *map, struct fg_span *keys)
{
    *map = line;
    if (!fg_span_starts_with(line, "@") || !fg_text_cut(map, "[", keys))
        return false;
    *keys = fg_span_trim(*keys);
    return fg_text_has_only(fg_span_drop(*map, 1), MAP_NAME_BYTES);
}

/* Splits a line that ends a key at its "]:". */
static bool parse_closing(struct fg_span *keys, struct fg_span *value)
{
    for (struct fg_span before = *keys; fg_text_cut_last(&before, ':', NULL);) {
        if (fg_text_strip(&before, "]")) {
            *value = fg_span_trim(fg_span_drop(*keys, before.length + strlen("]:")));
            *keys = before;
            return true;
        }
    }
    return false;
}

/* A stack may be the first key, a later one, or a member of a tuple or a record. */
static bool opens_stack(struct fg_span keys)
{
    return keys.length == 0 || fg_span_ends_with(keys, ",") || fg_span_ends_with(keys, "(") ||
           fg_span_ends_with(keys, " =");
}

static bool follows_stack(struct fg_span text)
{
    return text.length > 0 && text.bytes[0] != '\0' && strchr(",])}", text.bytes[0]);
}

static bool has_empty_stack(struct fg_span keys)
{
    return fg_span_starts_with(keys, "]:") || fg_span_starts_with(keys, ",") ||
           fg_span_find(keys, ", ]:") || fg_span_find(keys, ", ,");
}

static bool parse_build_id(struct fg_span text, struct fg_frame_text *frame)
{
    struct fg_span id = fg_span_word(&text);
    struct fg_span offset = fg_span_trim(text);
    if (id.length != BUILD_ID_DIGITS || !fg_is_prefixed_address(offset))
        return false;
    *frame = (struct fg_frame_text){.module = id, .address = fg_span_drop(offset, strlen("0x"))};
    return true;
}

/* Removes "@file.c:3". Names and paths can hold an "@" too, but this one follows the offset, which
 * only an inlined frame lacks. */
static struct fg_span take_source(struct fg_span *text, bool is_inlined)
{
    struct fg_span whole = *text;
    struct fg_span before = whole;
    struct fg_span number;
    if (!fg_text_cut_last(&before, ':', &number) || !fg_is_decimal(number))
        return (struct fg_span){0};
    for (size_t i = 1; i < before.length; i++) {
        if (whole.bytes[i] == '@' && (is_inlined || fg_has_offset(fg_span_take(whole, i)))) {
            text->length = i;
            return fg_span_base_name(fg_span_drop(whole, i + 1));
        }
    }
    return (struct fg_span){0};
}

static struct fg_frame_text parse_frame(struct fg_tracer *tracer, struct fg_span line)
{
    (void)tracer;
    struct fg_frame_text frame;
    struct fg_span text = fg_span_trim(line);
    uint64_t number;
    if (fg_span_is(text, "<unwind failure>"))
        return (struct fg_frame_text){.symbol = fg_span_of("[truncated]")};
    if (parse_build_id(text, &frame))
        return frame;
    if (fg_text_indent(line) == 0 && !fg_is_prefixed_address(text) && fg_parse_hex(text, &number))
        return (struct fg_frame_text){.address = text};

    struct fg_span address = fg_take_address(&text);
    bool is_inlined = fg_text_skip(&text, "[inlined] ");
    is_inlined |= fg_text_strip(&text, " (inlined)");
    struct fg_span source = take_source(&text, is_inlined);
    frame = fg_parse_symbol_and_module(text, "()");
    frame.is_inlined = is_inlined;
    if (address.length > 0)
        frame.address = address;
    frame.source = source;
    return frame;
}

/* Whether the line has a form that only a frame has. */
static bool is_certain_frame(struct fg_span line)
{
    struct fg_span text = fg_span_trim(line);
    struct fg_frame_text frame;
    uint64_t address;
    if (fg_text_indent(line) == 0)
        return fg_parse_hex(text, &address) || parse_build_id(text, &frame) ||
               (fg_has_offset(text) && !follows_stack(text));
    if (fg_take_address(&text).length > 0 || fg_span_starts_with(text, "[inlined] "))
        return true;
    take_source(&text, false);
    return fg_has_offset(text) || fg_is_prefixed_address(text);
}

static bool is_attach_line(struct fg_span line)
{
    struct fg_span verb = fg_span_word(&line);
    return (fg_span_is(verb, "Attaching") || fg_span_is(verb, "Attached")) &&
           fg_is_decimal(fg_span_word(&line)) && fg_span_starts_with(fg_span_word(&line), "probe");
}

/* Looks for an entry keyed by a stack. Output with none is recognised too, so that the error can
 * say so: by a map entry that starts the text, or by a frame from printf() after the "Attaching"
 * line. */
static bool recognises(struct fg_head head)
{
    bool has_text = false;
    bool has_attach_line = false;
    bool is_open = false;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span text = fg_span_trim(line);
        struct fg_span map;
        struct fg_span keys = text;
        struct fg_span value;
        if (text.length == 0)
            continue;
        if (is_certain_frame(line) &&
            (is_open || (has_attach_line && line.bytes[0] == ' ' && fg_has_offset(text))))
            return true;
        if (is_open && follows_stack(text) && parse_closing(&keys, &value))
            return true;

        bool is_opening = parse_opening(line, &map, &keys);
        if (is_opening)
            is_open = opens_stack(keys);
        else if (fg_text_indent(line) == 0)
            is_open = is_open && follows_stack(text) && opens_stack(text);
        if (is_opening && (has_empty_stack(keys) || has_attach_line || !has_text) &&
            parse_closing(&keys, &value) && !fg_span_find(keys, ";"))
            return true;
        has_attach_line |= is_attach_line(line);
        has_text = true;
    }
    return false;
}

/* Leaves out the punctuation of a tuple or a record around a key. */
static struct fg_span bare_label(struct fg_span label)
{
    ptrdiff_t depth = 0;
    for (size_t i = 0; i < label.length; i++)
        depth += (label.bytes[i] == '(' || label.bytes[i] == '{') -
                 (label.bytes[i] == ')' || label.bytes[i] == '}');
    for (; depth > 0 && (fg_text_skip(&label, "(") || fg_text_skip(&label, "{")); depth--)
        label = fg_span_trim(label);
    for (; depth < 0 && (fg_text_strip(&label, ")") || fg_text_strip(&label, "}")); depth++)
        label = fg_span_trim(label);
    struct fg_span member = label;
    struct fg_span value;
    if (fg_text_skip(&member, ".") && fg_text_cut(&member, " =", &value) &&
        !fg_span_find(member, " "))
        label = value;
    return fg_span_trim(label);
}

static bool read_value(struct reader *reader, struct fg_span value)
{
    struct fg_tracer *tracer = &reader->tracer;
    bool is_negative = fg_text_skip(&value, "-");
    if (value.length == 0 && fg_input_is_unterminated(tracer->text.input)) {
        reader->is_open = true;
        return true;
    }

    /* Maps measure different things, so only one is read. */
    struct fg_span map = reader->open_map;
    const char *wanted = tracer->text.sink->options->event;
    uint64_t count;
    bool is_number = fg_parse_decimal(value, &count);
    if (is_number && reader->map.length == 0 &&
        (!wanted || fg_span_is(map, wanted) || fg_span_is(fg_span_drop(map, 1), wanted)))
        reader->map = map;
    bool is_chosen = fg_span_equals(map, reader->map);
    if (is_chosen && is_number && !is_negative)
        return fg_tracer_add_entry(tracer, count);

    fg_tracer_clear_entry(tracer);
    if (!is_chosen) {
        fg_strings_intern(is_number ? &reader->other_maps : &reader->unweighted_maps, map);
        return true;
    }
    return fg_text_skip_line(&tracer->text,
                             is_number ? "the value of this stack is negative"
                                       : "the value of this stack is not a count or a sum");
}

/* Reads the text between two stacks, or before the first or after the last. */
static bool read_keys(struct reader *reader, struct fg_span keys)
{
    struct fg_span value = {0};
    reader->is_open = opens_stack(keys) || !parse_closing(&keys, &value);
    fg_tracer_end_stack(&reader->tracer);
    while (keys.length > 0)
        fg_tracer_add_label(&reader->tracer, bare_label(fg_span_trim(fg_span_split(&keys, ','))));
    return reader->is_open || read_value(reader, value);
}

static bool read_opening(struct reader *reader, struct fg_span map, struct fg_span keys)
{
    if (reader->is_open && !fg_text_skip_line(&reader->tracer.text, "the stack above has no value"))
        return false;
    fg_tracer_clear_entry(&reader->tracer);
    reader->is_open = false;
    if (!opens_stack(keys) && !has_empty_stack(keys) && !fg_span_equals(map, reader->map)) {
        reader->tracer.text.is_partial |= !fg_span_find(keys, "]:");
        return true;
    }
    reader->open_map = fg_text_copy(&reader->tracer.text, map);
    return read_keys(reader, keys);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    fg_text_skip(&line, "^C");
    struct fg_span text = fg_span_trim(line);
    struct fg_span map;
    struct fg_span keys;
    if (parse_opening(line, &map, &keys))
        return read_opening(reader, map, keys);

    /* Between entries a script can print anything. */
    if (!reader->is_open || text.length == 0) {
        if (fg_span_find(text, "WARNING: Map full"))
            fg_tracer_show_warning(&reader->tracer, text);
        struct fg_span value;
        if (follows_stack(line) && parse_closing(&text, &value) && value.length > 0)
            return fg_text_skip_line(&reader->tracer.text, "the end of an entry that has no start");
        return true;
    }
    if (follows_stack(text) && !is_certain_frame(line))
        return read_keys(reader, text);
    if (fg_text_indent(line) == 0 && !is_certain_frame(line))
        return fg_text_skip_line(&reader->tracer.text, "not a frame of a bpftrace stack");
    fg_tracer_add_frame(&reader->tracer, line);
    return true;
}

static void report_other_maps(struct reader *reader)
{
    struct fg_sink *sink = reader->tracer.text.sink;
    FG_AUTO_BUFFER struct fg_buffer other_text = {0};
    FG_AUTO_BUFFER struct fg_buffer unweighted_text = {0};
    const char *others = fg_add_list(&other_text, &reader->other_maps, SIZE_MAX);
    const char *unweighted = fg_add_list(&unweighted_text, &reader->unweighted_maps, SIZE_MAX);

    if (reader->map.length > 0) {
        if (others[0] && !sink->options->event)
            fg_sink_log(sink, "kept the map %s and left out %s; choose with --event",
                        reader->map.bytes, others);
        if (unweighted[0] && !sink->options->event)
            fg_sink_log(sink, "left out %s, whose values are not counts or sums", unweighted);
        return;
    }
    if (others[0])
        fg_buffer_printf(&sink->why_empty, "no map %s has stacks with counts; these do: %s",
                         sink->options->event, others);
    else if (unweighted[0])
        fg_buffer_printf(&sink->why_empty,
                         "the values of bpftrace's %s are not single numbers; use count() or sum() "
                         "in place of the likes of hist() and stats()",
                         unweighted);
    else if (!reader->is_open)
        fg_buffer_add_text(&sink->why_empty, "this output of bpftrace has no map keyed by a stack; "
                                             "make one, as in @[kstack, ustack] = count()");
}

static bool read_bpftrace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.tracer = {.text = {.sink = sink, .input = input, .error = error},
                                       .parse_frame = parse_frame,
                                       .depth_limit = FG_BPF_DEPTH_LIMIT}};
    struct fg_text_reader *text = &reader.tracer.text;
    bool is_done = fg_text_read_lines(text, read_line, &reader);
    text->is_partial |= reader.is_open;
    is_done = is_done && fg_tracer_end_part(&reader.tracer);
    if (is_done)
        report_other_maps(&reader);
    fg_strings_deinit(&reader.other_maps);
    fg_strings_deinit(&reader.unweighted_maps);
    fg_tracer_deinit(&reader.tracer);
    return is_done;
}

const struct fg_format fg_format_bpftrace = {
    .name = "bpftrace",
    .description = "bpftrace maps",
    .selectors = FG_SELECT_EVENT,
    .recognises = recognises,
    .read = read_bpftrace,
};
