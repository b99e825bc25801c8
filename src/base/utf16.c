#include "utf16.h"

#include "fg/base/utf8.h"

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    BYTE_ORDER_MARK = 0xfeff,
};

static uint32_t unit_at(const char *bytes, bool is_big_endian)
{
    uint32_t first = (unsigned char)bytes[0];
    uint32_t second = (unsigned char)bytes[1];
    return is_big_endian ? first << 8 | second : second << 8 | first;
}

static bool is_among(uint32_t unit, uint32_t surrogates)
{
    return unit >> SURROGATE_BITS == surrogates >> SURROGATE_BITS;
}

size_t fg_utf16_decode(struct fg_span text, bool is_big_endian, struct fg_buffer *utf8)
{
    size_t used = 0;
    for (; text.length - used >= 2; used += 2) {
        uint32_t character = unit_at(text.bytes + used, is_big_endian);
        if (is_among(character, HIGH_SURROGATES)) {
            if (text.length - used < 4)
                break;
            uint32_t low = unit_at(text.bytes + used + 2, is_big_endian);
            if (is_among(low, LOW_SURROGATES)) {
                character = 0x10000 + ((character - HIGH_SURROGATES) << SURROGATE_BITS) +
                            (low - LOW_SURROGATES);
                used += 2;
            }
        }
        if (is_among(character, HIGH_SURROGATES) || is_among(character, LOW_SURROGATES))
            character = FG_REPLACEMENT_CHARACTER;
        if (character != BYTE_ORDER_MARK)
            fg_utf8_add(utf8, character);
    }
    return used;
}
