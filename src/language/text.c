/* Puts names together from a process's strings. No library may be called in the agent's signal
 * handler, so the conversion to UTF-8 is done here. */
#include "fg/base/memory.h"
#include "walker.h"

#define CHUNK_SIZE 256
#define REPLACEMENT_CHARACTER 0xfffd

void fg_walk_text_add(struct fg_walk_text *text, struct fg_span span)
{
    size_t length = FG_MIN(span.length, sizeof(text->bytes) - text->length);
    if (length > 0)
        memcpy(text->bytes + text->length, span.bytes, length);
    text->length += length;
}

void fg_walk_text_add_decimal(struct fg_walk_text *text, uint64_t number)
{
    char digits[20];
    size_t first = sizeof(digits);
    do
        digits[--first] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    fg_walk_text_add(text, (struct fg_span){digits + first, sizeof(digits) - first});
}

static bool is_surrogate(uint32_t unit)
{
    return unit >= 0xd800 && unit <= 0xdfff;
}

static void add_character(struct fg_walk_text *text, uint32_t character)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (character > 0x10ffff || is_surrogate(character))
        character = REPLACEMENT_CHARACTER;
    size_t length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    if (length > sizeof(text->bytes) - text->length)
        return;
    char *bytes = text->bytes + text->length;
    for (size_t index = length; --index > 0; character >>= 6)
        bytes[index] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(leads[length] | character);
    text->length += length;
}

/* `high` is the first half of a pair of surrogates that is not complete yet, or 0. */
static void add_utf16_unit(struct fg_walk_text *text, uint32_t unit, uint32_t *high)
{
    bool is_high = is_surrogate(unit) && unit < 0xdc00;
    if (*high != 0 && is_surrogate(unit) && !is_high)
        unit = 0x10000 + ((*high & 0x3ff) << 10 | (unit & 0x3ff));
    else if (*high != 0)
        add_character(text, *high);
    *high = is_high ? unit : 0;
    if (!is_high)
        add_character(text, unit);
}

bool fg_walk_read_text(struct fg_walk *walk, uint64_t address, uint64_t count,
                       enum fg_encoding encoding, struct fg_walk_text *text)
{
    size_t width = encoding == FG_ENCODING_UTF_32 ? 4 : encoding == FG_ENCODING_UTF_16 ? 2 : 1;
    size_t size = FG_MIN(count, sizeof(text->bytes) - text->length) * width;
    uint32_t high = 0;
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        char chunk[CHUNK_SIZE];
        size_t length = FG_MIN(size - done, sizeof(chunk));
        if (!fg_walk_read(walk, address + done, chunk, length))
            return false;
        if (encoding == FG_ENCODING_BYTES)
            fg_walk_text_add(text, (struct fg_span){chunk, length});
        for (size_t offset = 0; encoding != FG_ENCODING_BYTES && offset < length; offset += width) {
            uint32_t unit = 0;
            memcpy(&unit, chunk + offset, width);
            if (encoding == FG_ENCODING_UTF_16)
                add_utf16_unit(text, unit, &high);
            else
                add_character(text, unit);
        }
    }
    if (high != 0)
        add_character(text, high);
    return true;
}
