/* The output of bpftrace -f json: a message on each line, of which only maps matter.
 *
 *     {"type": "map", "data": {"@name": {"\n    read+18\n    main+40\n,cat": 12}}}
 *
 * A key is one string with nearly the text that bpftrace prints otherwise, so it is turned back
 * into that text. The differences are:
 * - Versions 0.22 and 0.23 escape the stacks and strings in a key twice.
 * - From version 0.24 on, every space in a key is removed.
 * - Where char is signed, a byte above 127 is escaped as a negative int: \uffffffc3. */
#include "fg/reader/json.h"

#include <errno.h>

#include "fg/format/formats.h"
#include "maps.h"

#define MESSAGE_START "{\"type\":"

/* The start of the escape of a negative int, after a JSON parser has taken \uffff as U+FFFF. */
#define SIGN_EXTENSION "\357\277\277ff"

struct reader {
    struct fg_bpftrace_maps maps;
    bool is_escaped_twice;
    bool is_cut;
    struct fg_buffer map;
    struct fg_buffer key;
    struct fg_buffer frame;
};

/* The name of a map starts with "@". */
static bool is_message(struct fg_span line)
{
    struct fg_span rest;
    fg_text_skip(&line, "^C");
    if (!fg_text_skip(&line, MESSAGE_START) || !fg_text_cut(&line, ",", &rest))
        return false;
    rest = fg_span_trim(rest);
    return fg_span_is(fg_span_trim(line), "\"attached_probes\"") ||
           (fg_text_skip(&rest, "\"data\":") && fg_span_starts_with(fg_span_trim(rest), "{\"@"));
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_message);
}

static bool take_hex_byte(struct fg_span *text, const char *prefix, char *byte)
{
    struct fg_span rest = *text;
    uint64_t value;
    if (!fg_text_skip(&rest, prefix) || rest.length < 2 ||
        !fg_parse_hex(fg_span_take(rest, 2), &value))
        return false;
    *byte = (char)value;
    *text = fg_span_drop(rest, 2);
    return true;
}

/* Removes one of bpftrace's escapes from the start of `text`. */
static bool take_escape(struct fg_span *text, char *byte)
{
    static const char *const escapes[] = {"\\n", "\\t", "\\r", "\\\"", "\\\\"};
    for (size_t i = 0; i < FG_COUNT(escapes); i++) {
        if (fg_text_skip(text, escapes[i])) {
            *byte = "\n\t\r\"\\"[i];
            return true;
        }
    }
    return take_hex_byte(text, "\\u00", byte) || take_hex_byte(text, "\\uffffff", byte);
}

/* The result points into `key` or `reader`. */
static struct fg_span unescape_key(struct reader *reader, struct fg_span key)
{
    bool has_line_end = fg_span_find(key, "\n");
    if (has_line_end || fg_span_starts_with(key, "\\n") || fg_span_find(key, ",\\n"))
        reader->is_escaped_twice = !has_line_end;
    if (!reader->is_escaped_twice && !fg_span_find(key, SIGN_EXTENSION))
        return key;

    reader->key.count = 0;
    while (key.length > 0) {
        char byte = key.bytes[0];
        if (!(reader->is_escaped_twice ? byte == '\\' && take_escape(&key, &byte)
                                       : take_hex_byte(&key, SIGN_EXTENSION, &byte)))
            key = fg_span_drop(key, 1);
        fg_buffer_add_byte(&reader->key, byte);
    }
    return fg_buffer_span(&reader->key);
}

/* In "7f31c0a14992accept+18" the name starts with hexadecimal digits too, so only the layout of
 * Linux shows where the address ends. Returns the length of the address, or 0 if that is unsure. */
static size_t address_length(struct fg_span text)
{
    size_t digits = 0;
    while (digits < text.length && fg_hex_digit(text.bytes[digits]) >= 0)
        digits++;
    /* The name of a frame that has no symbol is its address. */
    if (digits > 1 && fg_span_starts_with(fg_span_drop(text, digits - 1), "0x"))
        return digits - 1;
    /* Only user frames have a module. */
    if (digits >= 16 && fg_span_starts_with(text, "ffff") &&
        (!fg_span_ends_with(text, ")") || fg_span_starts_with(text, "ffffff")))
        return 16;
    /* Libraries and position-independent programs, on x86-64 and arm64. */
    if (digits >= 12 && strchr("567af", text.bytes[0]))
        return 12;
    /* Other programs have at least six digits, and no name starts with a decimal one. */
    return digits == 6 ? digits : 0;
}

