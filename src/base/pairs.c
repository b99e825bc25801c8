/* Splits, encodes and decodes key=value words. */
#include "fg/base/pairs.h"

bool fg_pairs_next(struct fg_span *rest, struct fg_span *key, struct fg_span *value)
{
    for (struct fg_span word; (word = fg_span_word(rest)).length > 0;) {
        *value = word;
        *key = fg_span_split(value, '=');
        if (key->length > 0 && key->length < word.length)
            return true;
    }
    return false;
}

void fg_pairs_decode(struct fg_buffer *buffer, struct fg_span value)
{
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.bytes[i];
        if (byte == '%' && i + 2 < value.length) {
            int high = fg_hex_digit(value.bytes[i + 1]);
            int low = fg_hex_digit(value.bytes[i + 2]);
            if (high >= 0 && low >= 0) {
                byte = (char)(high << 4 | low);
                i += 2;
            }
        }
        fg_buffer_add_byte(buffer, byte);
    }
}

void fg_pairs_add(struct fg_buffer *buffer, const char *key, struct fg_span value)
{
    fg_buffer_add_byte(buffer, ' ');
    fg_buffer_add_text(buffer, key);
    fg_buffer_add_byte(buffer, '=');
    for (size_t i = 0; i < value.length; i++) {
        unsigned char byte = (unsigned char)value.bytes[i];
        if (byte <= ' ' || byte > '~' || byte == '%' || byte == ';')
            fg_buffer_printf(buffer, "%%%02X", byte);
        else
            fg_buffer_add_byte(buffer, (char)byte);
    }
}

void fg_pairs_add_number(struct fg_buffer *buffer, const char *key, uint64_t value)
{
    fg_buffer_printf(buffer, " %s=", key);
    fg_buffer_add_decimal(buffer, value);
}
