/* Small parsing steps on spans, shared by the readers of text. */
#include "fg/reader/scan.h"

#include "fg/base/number.h"

size_t fg_text_indent(struct fg_span line)
{
    size_t count = 0;
    while (count < line.length && fg_is_blank(line.bytes[count]))
        count++;
    return count;
}

struct fg_span fg_without_log_prefix(struct fg_span line, struct fg_span prefix)
{
    struct fg_span rest = line;
    while (fg_text_indent(prefix) < prefix.length) {
        prefix = fg_span_drop(prefix, fg_text_indent(prefix));
        rest = fg_span_drop(rest, fg_text_indent(rest));
        if (fg_text_digits(&prefix).length > 0) {
            if (fg_text_digits(&rest).length == 0)
                return line;
        } else if (rest.length > 0 && rest.bytes[0] == prefix.bytes[0]) {
            rest = fg_span_drop(rest, 1);
            prefix = fg_span_drop(prefix, 1);
        } else {
            return line;
        }
    }
    size_t indent = fg_text_indent(rest);
    if (prefix.length > 0 && indent == 0 && rest.length > 0)
        return line;
    return fg_span_drop(rest, FG_MIN(prefix.length, indent));
}

bool fg_is_decimal(struct fg_span text)
{
    uint64_t number;
    return fg_parse_decimal(text, &number);
}

bool fg_is_integer(struct fg_span text)
{
    fg_text_skip(&text, "-");
    return fg_is_decimal(text);
}

struct fg_span fg_last_word(struct fg_span line)
{
    size_t start = line.length;
    while (start > 0 && !fg_is_blank(line.bytes[start - 1]))
        start--;
    return fg_span_drop(line, start);
}

struct fg_span fg_take_last_line(struct fg_span *lines)
{
    size_t end = lines->length - 1;
    const char *previous_end = fg_span_find_last(fg_span_take(*lines, end), '\n');
    lines->length = previous_end ? (size_t)(previous_end + 1 - lines->bytes) : 0;
    return fg_span_between(lines->bytes + lines->length, lines->bytes + end);
}

struct fg_span fg_text_digits(struct fg_span *text)
{
    struct fg_span digits = fg_span_take(*text, fg_span_count_digits(*text));
    *text = fg_span_drop(*text, digits.length);
    return digits;
}

#define NO_BREAK_SPACE "\xc2\xa0"

/* Removes ECMA-48's control sequences: "ESC [", parameters, and a final byte from "@" on. */
static struct fg_span without_colours(struct fg_buffer *plain, struct fg_span line)
{
    if (!memchr(line.bytes, '\033', line.length))
        return line;
    plain->count = 0;
    for (struct fg_span rest; fg_text_cut(&line, "\033[", &rest); line = rest) {
        fg_buffer_add(plain, line);
        while (rest.length > 0 && rest.bytes[0] >= ' ' && rest.bytes[0] < '@')
            rest = fg_span_drop(rest, 1);
        rest = fg_span_drop(rest, rest.length > 0);
    }
    fg_buffer_add(plain, line);
    return fg_buffer_span(plain);
}

/* Web pages and mail keep columns with no-break spaces. `line` may lie in `plain`. */
static struct fg_span with_plain_spaces(struct fg_buffer *plain, struct fg_span line)
{
    if (!fg_span_find(line, NO_BREAK_SPACE))
        return line;
    if (line.bytes != plain->items)
        fg_text_store(plain, line);
    size_t length = 0;
    for (struct fg_span rest = fg_buffer_span(plain); rest.length > 0; length++) {
        bool is_space = fg_text_skip(&rest, NO_BREAK_SPACE);
        plain->items[length] = is_space ? (char)' ' : rest.bytes[0];
        rest = fg_span_drop(rest, !is_space);
    }
    plain->count = length;
    return fg_buffer_span(plain);
}

struct fg_span fg_plain_line(struct fg_buffer *plain, struct fg_span line)
{
    return with_plain_spaces(plain, without_colours(plain, line));
}
