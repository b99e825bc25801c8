/* The text of bcc's profile and offcputime: a banner, then for each stack its kernel frames, its
 * user frames, the thread and a count.
 *
 *     Sampling at 49 Hertz of all threads by user + kernel stack for 5 secs.
 *
 *         vfs_read
 *         read
 *         -                cat (4100)
 *             12
 */
#include "text/entry.h"

/* Older versions print each frame's address, this wide. */
#define ADDRESS_DIGITS 16

struct reader {
    struct fg_entry entry;
    bool has_begun;
    bool is_kernel_only;
    bool has_thread;
    struct fg_buffer name;
    struct fg_buffer id;
};

static bool is_banner(struct fg_span line)
{
    return (fg_span_starts_with(line, "Sampling at ") ||
            fg_span_starts_with(line, "Tracing off-CPU time (us)")) &&
           (fg_span_find(line, " stack") || fg_span_find(line, "Ctrl-C"));
}

static bool parse_thread(struct fg_span line, struct fg_span *name, struct fg_span *id)
{
    line = fg_span_trim(line);
    const char *bracket = fg_span_find_last(line, '(');
    if (!fg_span_starts_with(line, "-   ") || !bracket || !fg_span_ends_with(line, ")"))
        return false;
    *name = fg_span_trim(fg_span_between(line.bytes + 1, bracket));
    *id = fg_span_between(bracket + 1, line.bytes + line.length - 1);
    uint64_t number;
    return fg_parse_decimal(*id, &number);
}

static bool is_evidence(struct fg_span line)
{
    struct fg_span name;
    struct fg_span id;
    return is_banner(line) ||
           (fg_span_starts_with(line, "    -") && parse_thread(line, &name, &id));
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_evidence);
}

static struct fg_frame_text parse_frame(struct fg_entry *entry, struct fg_span line)
{
    (void)entry;
    /* Some versions print names as Python's literals for bytes. */
    if (line.length > strlen("b''") && fg_span_ends_with(line, "'") && fg_text_skip(&line, "b'"))
        line.length--;
    struct fg_span rest = line;
    struct fg_span address = fg_span_word(&rest);
    uint64_t number;
    if (address.length != ADDRESS_DIGITS || rest.length == 0 || !fg_parse_hex(address, &number))
        return fg_parse_located_symbol(line);
    struct fg_frame_text frame = fg_parse_located_symbol(fg_span_trim(rest));
    frame.address = address;
    return frame;
}

static bool end_part(struct reader *reader)
{
    reader->entry.text.is_cut |= reader->has_thread || fg_entry_has_frames(&reader->entry);
    reader->has_thread = false;
    fg_entry_clear(&reader->entry);
    return fg_text_end_part(&reader->entry.text);
}

/* The seconds in the banner are only what was asked for, so they are not taken as the duration. */
static bool take_banner(struct reader *reader, struct fg_span line)
{
    struct fg_text_reader *text = &reader->entry.text;
    if (reader->has_begun && !end_part(reader))
        return false;
    reader->has_begun = true;
    reader->is_kernel_only = fg_span_find(line, " by kernel stack") != NULL;
    if (!fg_text_skip(&line, "Sampling at ")) {
        fg_text_set_measure(text, "off-cpu", "off-cpu", "us");
        return true;
    }
    fg_text_set_measure(text, "cpu", "cpu-clock", "samples");
    uint64_t rate;
    if (fg_parse_decimal(fg_span_word(&line), &rate) && fg_span_is(fg_span_word(&line), "Hertz"))
        fg_facts_set_number(&text->facts, "rate", fg_weight_of(rate));
    return true;
}

static bool take_count(struct reader *reader, uint64_t count)
{
    struct fg_entry *entry = &reader->entry;
    if (!reader->has_thread) {
        fg_entry_clear(entry);
        return fg_text_skip_line(&entry->text, "a count with no thread above it");
    }
    struct fg_thread_text thread = {.name = fg_buffer_span(&reader->name)};
    if (fg_facts_is(&entry->text.facts, "mode", "off-cpu"))
        thread.tid = fg_buffer_span(&reader->id);
    else
        thread.pid = fg_buffer_span(&reader->id);
    reader->has_thread = false;
    reader->has_begun = true;
    fg_entry_end_stack(entry, reader->is_kernel_only);
    return fg_entry_add(entry, &thread, count);
}

/* Unless it is asked to, bcc does not say where the kernel's frames end. */
static void take_frame(struct fg_entry *entry, struct fg_span line)
{
    struct fg_frame_text frame = parse_frame(entry, line);
    fg_entry_add_frame(entry, line);
    if (fg_is_kernel_frame(&frame))
        fg_entry_end_stack(entry, true);
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_entry *entry = &reader->entry;
    struct fg_span text = fg_span_trim(line);
    struct fg_span name;
    struct fg_span id;
    uint64_t count;
    if (text.length == 0 || fg_span_is(text, "^C"))
        return true;
    if (is_banner(line))
        return take_banner(reader, line);
    if (fg_text_indent(line) == 0)
        return fg_text_skip_line(&entry->text, "not a line of a bcc stack");
    if (fg_parse_decimal(text, &count))
        return take_count(reader, count);
    if (reader->has_thread) {
        reader->has_thread = false;
        fg_entry_clear(entry);
        if (!fg_text_skip_line(&entry->text, "the stack above has no count"))
            return false;
    }

    if (parse_thread(line, &name, &id)) {
        reader->has_thread = true;
        reader->name.count = 0;
        reader->id.count = 0;
        fg_buffer_add(&reader->name, name);
        fg_buffer_add(&reader->id, id);
    } else if (fg_span_is(text, "--")) {
        fg_entry_end_stack(entry, true);
    } else {
        take_frame(entry, text);
    }
    return true;
}

static bool read_bcc(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.entry = {.text = {.sink = sink, .input = input, .error = error},
                                      .parse_frame = parse_frame,
                                      .depth_limit = FG_BPF_DEPTH_LIMIT}};
    bool is_done = fg_text_read_lines(&reader.entry.text, take_line, &reader) && end_part(&reader);
    fg_buffer_deinit(&reader.name);
    fg_buffer_deinit(&reader.id);
    fg_entry_deinit(&reader.entry);
    return is_done;
}

const struct fg_format fg_format_bcc = {
    .name = "bcc",
    .description = "the text of bcc's profile or offcputime",
    .recognises = recognises,
    .read = read_bcc,
};
