#include "fg/base/utf8.h"

/* The length of the valid sequence that starts `text`, or 0. */
static size_t decode(struct fg_span text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (length > text.length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    *character = value;
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < smallest[length] || value > 0x10ffff || is_surrogate ? 0 : length;
}

uint32_t fg_utf8_next(struct fg_span *rest)
{
    uint32_t character;
    size_t length = decode(*rest, &character);
    *rest = fg_span_drop(*rest, FG_MAX(length, 1));
    return length > 0 ? character : FG_REPLACEMENT_CHARACTER;
}

void fg_utf8_add(struct fg_buffer *buffer, uint32_t character)
{
    static const unsigned lead[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    fg_buffer_add_byte(buffer, (char)(lead[following] | character >> (6 * following)));
    while (following-- > 0)
        fg_buffer_add_byte(buffer, (char)(0x80 | (character >> (6 * following) & 0x3f)));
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
        size_t length = decode(text, &character);
        if (length > 0 && !fg_is_control(character)) {
            fg_buffer_add(buffer, fg_span_take(text, length));
            text = fg_span_drop(text, length);
        } else {
            fg_buffer_printf(buffer, "\\x%02x", (unsigned char)text.bytes[0]);
            text = fg_span_drop(text, 1);
        }
    }
}
