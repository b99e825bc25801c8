/* Decodes and encodes UTF-8 with libunistring, and escapes control characters. */
#include "fg/base/utf8.h"

#include <unistr.h>

#define LONGEST_SEQUENCE 4

/* The length of the valid sequence that starts `text`, or a negative number. */
static int decode(struct fg_span text, uint32_t *character)
{
    return u8_mbtoucr(character, (const uint8_t *)text.bytes, text.length);
}

uint32_t fg_utf8_next(struct fg_span *rest)
{
    uint32_t character;
    int length = decode(*rest, &character);
    *rest = fg_span_drop(*rest, (size_t)FG_MAX(length, 1));
    return character;
}

void fg_utf8_add(struct fg_buffer *buffer, uint32_t character)
{
    FG_ARRAY_RESERVE(buffer, buffer->count + LONGEST_SEQUENCE);
    buffer->count +=
        (size_t)u8_uctomb((uint8_t *)buffer->items + buffer->count, character, LONGEST_SEQUENCE);
}

bool fg_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

size_t fg_plain_length(struct fg_span text)
{
    size_t length = 0;
    while (length < text.length && text.bytes[length] >= ' ' && text.bytes[length] <= '~')
        length++;
    return length;
}

void fg_add_printable(struct fg_buffer *buffer, struct fg_span text)
{
    while (text.length > 0) {
        size_t plain = fg_plain_length(text);
        fg_buffer_add(buffer, fg_span_take(text, plain));
        text = fg_span_drop(text, plain);
        if (text.length == 0)
            break;
        uint32_t character;
        int length = decode(text, &character);
        if (length > 0 && !fg_is_control(character)) {
            fg_buffer_add(buffer, fg_span_take(text, (size_t)length));
            text = fg_span_drop(text, (size_t)length);
        } else {
            fg_buffer_printf(buffer, "\\x%02x", (unsigned char)text.bytes[0]);
            text = fg_span_drop(text, 1);
        }
    }
}
