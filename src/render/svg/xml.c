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

void fg_xml_add_text(struct fg_buffer *buffer, struct fg_span text)
{
    while (text.length > 0) {
        uint32_t character = fg_utf8_next(&text);
        if (character < FG_COUNT(entities) && entities[character])
            fg_buffer_add_text(buffer, entities[character]);
        else if (fg_is_control(character) || character == 0xfffe || character == 0xffff)
            fg_utf8_add(buffer, FG_REPLACEMENT_CHARACTER);
        else
            fg_utf8_add(buffer, character);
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
