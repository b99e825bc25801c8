/* A view of bytes that it does not own. It may hold any byte and need not end in NUL. */
#ifndef FG_BASE_SPAN_H
#define FG_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct fg_span {
    const char *bytes;
    size_t length;
};

/* The arguments for "%.*s". */
#define FG_SPAN_ARGUMENTS(span) (int)(span).length, (span).bytes

static inline struct fg_span fg_span_of(const char *text)
{
    return (struct fg_span){text, strlen(text)};
}

static inline struct fg_span fg_span_between(const char *start, const char *end)
{
    return (struct fg_span){start, (size_t)(end - start)};
}

/* The first `length` bytes, and the bytes after them. `length` must lie within the span. */
static inline struct fg_span fg_span_take(struct fg_span span, size_t length)
{
    return (struct fg_span){span.bytes, length};
}

static inline struct fg_span fg_span_drop(struct fg_span span, size_t length)
{
    return (struct fg_span){span.bytes + length, span.length - length};
}

static inline bool fg_span_equals(struct fg_span a, struct fg_span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline bool fg_span_is(struct fg_span span, const char *text)
{
    return fg_span_equals(span, fg_span_of(text));
}

static inline bool fg_span_starts_with(struct fg_span span, const char *text)
{
    size_t length = strlen(text);
    return span.length >= length && fg_span_is(fg_span_take(span, length), text);
}

static inline bool fg_span_ends_with(struct fg_span span, const char *text)
{
    size_t length = strlen(text);
    return span.length >= length && fg_span_is(fg_span_drop(span, span.length - length), text);
}

/* Removes `text` from the start of `rest`, if it is there. */
static inline bool fg_span_skip(struct fg_span *rest, const char *text)
{
    bool is_there = fg_span_starts_with(*rest, text);
    if (is_there)
        *rest = fg_span_drop(*rest, strlen(text));
    return is_there;
}

/* Whether `test`, such as fg_span_is, holds for the span and any of `texts`, which end with NULL.
 */
static inline bool fg_span_matches_any(struct fg_span span,
                                       bool (*test)(struct fg_span, const char *),
                                       const char *const *texts)
{
    while (*texts && !test(span, *texts))
        texts++;
    return *texts != NULL;
}

/* Character classes that no locale changes. */
static inline bool fg_is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static inline bool fg_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* The value of a hexadecimal digit, or -1. */
static inline int fg_hex_digit(char byte)
{
    if (fg_is_digit(byte))
        return byte - '0';
    int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The number of digits that the span starts with. */
static inline size_t fg_span_count_digits(struct fg_span span)
{
    size_t count = 0;
    while (count < span.length && fg_is_digit(span.bytes[count]))
        count++;
    return count;
}

static inline bool fg_span_is_digits(struct fg_span span)
{
    return span.length > 0 && fg_span_count_digits(span) == span.length;
}

/* The length of the run of letters, digits and `others` that starts the span. Every byte outside
 * ASCII is a letter. */
size_t fg_span_identifier_length(struct fg_span span, const char *others);

/* Bytewise order: negative, zero or positive. */
int fg_span_compare(struct fg_span a, struct fg_span b);

/* Without the spaces, tabs and carriage returns at either end. */
struct fg_span fg_span_trim(struct fg_span span);

/* Where `text` first occurs in the span, or where `byte` last does; NULL if nowhere. */
const char *fg_span_find(struct fg_span span, const char *text);
const char *fg_span_find_last(struct fg_span span, char byte);

/* Removes and returns what `rest` holds before its first `separator`, or all of it. */
struct fg_span fg_span_split(struct fg_span *rest, char separator);

/* Removes and returns the next run of bytes that are not blank; empty when there is none. */
struct fg_span fg_span_word(struct fg_span *rest);

/* What follows the last slash. */
struct fg_span fg_span_base_name(struct fg_span path);

#endif
