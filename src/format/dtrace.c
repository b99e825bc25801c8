/* DTrace's aggregations by stack. Each stack of a key starts on a new line, so a blank line parts
 * two of them; other keys, and the value, follow on the line that is open:
 *
 *       mysqld
 *                   genunix`read+0x2a
 *
 *                   libc.so.1`__read+0xa
 *                    12
 */
#include "fg/format/name.h"
#include "text/entry.h"

/* The default of the option stackindent. */
#define FRAME_INDENT 14

struct reader {
    struct fg_entry entry;

    /* A line of keys before any frame, which only the next line can explain. */
    struct fg_buffer keys;
};

static bool is_number(struct fg_span text)
{
    uint64_t number;
    fg_text_skip(&text, "-");
    return fg_parse_decimal(text, &number);
}

static bool is_heading(struct fg_span line)
{
    return fg_span_is(fg_span_word(&line), "CPU") && fg_span_is(fg_span_word(&line), "ID") &&
           fg_span_is(fg_span_trim(line), "FUNCTION:NAME");
}

static bool is_probe_row(struct fg_span line)
{
    struct fg_span cpu = fg_span_word(&line);
    struct fg_span id = fg_span_word(&line);
    return is_number(cpu) && is_number(id) && fg_span_find_last(fg_span_word(&line), ':');
}

/* Other profilers' frames have an address or a count before the name. */
static bool is_sure_frame(struct fg_span line)
{
    if (fg_text_indent(line) == 0)
        return false;
    struct fg_span first = fg_span_word(&line);
    uint64_t address;
    if (fg_span_starts_with(first, "0x") && fg_parse_hex(first, &address))
        return fg_span_trim(line).length == 0;
    const char *mark = fg_span_find(first, "`");
    return mark && mark > first.bytes && !fg_span_find(first, ";");
}

static bool recognises(struct fg_head head)
{
    bool follows_frame = false;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span rest = line;
        struct fg_span text = fg_span_trim(line);
        if (is_heading(line) || (follows_frame && is_number(text)))
            return true;
        fg_span_word(&rest);
        if (follows_frame && fg_text_indent(line) == 2 && is_number(fg_span_trim(rest)))
            return true;
        if (text.length > 0)
            follows_frame = is_sure_frame(line) && !is_number(fg_span_trim(rest));
    }
    return false;
}

/* The module stays in the name, as DTrace's users know it. */
static struct fg_frame_text parse_frame(struct fg_entry *entry, struct fg_span line)
{
    struct fg_span module = line;
    struct fg_span function;
    if (!fg_text_cut(&module, "`", &function))
        return fg_parse_located_symbol(line);

    struct fg_frame_text frame = fg_parse_located_symbol(function);
    frame.module = module;
    if (frame.symbol.length > 0) {
        entry->scratch.count = 0;
        fg_buffer_add(&entry->scratch, fg_span_take(line, module.length + 1));
        fg_add_tidy_name(&entry->scratch, frame.symbol, !entry->text.sink->options->keeps_mangled);
        frame.symbol = fg_buffer_span(&entry->scratch);
    }
    return frame;
}

static void add_labels(struct fg_entry *entry, struct fg_span keys)
{
    for (struct fg_span word; (word = fg_span_word(&keys)).length > 0;)
        fg_entry_add_label(entry, word);
}

static void accept_keys(struct reader *reader)
{
    add_labels(&reader->entry, fg_buffer_span(&reader->keys));
    reader->keys.count = 0;
}

/* No stack followed the keys: a number alone is the value of an empty one. */
static bool settle_keys(struct reader *reader)
{
    struct fg_span keys = fg_buffer_span(&reader->keys);
    uint64_t count;
    reader->keys.count = 0;
    if (keys.length == 0)
        return true;
    if (fg_parse_decimal(keys, &count))
        return fg_entry_add(&reader->entry, NULL, count);
    fg_entry_clear(&reader->entry);
    return fg_text_skip_line(&reader->entry.text, "the line before this belongs to no stack");
}

/* The line after a stack: more keys, the value, or both. */
static bool take_ending(struct reader *reader, struct fg_span text)
{
    struct fg_entry *entry = &reader->entry;
    const char *space = fg_span_find_last(text, ' ');
    struct fg_span value = space ? fg_span_between(space + 1, text.bytes + text.length) : text;
    uint64_t count;
    if (fg_parse_decimal(value, &count)) {
        add_labels(entry, fg_span_between(text.bytes, value.bytes));
        return fg_entry_add(entry, NULL, count);
    }
    if (is_number(value) || fg_span_find(text, "- Distribution -")) {
        fg_entry_clear(entry);
        return fg_text_skip_line(&entry->text, "the value of this stack is not a count or a sum");
    }
    fg_entry_end_stack(entry, false);
    add_labels(entry, text);
    return true;
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_entry *entry = &reader->entry;
    struct fg_span text = fg_span_trim(line);
    if (text.length == 0) {
        fg_entry_end_stack(entry, false);
        return settle_keys(reader);
    }
    if (is_heading(line) || is_probe_row(line) || fg_span_starts_with(line, "dtrace: "))
        return true;
    if (fg_text_indent(line) == 0 && !is_number(text))
        return fg_text_skip_line(&entry->text, "not a line of a DTrace aggregation");

    bool is_histogram = fg_span_find(text, " |") && fg_span_find_last(text, '|') &&
                        (fg_is_digit(text.bytes[0]) || text.bytes[0] == '-');
    if (is_histogram)
        return true;
    if (is_sure_frame(line) || (fg_text_indent(line) >= FRAME_INDENT && !is_number(text))) {
        accept_keys(reader);
        fg_entry_add_frame(entry, text);
        return true;
    }
    if (is_number(text) && reader->keys.count > 0) {
        accept_keys(reader);
        return take_ending(reader, text);
    }
    if (fg_entry_has_frames(entry))
        return take_ending(reader, text);
    if (!settle_keys(reader))
        return false;
    fg_buffer_add(&reader->keys, text);
    return true;
}

static bool read_dtrace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.entry = {.text = {.sink = sink, .input = input, .error = error},
                                      .parse_frame = parse_frame}};
    struct fg_text_reader *text = &reader.entry.text;
    bool is_done = fg_text_read_lines(text, take_line, &reader) && settle_keys(&reader);
    text->is_cut |= fg_entry_has_frames(&reader.entry) || text->has_loose_end;
    is_done = is_done && fg_text_end_part(text);
    fg_buffer_deinit(&reader.keys);
    fg_entry_deinit(&reader.entry);
    return is_done;
}

const struct fg_format fg_format_dtrace = {
    .name = "dtrace",
    .description = "DTrace aggregations",
    .recognises = recognises,
    .read = read_dtrace,
};
