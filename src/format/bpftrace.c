/* The maps that bpftrace prints. A stack in a key takes a line for each frame, or no text at all if
 * it is empty:
 *
 *     @name[
 *         vfs_read+157
 *     ,
 *         read+18
 *     , cat]: 12
 */
#include "text/entry.h"

struct reader {
    struct fg_entry entry;
    bool is_open;
    bool is_kept; /* the open entry is of the chosen map */
    bool has_map;
    struct fg_buffer map;
    struct fg_strings other_maps;
};

static bool is_name_byte(char byte)
{
    return fg_is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool parse_opening(struct fg_span line, struct fg_span *map, struct fg_span *keys)
{
    *map = line;
    if (!fg_span_starts_with(line, "@") || !fg_text_cut(map, "[", keys))
        return false;
    for (size_t i = 1; i < map->length; i++)
        if (!is_name_byte(map->bytes[i]))
            return false;
    *keys = fg_span_trim(*keys);
    return true;
}

static bool opens_stack(struct fg_span keys)
{
    return keys.length == 0 || fg_span_ends_with(keys, ",");
}

static bool has_empty_stack(struct fg_span keys)
{
    return fg_span_starts_with(keys, "]:") || fg_span_starts_with(keys, ",") ||
           fg_span_find(keys, ", ]:") || fg_span_find(keys, ", ,");
}

static bool is_evidence(struct fg_span line)
{
    struct fg_span map;
    struct fg_span keys;
    return parse_opening(line, &map, &keys) && (opens_stack(keys) || has_empty_stack(keys));
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_evidence);
}

/* "name+12", which debug information follows with "@file.c:3". The mode perf puts a tab and the
 * address before it and the module after it; the mode raw has the address alone, not indented. */
static struct fg_frame_text parse_frame(struct fg_entry *entry, struct fg_span line)
{
    struct fg_frame_text extras = {0};
    struct fg_span rest = line;
    struct fg_span first = fg_span_word(&rest);
    uint64_t number;
    /* The other modes indent by four spaces. A terminal turns a tab into eight, and an editor may
     * turn it into four, when only a module tells. */
    bool has_tab = !fg_span_starts_with(line, " ") || fg_span_find(rest, " (/") ||
                   (fg_text_indent(line) >= 8 && rest.length > 0);
    if (has_tab && !fg_span_starts_with(first, "0x") && fg_parse_hex(first, &number)) {
        extras.address = first;
        line = rest;
    }
    line = fg_span_trim(line);
    if (extras.address.length > 0 && fg_span_ends_with(line, ")")) {
        struct fg_span inside = fg_span_take(line, line.length - 1);
        if (fg_text_cut(&inside, " (/", &extras.module) || fg_text_cut(&inside, " ([", NULL))
            line = inside;
    }
    extras.is_inlined = fg_text_skip(&line, "[inlined] ");
    const char *at = fg_span_find_last(line, '@');
    if (at && memchr(at, ':', (size_t)(line.bytes + line.length - at))) {
        if (entry->text.sink->options->shows_source)
            extras.source = fg_span_base_name(fg_span_between(at + 1, line.bytes + line.length));
        line = fg_span_between(line.bytes, at);
    }

    struct fg_frame_text frame = fg_parse_located_symbol(line);
    extras.symbol = frame.symbol;
    if (extras.address.length == 0)
        extras.address = frame.address;
    return extras;
}

/* Takes what stands between two stacks, or before the first or after the last. */
static bool take_keys(struct reader *reader, struct fg_span keys)
{
    struct fg_entry *entry = &reader->entry;
    const char *bracket = fg_span_find_last(keys, ']');
    struct fg_span value = {0};
    reader->is_open = !bracket || opens_stack(keys);
    if (!reader->is_kept)
        return true;
    if (!reader->is_open) {
        value = fg_span_between(bracket + 1, keys.bytes + keys.length);
        keys = fg_span_between(keys.bytes, bracket);
    }
    fg_entry_end_stack(entry, false);
    while (keys.length > 0)
        fg_entry_add_label(entry, fg_span_trim(fg_span_split(&keys, ',')));
    if (reader->is_open)
        return true;

    uint64_t count;
    if (fg_text_skip(&value, ":") && fg_parse_decimal(fg_span_trim(value), &count))
        return fg_entry_add(entry, NULL, count);
    fg_entry_clear(entry);
    return fg_text_skip_line(&entry->text, "the value of this stack is not a count or a sum");
}

