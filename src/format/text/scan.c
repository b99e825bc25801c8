/* Small parsing steps on spans, shared by the readers of text. */
#include "scan.h"

#include "fg/base/number.h"

bool fg_text_cut(struct fg_span *text, const char *separator, struct fg_span *after)
{
    const char *found = text->length > 0 ? fg_span_find(*text, separator) : NULL;
    if (!found)
        return false;
    size_t length = (size_t)(found - text->bytes);
    if (after)
        *after = fg_span_drop(*text, length + strlen(separator));
    text->length = length;
    return true;
}

size_t fg_text_indent(struct fg_span line)
{
    size_t count = 0;
    while (count < line.length && fg_is_blank(line.bytes[count]))
        count++;
    return count;
}

struct fg_span fg_text_cut_number(struct fg_span *text, const char *separator)
{
    size_t start = text->length;
    while (start > 0 && fg_is_digit(text->bytes[start - 1]))
        start--;
    if (start == text->length || !fg_span_ends_with(fg_span_take(*text, start), separator))
        return fg_span_of("");
    struct fg_span number = fg_span_drop(*text, start);
    text->length = start - strlen(separator);
    return number;
}

bool fg_is_integer(struct fg_span text)
{
    uint64_t number;
    fg_text_skip(&text, "-");
    return fg_parse_decimal(text, &number);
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