/* The index of the "(" before the module, or the length of `text` if it has none. */
static size_t find_module(struct fg_span text)
{
    for (size_t i = 1; i < text.length; i++) {
        struct fg_span before = fg_span_take(text, i);
        if (text.bytes[i] == '(' && (fg_has_offset(before) || fg_is_prefixed_address(before) ||
                                     fg_span_is(fg_span_drop(text, i), "(inlined)")))
            return i;
    }
    return text.length;
}

/* Adds `name`, with the space in the one phrase that is the same in every program. */
static void add_name(struct fg_buffer *frame, struct fg_span name)
{
    for (struct fg_span rest; fg_text_cut(&name, "(anonymousnamespace)", &rest); name = rest) {
        fg_buffer_add(frame, name);
        fg_buffer_add_text(frame, "(anonymous namespace)");
    }
    fg_buffer_add(frame, name);
}

/* Adds `line` with the spaces that separated its fields. Fails if their places are not known. */
static bool add_with_spaces(struct fg_buffer *frame, struct fg_span line)
{
    uint64_t number;
    struct fg_span offset = fg_span_drop(line, FG_MIN(line.length, FG_BUILD_ID_DIGITS));
    if (fg_text_skip(&line, "\t")) {
        size_t length = address_length(line);
        if (length == 0)
            return false;
        fg_buffer_printf(frame, "\t%.*s ", (int)length, line.bytes);
        line = fg_span_drop(line, length);
        size_t module = find_module(line);
        add_name(frame, fg_span_take(line, module));
        fg_buffer_add_byte(frame, ' ');
        fg_buffer_add(frame, fg_span_drop(line, module));
    } else if (fg_span_is(line, "<unwindfailure>")) {
        fg_buffer_add_text(frame, "<unwind failure>");
    } else if (fg_is_prefixed_address(offset) && fg_parse_hex(fg_span_take(line, 16), &number)) {
        fg_buffer_printf(frame, "%.*s ", FG_BUILD_ID_DIGITS, line.bytes);
        fg_buffer_add(frame, offset);
    } else {
        if (fg_text_skip(&line, "[inlined]"))
            fg_buffer_add_text(frame, "[inlined] ");
        add_name(frame, line);
    }
    return true;
}

/* Returns false if the frame cannot be read. */
static bool add_frame(struct reader *reader, struct fg_span line)
{
    if (!fg_span_find(line, " ")) {
        reader->frame.count = 0;
        if (!add_with_spaces(&reader->frame, line))
            return false;
        line = fg_buffer_span(&reader->frame);
    }
    fg_tracer_add_frame(&reader->maps.tracer, line);
    return true;
}

/* A stack may be the first key, a later one, or a member of a tuple or a record. */
static bool opens_stack(struct fg_span keys)
{
    static const char *const ends[] = {",", "(", "="};
    keys = fg_span_trim(keys);
    return keys.length == 0 || FG_ENDS_WITH_ANY(keys, ends);
}

/* An empty stack is a line end alone, or no text at all before version 0.25. */
static bool has_stack(struct fg_span key)
{
    struct fg_span first_line = key;
    if (fg_text_cut(&first_line, "\n", NULL))
        return opens_stack(first_line);
    return key.length == 0 || fg_span_starts_with(key, ",") || fg_span_ends_with(key, ",") ||
           fg_span_find(key, ",,");
}

/* Returns false if one of the frames cannot be read. */
static bool add_key(struct reader *reader, struct fg_span key)
{
    bool is_in_stack = false;
    for (struct fg_span line = key; fg_text_cut(&line, "\n", &key); line = key) {
        if (!is_in_stack || fg_bpftrace_follows_stack(line)) {
            fg_bpftrace_add_labels(&reader->maps, line);
            is_in_stack = opens_stack(line);
        } else if (line.length > 0 && !add_frame(reader, line)) {
            return false;
        }
    }
    fg_bpftrace_add_labels(&reader->maps, key);
    return true;
}

