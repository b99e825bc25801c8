/* Small parsing steps on spans. One that does not find what it looks for changes nothing. */
#ifndef FG_READER_SCAN_H
#define FG_READER_SCAN_H

#include "fg/base/buffer.h"

/* Remove a prefix or a suffix, and return whether `text` had it. */
static inline bool fg_text_skip(struct fg_span *text, const char *prefix)
{
    if (!fg_span_starts_with(*text, prefix))
        return false;
    *text = fg_span_drop(*text, strlen(prefix));
    return true;
}

static inline bool fg_text_strip(struct fg_span *text, const char *suffix)
{
    if (!fg_span_ends_with(*text, suffix))
        return false;
    text->length -= strlen(suffix);
    return true;
}

/* Removes both or neither. */
static inline bool fg_text_unwrap(struct fg_span *text, const char *prefix, const char *suffix)
{
    struct fg_span inside = *text;
    if (!fg_text_skip(&inside, prefix) || !fg_text_strip(&inside, suffix))
        return false;
    *text = inside;
    return true;
}

/* Whether every byte of `text`, which may be empty, is one of `bytes`. */
static inline bool fg_text_has_only(struct fg_span text, const char *bytes)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.bytes[i] == '\0' || !strchr(bytes, text.bytes[i]))
            return false;
    return true;
}

static inline bool fg_matches_any(struct fg_span text,
                                  bool (*matches)(struct fg_span, const char *),
                                  const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(text, patterns[i]))
            return true;
    return false;
}

/* Compare `text` with each string in an array. */
#define FG_IS_ANY(text, array) fg_matches_any(text, fg_span_is, array, FG_COUNT(array))
#define FG_STARTS_WITH_ANY(text, array) \
    fg_matches_any(text, fg_span_starts_with, array, FG_COUNT(array))
#define FG_ENDS_WITH_ANY(text, array) \
    fg_matches_any(text, fg_span_ends_with, array, FG_COUNT(array))

/* Replaces the contents of `buffer`. */
static inline void fg_text_store(struct fg_buffer *buffer, struct fg_span text)
{
    buffer->count = 0;
    fg_buffer_add(buffer, text);
}

/* Adds `line` and an LF. */
static inline void fg_add_line(struct fg_buffer *buffer, struct fg_span line)
{
    fg_buffer_add(buffer, line);
    fg_buffer_add_byte(buffer, '\n');
}

/* Splits `text` around the `length` bytes at `found`, unless that is NULL, and leaves the part
 * before them. `after` may be NULL. */
static inline bool fg_text_cut_at(struct fg_span *text, const char *found, size_t length,
                                  struct fg_span *after)
{
    if (!found)
        return false;
    if (after)
        *after = fg_span_between(found + length, text->bytes + text->length);
    *text = fg_span_between(text->bytes, found);
    return true;
}

/* The same at the first `separator`, and at the last. */
static inline bool fg_text_cut(struct fg_span *text, const char *separator, struct fg_span *after)
{
    return fg_text_cut_at(text, fg_span_find(*text, separator), strlen(separator), after);
}

static inline bool fg_text_cut_last(struct fg_span *text, char separator, struct fg_span *after)
{
    return fg_text_cut_at(text, fg_span_find_last(*text, separator), 1, after);
}

/* Removes and returns the digits that `text` starts with. */
struct fg_span fg_text_digits(struct fg_span *text);

/* Removes `before`, digits and `after` from the end of `text`, and returns the digits. */
static inline struct fg_span fg_text_cut_number(struct fg_span *text, const char *before,
                                                const char *after)
{
    struct fg_span rest = *text;
    if (!fg_text_strip(&rest, after))
        return fg_span_of("");
    size_t end = rest.length;
    while (rest.length > 0 && fg_is_digit(rest.bytes[rest.length - 1]))
        rest.length--;
    struct fg_span number = {rest.bytes + rest.length, end - rest.length};
    if (number.length == 0 || !fg_text_strip(&rest, before))
        return fg_span_of("");
    *text = rest;
    return number;
}

/* Removes the last of one or more lines, each with its LF, and returns it without. */
struct fg_span fg_take_last_line(struct fg_span *lines);

/* The number of blanks that `line` starts with. */
size_t fg_text_indent(struct fg_span line);

/* Removes from the line a prefix that differs from `prefix` only in its numbers and in the widths
 * of its blanks. The indent that follows the prefix stays. */
struct fg_span fg_without_log_prefix(struct fg_span line, struct fg_span prefix);

/* The line without a terminal's colours, and with spaces for no-break spaces. If that changes it,
 * the result points into `plain`. */
struct fg_span fg_plain_line(struct fg_buffer *plain, struct fg_span line);

/* What follows the last blank. */
struct fg_span fg_last_word(struct fg_span line);

/* Whether `text` is a decimal number that fits in 64 bits. An integer may have a minus sign. */
bool fg_is_decimal(struct fg_span text);
bool fg_is_integer(struct fg_span text);

#endif
