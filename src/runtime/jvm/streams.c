/* UNSIGNED5 writes a number in one to five bytes. A byte of 192 or more says that another follows,
 * and each byte counts 64 times as much as the one before. From Java 20 on no byte is zero: each
 * stands for one less than its value. */
#include "streams.h"

#include "fg/base/utf8.h"

#define FIRST_VERSION_WITHOUT_ZEROS 20
#define LONGEST_NUMBER 5
#define FIRST_HIGH_BYTE 192
#define BITS_PER_BYTE 6

/* In a table of lines, any other byte holds a step of the index and a step of the line. */
#define END_OF_LINES 0
#define LONG_STEPS 0xff
#define LINE_BITS 3

#define HIGH_SURROGATES 0xd800
#define LOW_SURROGATES 0xdc00
#define SURROGATE_BITS 10
#define SURROGATE_LENGTH 3 /* in modified UTF-8 */

static unsigned next_byte(struct fg_jvm_stream *stream)
{
    stream->has_failed |= stream->rest.length == 0;
    if (stream->has_failed)
        return 0;
    unsigned byte = (unsigned char)stream->rest.bytes[0];
    stream->rest = fg_span_drop(stream->rest, 1);
    return byte;
}

uint32_t fg_jvm_next_number(struct fg_jvm_stream *stream)
{
    unsigned excluded = stream->version >= FIRST_VERSION_WITHOUT_ZEROS;
    uint32_t number = 0;
    for (unsigned index = 0, byte = FIRST_HIGH_BYTE;
         index < LONGEST_NUMBER && byte >= FIRST_HIGH_BYTE; index++) {
        byte = next_byte(stream);
        stream->has_failed |= byte < excluded;
        number += (byte - excluded) << (BITS_PER_BYTE * index);
    }
    return stream->has_failed ? 0 : number;
}

/* The sign is in the lowest bit. */
static uint32_t next_signed(struct fg_jvm_stream *stream)
{
    uint32_t number = fg_jvm_next_number(stream);
    return number >> 1 ^ -(number & 1);
}

/* The entries need not be in order. */
unsigned fg_jvm_line_of(struct fg_jvm_stream table, uint32_t index)
{
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (unsigned byte; (byte = next_byte(&table)) != END_OF_LINES;) {
        start += byte == LONG_STEPS ? next_signed(&table) : byte >> LINE_BITS;
        line += byte == LONG_STEPS ? next_signed(&table) : byte % (1 << LINE_BITS);
        if (table.has_failed)
            return 0;
        if (start == index)
            return line;
        if (start < index && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line;
}

bool fg_jvm_scope_at(struct fg_jvm_stream scopes, uint32_t offset, struct fg_jvm_scope *scope)
{
    if (offset == 0 || offset >= scopes.rest.length)
        return false;
    scopes.rest = fg_span_drop(scopes.rest, offset);
    scope->caller = fg_jvm_next_number(&scopes);
    scope->method = fg_jvm_next_number(&scopes);
    /* It is stored plus one, and -1 stands for the method's entry. */
    uint32_t stored = fg_jvm_next_number(&scopes);
    scope->index = stored - (stored > 0);
    return !scopes.has_failed && scope->caller < offset && scope->method > 0;
}

static bool is_surrogate(uint32_t unit, uint32_t kind)
{
    return unit >> SURROGATE_BITS == kind >> SURROGATE_BITS;
}

/* Adds the character that starts with `unit`, and says whether `next` is part of it. */
static bool add_units(struct fg_buffer *text, uint32_t unit, uint32_t next)
{
    bool is_high = is_surrogate(unit, HIGH_SURROGATES);
    bool is_pair = is_high && is_surrogate(next, LOW_SURROGATES);
    if (is_pair)
        unit = 0x10000 + ((unit - HIGH_SURROGATES) << SURROGATE_BITS) + next - LOW_SURROGATES;
    else if (unit == 0 || is_high || is_surrogate(unit, LOW_SURROGATES))
        unit = FG_REPLACEMENT_CHARACTER;
    fg_utf8_add(text, unit);
    return is_pair;
}

/* The code unit at `index`, if it takes three bytes that start as a surrogate's do; or 0. */
static uint32_t long_unit_at(struct fg_span symbol, size_t index)
{
    if (index + SURROGATE_LENGTH > symbol.length || symbol.bytes[index] != '\xed')
        return 0;
    return 0xd000 | (symbol.bytes[index + 1] & 0x3f) << 6 | (symbol.bytes[index + 2] & 0x3f);
}

void fg_jvm_add_symbol(struct fg_buffer *text, struct fg_span symbol)
{
    for (size_t index = 0; index < symbol.length;) {
        uint32_t unit = long_unit_at(symbol, index);
        if (unit == 0)
            fg_buffer_add_byte(text, symbol.bytes[index++]);
        else if (add_units(text, unit, long_unit_at(symbol, index + SURROGATE_LENGTH)))
            index += SURROGATE_LENGTH + SURROGATE_LENGTH;
        else
            index += SURROGATE_LENGTH;
    }
}

void fg_jvm_add_string(struct fg_buffer *text, struct fg_span bytes, bool is_utf16)
{
    size_t width = is_utf16 ? sizeof(uint16_t) : 1;
    for (size_t index = 0; index + width <= bytes.length; index += width) {
        uint16_t units[2] = {0};
        memcpy(units, bytes.bytes + index,
               is_utf16 && index + sizeof(units) <= bytes.length ? sizeof(units) : width);
        index += add_units(text, units[0], units[1]) ? width : 0;
    }
}

void fg_jvm_add_class_name(struct fg_buffer *text, struct fg_span symbol)
{
    size_t start = text->count;
    fg_jvm_add_symbol(text, symbol);
    for (size_t index = start; index < text->count; index++) {
        struct fg_span rest = fg_span_drop(fg_buffer_span(text), index);
        if (rest.bytes[0] == '/')
            text->items[index] = '.';
        else if (fg_span_starts_with(rest, "+0x")) /* the address of a hidden class */
            text->items[index] = '/';
    }
}
