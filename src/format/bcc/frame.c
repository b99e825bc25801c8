/* Parses a frame of bcc or libbpf-tools. Its form depends on the tool and its flags:
 *
 *     read
 *     b'read'                                           under Python 3, in older versions
 *     read+0x12 [libc.so.6]                             profile, memleak
 *     0x00007f31c0a14992 read+0x12 [libc.so.6]          profile -A
 *     7f31c0a14992     read+0x12                        stackcount -v -s, wakeuptime
 *     #1  0x00007f31c0a14992 read+0x12 (libc.so+0x92)   -v in libbpf-tools
 *     1 [<00007f31c0a14992>] read+0x12 [libc.so.6]      memleak in libbpf-tools
 *     1 [<00007f31c0a14992>] read+0x12 read.c:26        the same, built with blazesym
 */
#include "frame.h"

static const char *const unknown_symbols[] = {"unknown", "Unknown", "<null sym>"};

/* Removes the frame's number and its address from the start of `line`. */
static struct fg_span take_columns(struct fg_span *line)
{
    struct fg_span rest = *line;
    struct fg_span index = fg_span_word(&rest);
    bool has_hash = fg_text_skip(&index, "#");
    uint64_t number;
    rest = fg_span_trim(rest);
    if (fg_parse_decimal(index, &number)) {
        struct fg_span address = rest;
        if (fg_text_skip(&address, "[<") && fg_text_cut(&address, ">]", &rest)) {
            *line = fg_span_trim(rest);
            return address;
        }
        if (has_hash)
            *line = rest;
    }
    return fg_take_address(line);
}

/* Removes the " file.c:12" that follows an offset. A module stands for the file, with line 0, if
 * there is no debug information. */
static struct fg_span take_source(struct fg_span *line)
{
    struct fg_span symbol = *line;
    struct fg_span place;
    const char *colon = fg_span_find_last(*line, ':');
    uint64_t number;
    if (!colon ||
        !fg_parse_decimal(fg_span_between(colon + 1, line->bytes + line->length), &number) ||
        !fg_text_cut(&symbol, "+0x", &place))
        return (struct fg_span){0};
    fg_span_word(&place);
    line->length -= place.length;
    return number > 0 ? fg_span_base_name(fg_span_trim(place)) : (struct fg_span){0};
}

/* A module alone, which libbpf-tools prints for an address that has no symbol. */
static bool parse_module(struct fg_span line, struct fg_frame_text *frame)
{
    bool is_path = fg_span_starts_with(line, "[/") && fg_span_ends_with(line, "]");
    if (!is_path && !(fg_span_starts_with(line, "(") && fg_span_ends_with(line, ")")))
        return false;
    struct fg_span inside = fg_span_drop(fg_span_take(line, line.length - 1), 1);
    *frame = (struct fg_frame_text){.module = fg_parse_symbol(inside).symbol};
    return is_path || fg_has_offset(inside);
}

struct fg_span fg_bcc_unquote(struct fg_span name)
{
    if (name.length >= strlen("b''") && fg_span_ends_with(name, "'") && fg_text_skip(&name, "b'"))
        name.length--;
    return name;
}

struct fg_frame_text fg_parse_bcc_frame(struct fg_tracer *tracer, struct fg_span line)
{
    struct fg_span address = take_columns(&line);
    if (line.length > strlen("b''"))
        line = fg_bcc_unquote(line);
    /* offwaketime adds an error number. */
    if (fg_span_starts_with(line, "[Missed User Stack]"))
        line.length = strlen("[Missed User Stack]");
    struct fg_span source = take_source(&line);

    struct fg_frame_text frame;
    if (!parse_module(line, &frame))
        frame = fg_parse_symbol_and_module(line, fg_span_ends_with(line, ")") ? "()" : "[]");
    if (FG_IS_ANY(line, unknown_symbols))
        frame.symbol.length = 0;
    if (address.length > 0)
        frame.address = address;
    if (tracer->text.sink->options->shows_source)
        frame.source = source;
    return frame;
}