/* Maps measure different things, so only one is read. */
static bool chooses(struct reader *reader, struct fg_span map)
{
    const char *wanted = reader->entry.text.sink->options->event;
    bool is_wanted = !wanted || fg_span_is(map, wanted) || fg_span_is(fg_span_drop(map, 1), wanted);
    if (!reader->has_map && is_wanted) {
        fg_buffer_add(&reader->map, map);
        reader->has_map = true;
    }
    if (fg_span_equals(map, fg_buffer_span(&reader->map)))
        return true;
    fg_strings_intern(&reader->other_maps, map);
    return false;
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_span map;
    struct fg_span keys;
    if (parse_opening(line, &map, &keys)) {
        if (reader->is_open &&
            !fg_text_skip_line(&reader->entry.text, "the stack above has no value"))
            return false;
        fg_entry_clear(&reader->entry);
        reader->is_open = false;
        if (!is_evidence(line) && !fg_span_equals(map, fg_buffer_span(&reader->map))) {
            reader->entry.text.is_cut |= !fg_span_find(keys, "]:");
            return true;
        }
        reader->is_kept = chooses(reader, map);
        return take_keys(reader, keys);
    }

    /* Between entries a script prints what it likes. */
    if (!reader->is_open || fg_span_trim(line).length == 0)
        return true;
    if (line.bytes[0] == ',' || line.bytes[0] == ']')
        return take_keys(reader, fg_span_trim(line));
    uint64_t address;
    if (fg_text_indent(line) == 0 && !fg_parse_hex(fg_span_trim(line), &address))
        return fg_text_skip_line(&reader->entry.text, "not a frame of a bpftrace stack");
    if (reader->is_kept)
        fg_entry_add_frame(&reader->entry, line);
    return true;
}

static void report_other_maps(struct reader *reader)
{
    struct fg_sink *sink = reader->entry.text.sink;
    FG_AUTO_BUFFER struct fg_buffer names = {0};
    for (uint32_t id = 0; id < fg_strings_count(&reader->other_maps); id++)
        fg_buffer_printf(&names, "%s%.*s", id > 0 ? ", " : "",
                         FG_SPAN_ARGUMENTS(fg_strings_get(&reader->other_maps, id)));
    if (names.count == 0)
        return;
    if (!reader->has_map)
        fg_buffer_printf(&sink->why_empty, "no map %s has stacks; these do: %s",
                         sink->options->event, fg_buffer_text(&names));
    else if (!sink->options->event)
        fg_log(sink->log, "%s: kept the map %s and left out %s; choose with --event",
               fg_input_name(reader->entry.text.input), fg_buffer_text(&reader->map),
               fg_buffer_text(&names));
}

static bool read_bpftrace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.entry = {.text = {.sink = sink, .input = input, .error = error},
                                      .parse_frame = parse_frame,
                                      .depth_limit = FG_BPF_DEPTH_LIMIT}};
    struct fg_text_reader *text = &reader.entry.text;
    bool is_done = fg_text_read_lines(text, take_line, &reader);
    text->is_cut |= reader.is_open || text->has_loose_end;
    is_done = is_done && fg_text_end_part(text);
    if (is_done)
        report_other_maps(&reader);
    fg_strings_deinit(&reader.other_maps);
    fg_buffer_deinit(&reader.map);
    fg_entry_deinit(&reader.entry);
    return is_done;
}

const struct fg_format fg_format_bpftrace = {
    .name = "bpftrace",
    .description = "bpftrace maps",
    .recognises = recognises,
    .read = read_bpftrace,
};
