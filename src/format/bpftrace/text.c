/* The maps that bpftrace prints. A stack in a key starts with a line end and takes a line for each
 * frame. An empty one is that line end alone, or no text at all before version 0.25:
 *
 *     @name[
 *         vfs_read+157
 *     ,
 *         read+18
 *     , cat]: 12 */
#include "maps.h"

#define MAP_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct reader {
    struct fg_bpftrace_maps maps;
    bool is_open;
    struct fg_span open_map;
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

static bool has_empty_stack(struct fg_span keys)
{
    return fg_span_starts_with(keys, "]:") || fg_span_starts_with(keys, ",") ||
           fg_span_find(keys, ", ]:") || fg_span_find(keys, ", ,");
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
        if (fg_bpftrace_is_certain_frame(line) &&
            (is_open || (has_attach_line && line.bytes[0] == ' ' && fg_has_offset(text))))
            return true;
        if (is_open && fg_bpftrace_follows_stack(text) && parse_closing(&keys, &value))
            return true;

        bool is_opening = parse_opening(line, &map, &keys);
        if (is_opening)
            is_open = opens_stack(keys);
        else if (fg_text_indent(line) == 0)
            is_open = is_open && fg_bpftrace_follows_stack(text) && opens_stack(text);
        if (is_opening && (has_empty_stack(keys) || has_attach_line || !has_text) &&
            parse_closing(&keys, &value) && !fg_span_find(keys, ";"))
            return true;
        has_attach_line |= is_attach_line(line);
        has_text = true;
    }
    return false;
}

/* Reads the text between two stacks, or before the first or after the last. */
static bool read_keys(struct reader *reader, struct fg_span keys)
{
    struct fg_span value = {0};
    reader->is_open = opens_stack(keys) || !parse_closing(&keys, &value);
    fg_bpftrace_add_labels(&reader->maps, keys);
    reader->is_open |= (value.length == 0 || fg_span_is(value, "-")) &&
                       fg_input_is_unterminated(reader->maps.tracer.text.input);
    return reader->is_open || fg_bpftrace_add_entry(&reader->maps, reader->open_map, value);
}

static bool read_opening(struct reader *reader, struct fg_span map, struct fg_span keys)
{
    if (reader->is_open &&
        !fg_text_skip_line(&reader->maps.tracer.text, "the stack above has no value"))
        return false;
    fg_tracer_clear_entry(&reader->maps.tracer);
    reader->is_open = false;
    if (!opens_stack(keys) && !has_empty_stack(keys) && !fg_span_equals(map, reader->maps.chosen)) {
        reader->maps.tracer.text.is_partial |= !fg_span_find(keys, "]:");
        return true;
    }
    reader->open_map = fg_text_copy(&reader->maps.tracer.text, map);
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
            fg_tracer_show_warning(&reader->maps.tracer, text);
        struct fg_span value;
        if (fg_bpftrace_follows_stack(line) && parse_closing(&text, &value) && value.length > 0)
            return fg_text_skip_line(&reader->maps.tracer.text,
                                     "the end of an entry that has no start");
        return true;
    }
    if (fg_bpftrace_follows_stack(text) && !fg_bpftrace_is_certain_frame(line))
        return read_keys(reader, text);
    if (fg_text_indent(line) == 0 && !fg_bpftrace_is_certain_frame(line))
        return fg_text_skip_line(&reader->maps.tracer.text, "not a frame of a bpftrace stack");
    fg_tracer_add_frame(&reader->maps.tracer, line);
    return true;
}

static bool read_bpftrace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {0};
    fg_bpftrace_maps_init(&reader.maps, sink, input, error);
    bool is_done = fg_text_read_lines(&reader.maps.tracer.text, read_line, &reader) &&
                   fg_bpftrace_maps_end(&reader.maps, reader.is_open);
    fg_bpftrace_maps_deinit(&reader.maps);
    return is_done;
}

const struct fg_format fg_format_bpftrace = {
    .name = "bpftrace",
    .description = "bpftrace maps",
    .selectors = FG_SELECT_EVENT,
    .recognises = recognises,
    .read = read_bpftrace,
};
