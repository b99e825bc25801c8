/* Searches, splits and trims spans. */
#include "fg/base/span.h"

#include "fg/base/array.h"

int fg_span_compare(struct fg_span a, struct fg_span b)
{
    size_t common = FG_MIN(a.length, b.length);
    int order = common == 0 ? 0 : memcmp(a.bytes, b.bytes, common);
    return order != 0 ? order : FG_COMPARE(a.length, b.length);
}

static bool is_padding(char byte)
{
    return fg_is_blank(byte) || byte == '\r';
}

struct fg_span fg_span_trim(struct fg_span span)
{
    while (span.length > 0 && is_padding(span.bytes[span.length - 1]))
        span.length--;
    while (span.length > 0 && is_padding(span.bytes[0]))
        span = fg_span_drop(span, 1);
    return span;
}

const char *fg_span_find(struct fg_span span, const char *text)
{
    return span.length == 0 ? NULL : memmem(span.bytes, span.length, text, strlen(text));
}

const char *fg_span_find_last(struct fg_span span, char byte)
{
#ifdef __GLIBC__
    return span.length > 0 ? memrchr(span.bytes, byte, span.length) : NULL;
#else
    for (size_t i = span.length; i > 0; i--)
        if (span.bytes[i - 1] == byte)
            return &span.bytes[i - 1];
    return NULL;
#endif
}

struct fg_span fg_span_split(struct fg_span *rest, char separator)
{
    if (rest->length == 0)
        return *rest;
    const char *found = memchr(rest->bytes, separator, rest->length);
    struct fg_span first = found ? fg_span_between(rest->bytes, found) : *rest;
    *rest = fg_span_drop(*rest, first.length + (found ? 1 : 0));
    return first;
}

struct fg_span fg_span_word(struct fg_span *rest)
{
    while (rest->length > 0 && fg_is_blank(rest->bytes[0]))
        *rest = fg_span_drop(*rest, 1);
    size_t length = 0;
    while (length < rest->length && !fg_is_blank(rest->bytes[length]))
        length++;
    struct fg_span word = fg_span_take(*rest, length);
    if (length > 0)
        *rest = fg_span_drop(*rest, length);
    return word;
}

struct fg_span fg_span_base_name(struct fg_span path)
{
    const char *slash = fg_span_find_last(path, '/');
    return slash ? fg_span_between(slash + 1, path.bytes + path.length) : path;
}

size_t fg_span_identifier_length(struct fg_span span, const char *others)
{
    size_t length = 0;
    for (; length < span.length; length++) {
        unsigned char byte = (unsigned char)span.bytes[length];
        bool is_letter = ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte >= 0x80;
        if (!is_letter && !fg_is_digit((char)byte) && !(byte && strchr(others, byte)))
            break;
    }
    return length;
}
