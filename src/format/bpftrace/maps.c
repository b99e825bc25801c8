/* The frames and labels in the keys of bpftrace's maps, and the choice of the map that is read.
 *
 * A frame has one of these forms, by the stack mode:
 *
 *     bpftrace    read+18    read+18@io/read.c:26    [inlined] read@io/read.c:26    0x7f31c0a14992
 *     perf        7f31c0a14992 read+18 (/lib/libc.so.6)    7f31c0a14992 read (inlined)
 *     raw         7f31c0a14992
 *     build_id    the file's build id in 40 digits, then the offset: 5e1f...09c2 0xe4992
 *
 * The first is indented by spaces, the second by a tab, and the others not at all. */
#include "maps.h"

bool fg_bpftrace_follows_stack(struct fg_span text)
{
    return text.length > 0 && text.bytes[0] != '\0' && strchr(",])}", text.bytes[0]);
}

static bool parse_build_id(struct fg_span text, struct fg_frame_text *frame)
{
    struct fg_span id = fg_span_word(&text);
    struct fg_span offset = fg_span_trim(text);
    if (id.length != FG_BUILD_ID_DIGITS || !fg_is_prefixed_address(offset))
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

bool fg_bpftrace_is_certain_frame(struct fg_span line)
{
    struct fg_span text = fg_span_trim(line);
    struct fg_frame_text frame;
    uint64_t address;
    if (fg_text_indent(line) == 0)
        return fg_parse_hex(text, &address) || parse_build_id(text, &frame) ||
               (fg_has_offset(text) && !fg_bpftrace_follows_stack(text));
    if (fg_take_address(&text).length > 0 || fg_span_starts_with(text, "[inlined] "))
        return true;
    take_source(&text, false);
    return fg_has_offset(text) || fg_is_prefixed_address(text);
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
    if (fg_text_skip(&member, ".") && fg_text_cut(&member, "=", &value) &&
        !fg_span_find(fg_span_trim(member), " "))
        label = value;
    return fg_span_trim(label);
}

void fg_bpftrace_add_labels(struct fg_bpftrace_maps *maps, struct fg_span keys)
{
    fg_tracer_end_stack(&maps->tracer);
    while (keys.length > 0)
        fg_tracer_add_label(&maps->tracer, bare_label(fg_span_trim(fg_span_split(&keys, ','))));
}

/* Maps measure different things, so only one is read. */
bool fg_bpftrace_choose(struct fg_bpftrace_maps *maps, struct fg_span map, struct fg_span value)
{
    const char *wanted = maps->tracer.text.sink->options->event;
    fg_text_skip(&value, "-");
    if (maps->chosen.length == 0 && fg_is_decimal(value) &&
        (!wanted || fg_span_is(map, wanted) || fg_span_is(fg_span_drop(map, 1), wanted)))
        maps->chosen = fg_text_copy(&maps->tracer.text, map);
    return fg_span_equals(map, maps->chosen);
}

bool fg_bpftrace_add_entry(struct fg_bpftrace_maps *maps, struct fg_span map, struct fg_span value)
{
    struct fg_tracer *tracer = &maps->tracer;
    bool is_chosen = fg_bpftrace_choose(maps, map, value);
    bool is_negative = fg_text_skip(&value, "-");
    uint64_t count;
    bool is_number = fg_parse_decimal(value, &count);
    if (is_chosen && is_number && !is_negative)
        return fg_tracer_add_entry(tracer, count);

    fg_tracer_clear_entry(tracer);
    if (!is_chosen) {
        fg_strings_intern(is_number ? &maps->others : &maps->unweighted, map);
        return true;
    }
    return fg_text_skip_line(&tracer->text,
                             is_number ? "the value of this stack is negative"
                                       : "the value of this stack is not a count or a sum");
}

static void report_other_maps(struct fg_bpftrace_maps *maps, bool is_cut)
{
    struct fg_sink *sink = maps->tracer.text.sink;
    FG_AUTO_BUFFER struct fg_buffer other_text = {0};
    FG_AUTO_BUFFER struct fg_buffer unweighted_text = {0};
    const char *others = fg_add_list(&other_text, &maps->others, SIZE_MAX);
    const char *unweighted = fg_add_list(&unweighted_text, &maps->unweighted, SIZE_MAX);

    if (maps->chosen.length > 0) {
        if (others[0] && !sink->options->event)
            fg_sink_log(sink, "kept the map %s and left out %s; choose with --event",
                        maps->chosen.bytes, others);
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
    else if (!is_cut)
        fg_buffer_add_text(&sink->why_empty, "this output of bpftrace has no map keyed by a stack; "
                                             "make one, as in @[kstack, ustack] = count()");
}

void fg_bpftrace_maps_init(struct fg_bpftrace_maps *maps, struct fg_sink *sink,
                           struct fg_input *input, struct fg_error *error)
{
    *maps =
        (struct fg_bpftrace_maps){.tracer = {.text = {.sink = sink, .input = input, .error = error},
                                             .parse_frame = parse_frame,
                                             .depth_limit = FG_BPF_DEPTH_LIMIT}};
}

void fg_bpftrace_maps_deinit(struct fg_bpftrace_maps *maps)
{
    fg_strings_deinit(&maps->others);
    fg_strings_deinit(&maps->unweighted);
    fg_tracer_deinit(&maps->tracer);
}

bool fg_bpftrace_maps_end(struct fg_bpftrace_maps *maps, bool is_cut)
{
    maps->tracer.text.is_partial |= is_cut;
    if (!fg_tracer_end_part(&maps->tracer))
        return false;
    report_other_maps(maps, is_cut);
    return true;
}
