/* Escapes text and formats lengths for XML. */
#include "xml.h"

#include <math.h>

#include "fg/base/utf8.h"
#include "fg/profile/weight.h"

static const char *const entities[] = {
    ['"'] = "&quot;",
    ['&'] = "&amp;",
    ['<'] = "&lt;",
    ['>'] = "&gt;",
};

static uint32_t legible(uint32_t character)
{
    bool is_forbidden = fg_is_control(character) || character == 0xfffe || character == 0xffff;
    return is_forbidden ? FG_REPLACEMENT_CHARACTER : character;
}

void fg_add_legible(struct fg_buffer *buffer, struct fg_span text)
{
    size_t plain = fg_plain_length(text);
    fg_buffer_add(buffer, fg_span_take(text, plain));
    for (text = fg_span_drop(text, plain); text.length > 0;)
        fg_utf8_add(buffer, legible(fg_utf8_next(&text)));
}

void fg_xml_add_text(struct fg_buffer *buffer, struct fg_span text)
{
    while (text.length > 0) {
        uint32_t character = fg_utf8_next(&text);
        if (character < FG_COUNT(entities) && entities[character])
            fg_buffer_add_text(buffer, entities[character]);
        else
            fg_utf8_add(buffer, legible(character));
    }
}

void fg_xml_add_attribute(struct fg_buffer *buffer, const char *name, const char *value)
{
    fg_buffer_printf(buffer, " %s=\"", name);
    fg_xml_add_text(buffer, fg_span_of(value));
    fg_buffer_add_byte(buffer, '"');
}

void fg_xml_add_length(struct fg_buffer *buffer, double pixels)
{
    fg_add_weight(buffer, fg_weight_of((uint64_t)round(pixels * 100)) / 100);
}
