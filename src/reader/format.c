/* Looks through the start of an input, line by line, for the functions that recognise formats. */
#include "fg/reader/format.h"

#include "fg/reader/scan.h"

bool fg_head_next_line(struct fg_head *head, struct fg_span *line)
{
    if (head->bytes.length == 0)
        return false;
    if (!head->is_all && !memchr(head->bytes.bytes, '\n', head->bytes.length))
        return false;
    *line = fg_span_split(&head->bytes, '\n');
    fg_text_strip(line, "\r");
    return true;
}

bool fg_head_has_line(struct fg_head head, bool (*test)(struct fg_span))
{
    for (struct fg_span line; fg_head_next_line(&head, &line);)
        if (test(line))
            return true;
    return false;
}

bool fg_head_has_pair(struct fg_head head, bool (*test)(struct fg_span, struct fg_span))
{
    struct fg_span previous = fg_span_of("");
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span text = fg_span_trim(line);
        if (text.length == 0)
            continue;
        if (previous.length > 0 && test(previous, text))
            return true;
        previous = fg_span_between(line.bytes, text.bytes + text.length);
    }
    return false;
}