/* A number that a double cannot hold exactly is in a string. */
static bool read_entry(struct reader *reader, struct fg_json *json)
{
    struct fg_bpftrace_maps *maps = &reader->maps;
    struct fg_text_reader *text = &maps->tracer.text;
    struct fg_span map = fg_buffer_span(&reader->map);
    struct fg_span key = unescape_key(reader, fg_buffer_span(&json->key));
    if (!has_stack(key) && !fg_span_equals(map, maps->chosen))
        return true;

    struct fg_span value = fg_json_text(json);
    if (fg_bpftrace_choose(maps, map, value) && !add_key(reader, key))
        return fg_fail(
            text->error,
            "%s:%llu: this version of bpftrace leaves out the space between an address "
            "and a name in JSON; use ustack in place of ustack(perf), or leave out -f json",
            text->sink->origin, (unsigned long long)fg_input_line_number(text->input));
    /* The parser gives only whole numbers, so there is no need to look for lost digits. */
    text->last_count = 0;
    return fg_bpftrace_add_entry(maps, map, value);
}

static bool read_maps(struct reader *reader, struct fg_json *json)
{
    for (unsigned maps = fg_json_object(json); fg_json_next(json, maps);) {
        if (!fg_span_starts_with(fg_buffer_span(&json->key), "@"))
            continue;
        fg_text_store(&reader->map, fg_buffer_span(&json->key));
        for (unsigned entries = fg_json_object(json); fg_json_next(json, entries);)
            if (!read_entry(reader, json))
                return false;
    }
    return true;
}

static bool read_message(struct reader *reader, struct fg_span message)
{
    struct fg_text_reader *text = &reader->maps.tracer.text;
    struct fg_error ignored;
    FG_AUTO_JSON struct fg_json json;
    fg_json_open_text(&json, message, NULL, &ignored);
    bool is_map_update = false;
    for (unsigned object = fg_json_object(&json); fg_json_next(&json, object);) {
        if (fg_json_key_is(&json, "helper"))
            is_map_update = fg_span_is(fg_json_text(&json), "map_update_elem");
        else if (is_map_update && fg_json_key_is(&json, "retcode") &&
                 fg_json_integer(&json) == -E2BIG)
            fg_tracer_show_warning(&reader->maps.tracer,
                                   fg_span_of("Map full; can't update element"));
        else if (fg_json_key_is(&json, "data") && !read_maps(reader, &json))
            return false;
    }
    if (json.state == FG_JSON_COMPLETE)
        return true;
    if (json.state == FG_JSON_TRUNCATED && fg_input_is_unterminated(text->input)) {
        reader->is_cut = true;
        return true;
    }
    /* Only a map's message can have held stacks. */
    if (!is_message(message))
        return true;
    text->is_partial = true;
    return fg_text_skip_line(text, "the JSON of this map is damaged, so its end is left out");
}

/* Warnings and the output of a traced command may be mixed in. */
static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_text_reader *text = &reader->maps.tracer.text;
    const char *start = fg_span_find(line, MESSAGE_START);
    if (start)
        return read_message(reader, fg_span_between(start, line.bytes + line.length));
    reader->is_cut |= fg_input_is_unterminated(text->input) && fg_span_starts_with(line, "{");
    if (fg_span_find(line, "\\n") && fg_span_ends_with(line, "}}}"))
        return fg_text_skip_line(text, "the end of a map that has no start");
    return true;
}

static bool read_bpftrace_json(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {0};
    fg_bpftrace_maps_init(&reader.maps, sink, input, error);
    bool is_done = fg_text_read_lines(&reader.maps.tracer.text, read_line, &reader) &&
                   fg_bpftrace_maps_end(&reader.maps, reader.is_cut);
    fg_buffer_deinit(&reader.map);
    fg_buffer_deinit(&reader.key);
    fg_buffer_deinit(&reader.frame);
    fg_bpftrace_maps_deinit(&reader.maps);
    return is_done;
}

const struct fg_format fg_format_bpftrace_json = {
    .name = "bpftrace-json",
    .description = "bpftrace maps as JSON",
    .selectors = FG_SELECT_EVENT,
    .recognises = recognises,
    .read = read_bpftrace_json,
};
