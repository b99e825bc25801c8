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
    rest = fg_span_trim(rest);
    if (fg_is_decimal(index)) {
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
    uint64_t number;
    if (!fg_parse_decimal(fg_text_cut_number(&symbol, ":", ""), &number) ||
        !fg_text_cut(&symbol, "+0x", &place))
        return (struct fg_span){0};
    place = fg_span_between(place.bytes, line->bytes + line->length);
    fg_span_word(&place);
    line->length -= place.length;
    return number > 0 ? fg_span_base_name(fg_span_trim(place)) : (struct fg_span){0};
}

/* A module alone, which libbpf-tools prints for an address that has no symbol. */
static bool parse_module(struct fg_span line, struct fg_frame_text *frame)
{
    bool is_path = fg_span_starts_with(line, "[/") && fg_text_unwrap(&line, "[", "]");
    if (!is_path && !(fg_text_unwrap(&line, "(", ")") && fg_has_offset(line)))
        return false;
    *frame = (struct fg_frame_text){.module = fg_parse_symbol(line).symbol};
    return true;
}

struct fg_frame_text fg_parse_bcc_frame(struct fg_tracer *tracer, struct fg_span line)
{
    (void)tracer;
    struct fg_span address = take_columns(&line);
    if (line.length > strlen("b''"))
        fg_text_unwrap(&line, "b'", "'");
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
    frame.source = source;
    return frame;
}
