/* Decodes the values in a chunk as its metadata describes them. Nothing is built for a constant
 * until it is asked for: the pools hold only where each one starts. */
#include "chunk.h"

#include <unistr.h>

#include "fg/base/utf8.h"

/* Real recordings stay under a tenth of this allowance. */
#define BASE_WORK ((uint64_t)32 << 20)
#define WORK_PER_BYTE 128

#define CONSTANT_LIMIT 16000000

enum string_form {
    NULL_STRING,
    EMPTY_STRING,
    STRING_KEY,
    UTF8,
    UTF16,
    LATIN1
};

void fg_jfr_refuse(struct fg_jfr_chunk *chunk, const char *problem)
{
    if (!chunk->problem)
        chunk->problem = problem;
}

void fg_jfr_spend(struct fg_jfr_chunk *chunk, uint64_t work)
{
    chunk->work += work;
    if (chunk->work > BASE_WORK + WORK_PER_BYTE * chunk->position)
        fg_jfr_refuse(chunk, "expands past the limit of 128 times the size of the input");
}

static void overrun(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor)
{
    fg_jfr_refuse(chunk, "is damaged: a value runs past the end of its record");
    cursor->at = cursor->end;
}

uint64_t fg_jfr_take_integer(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor)
{
    uint64_t number;
    if (fg_jfr_try_integer(cursor, &number))
        return number;
    overrun(chunk, cursor);
    return 0;
}

size_t fg_jfr_take_count(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor)
{
    uint64_t count = fg_jfr_take_integer(chunk, cursor);
    if (count > (size_t)(cursor->end - cursor->at))
        overrun(chunk, cursor);
    return chunk->problem ? 0 : count;
}

static struct fg_span take_bytes(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                                 size_t length)
{
    if (length > (size_t)(cursor->end - cursor->at)) {
        overrun(chunk, cursor);
        return fg_span_of("");
    }
    cursor->at += length;
    return (struct fg_span){(const char *)cursor->at - length, length};
}

static uint8_t take_byte(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor)
{
    return (uint8_t)take_bytes(chunk, cursor, 1).bytes[0];
}

/* Adds the character that `units` start with, and returns how many of them it takes. */
static size_t add_utf16(struct fg_buffer *text, const uint16_t *units, size_t count)
{
    uint32_t character;
    int length = u16_mbtoucr(&character, units, count);
    fg_utf8_add(text, character);
    return (size_t)FG_MAX(length, 1);
}

static void take_utf16(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor, size_t count,
                       struct fg_buffer *text)
{
    uint16_t units[2] = {0};
    size_t held = 0;
    while (count > 0 || held > 0) {
        for (; held < FG_COUNT(units) && count > 0; count--)
            units[held++] = (uint16_t)fg_jfr_take_integer(chunk, cursor);
        held -= text ? add_utf16(text, units, held) : held;
        units[0] = units[1];
    }
}

/* HotSpot writes modified UTF-8, in which a character past U+FFFF is two encoded surrogates. */
static void add_utf8(struct fg_buffer *text, struct fg_span rest)
{
    for (const char *lead; (lead = memchr(rest.bytes, 0xed, rest.length));) {
        fg_buffer_add(text, fg_span_between(rest.bytes, lead));
        rest = fg_span_drop(rest, (size_t)(lead - rest.bytes));
        const uint8_t *bytes = (const uint8_t *)lead;
        bool is_pair =
            rest.length >= 6 && bytes[1] >> 4 == 0xa && bytes[3] == 0xed && bytes[4] >> 4 == 0xb;
        if (is_pair) {
            uint16_t units[2];
            for (size_t i = 0; i < FG_COUNT(units); i++)
                units[i] =
                    (uint16_t)(0xd000 | (bytes[3 * i + 1] & 0x3f) << 6 | (bytes[3 * i + 2] & 0x3f));
            add_utf16(text, units, FG_COUNT(units));
        } else {
            fg_buffer_add_byte(text, *lead);
        }
        rest = fg_span_drop(rest, is_pair ? 6 : 1);
    }
    fg_buffer_add(text, rest);
}

/* With no `text`, this only skips the string. */
bool fg_jfr_take_string(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                        struct fg_buffer *text)
{
    enum string_form form = take_byte(chunk, cursor);
    if (form == STRING_KEY)
        fg_jfr_take_integer(chunk, cursor);
    else if (form > LATIN1)
        fg_jfr_refuse(chunk, "is damaged: a string has an unknown encoding");
    if (form < UTF8 || form > LATIN1)
        return form == EMPTY_STRING;

    size_t length = fg_jfr_take_count(chunk, cursor);
    if (text || form == UTF16)
        fg_jfr_spend(chunk, length);
    if (form == UTF16) {
        take_utf16(chunk, cursor, length, text);
        return true;
    }
    struct fg_span bytes = take_bytes(chunk, cursor, length);
    if (text && form == UTF8)
        add_utf8(text, bytes);
    for (size_t i = 0; text && form == LATIN1 && i < bytes.length; i++)
        fg_utf8_add(text, (uint8_t)bytes.bytes[i]);
    return true;
}

static void skip_object(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                        const struct fg_jfr_type *type, int depth, struct fg_jfr_object *object);

/* Every value takes at least a byte or is a problem, so this ends within the bytes that there are.
 */
// NOLINTNEXTLINE(misc-no-recursion): skip_object limits the depth
static void skip_value(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                       const struct fg_jfr_member *member, int depth)
{
    static const size_t sizes[] = {[FG_JFR_BYTE] = 1, [FG_JFR_FLOAT] = 4, [FG_JFR_DOUBLE] = 8};
    enum fg_jfr_encoding encoding = member->is_key ? FG_JFR_LONG : member->type->encoding;
    size_t count = 1;
    if (member->is_array) {
        count = fg_jfr_take_count(chunk, cursor);
        fg_jfr_spend(chunk, count);
    }
    for (; count > 0 && !chunk->problem; count--) {
        if (encoding == FG_JFR_OBJECT)
            skip_object(chunk, cursor, member->type, depth + 1, NULL);
        else if (encoding == FG_JFR_STRING)
            fg_jfr_take_string(chunk, cursor, NULL);
        else if (sizes[encoding] > 0)
            take_bytes(chunk, cursor, sizes[encoding]);
        else
            fg_jfr_take_integer(chunk, cursor);
    }
}

/* Notes in `object`, unless that is NULL, where each field starts. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void skip_object(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor,
                        const struct fg_jfr_type *type, int depth, struct fg_jfr_object *object)
{
    if (depth > FG_JFR_NESTING_LIMIT)
        fg_jfr_refuse(chunk, "has objects nested past the limit of 32");
    if (type->members.count == 0)
        fg_jfr_refuse(chunk, "is damaged: a value has a type with no fields");
    fg_jfr_spend(chunk, type->members.count);
    struct fg_jfr_cursor rest = *cursor;
    for (size_t i = 0; i < type->members.count && !chunk->problem; i++) {
        const struct fg_jfr_member *member = &type->members.items[i];
        if (object)
            object->fields[member->field] = (struct fg_jfr_value){member, rest};
        const uint8_t *start = rest.at;
        uint64_t unused;
        if (member->is_one_integer && fg_jfr_try_integer(&rest, &unused))
            continue;
        cursor->at = start;
        skip_value(chunk, cursor, member, depth);
        rest.at = cursor->at;
    }
    cursor->at = rest.at;
}

/* Returns how many constants the pool has. Of two with one key, the JDK too keeps the earlier. */
static size_t read_pool(struct fg_jfr_chunk *chunk, struct fg_jfr_cursor *cursor, size_t room)
{
    struct fg_jfr_type *type = fg_map_pointer(&chunk->types, fg_jfr_take_integer(chunk, cursor));
    size_t count = fg_jfr_take_count(chunk, cursor);
    if (!type || count > room) {
        fg_jfr_refuse(chunk, type ? "passes the limit of 16,000,000 constants"
                                  : "is damaged: a constant pool has an unknown type");
        return 0;
    }
    for (size_t i = 0; i < count && !chunk->problem; i++) {
        struct fg_map_entry *entry =
            fg_map_put(&type->constants, fg_jfr_take_integer(chunk, cursor));
        if (entry->number == 0)
            entry->number = (uint64_t)((const char *)cursor->at - chunk->checkpoints.items);
        skip_value(chunk, cursor, &type->whole, 0);
    }
    return count;
}

void fg_jfr_read_constants(struct fg_jfr_chunk *chunk)
{
    struct fg_jfr_cursor rest = fg_jfr_cursor_of(fg_buffer_span(&chunk->checkpoints));
    size_t room = CONSTANT_LIMIT;
    while (rest.at < rest.end && !chunk->problem) {
        /* Each size was checked when its record was copied. */
        struct fg_jfr_cursor cursor = rest;
        rest.at += fg_jfr_take_integer(chunk, &cursor);
        cursor.end = rest.at;
        /* Its type, start, duration and distance to the checkpoint before it; then its flags. */
        for (int i = 0; i < 4; i++)
            fg_jfr_take_integer(chunk, &cursor);
        take_byte(chunk, &cursor);
        for (size_t left = fg_jfr_take_count(chunk, &cursor); left > 0 && !chunk->problem; left--)
            room -= read_pool(chunk, &cursor, room);
        if (cursor.at != cursor.end)
            fg_jfr_refuse(chunk, "is damaged: a checkpoint is longer than its constants");
    }
}

struct fg_jfr_value fg_jfr_constant(const struct fg_jfr_chunk *chunk,
                                    const struct fg_jfr_type *type,
                                    const struct fg_map_entry *entry)
{
    struct fg_span bytes = fg_span_drop(fg_buffer_span(&chunk->checkpoints), entry->number);
    return (struct fg_jfr_value){&type->whole, fg_jfr_cursor_of(bytes)};
}

static struct fg_jfr_value find_constant(struct fg_jfr_chunk *chunk, const struct fg_jfr_type *type,
                                         struct fg_jfr_cursor key)
{
    const struct fg_map_entry *entry =
        fg_map_find(&type->constants, fg_jfr_take_integer(chunk, &key));
    return entry ? fg_jfr_constant(chunk, type, entry) : (struct fg_jfr_value){0};
}

struct fg_jfr_value fg_jfr_resolve(struct fg_jfr_chunk *chunk, struct fg_jfr_value value)
{
    if (!value.member || value.member->is_array || chunk->problem)
        return (struct fg_jfr_value){0};
    return value.member->is_key ? find_constant(chunk, value.member->type, value.bytes) : value;
}

static bool take_object(struct fg_jfr_chunk *chunk, struct fg_jfr_value *value,
                        struct fg_jfr_object *object)
{
    for (size_t i = 0; i < FG_COUNT(object->fields); i++)
        object->fields[i].member = NULL;
    if (!value->member || value->member->type->encoding != FG_JFR_OBJECT)
        return false;
    skip_object(chunk, &value->bytes, value->member->type, 0, object);
    return true;
}

bool fg_jfr_object(struct fg_jfr_chunk *chunk, struct fg_jfr_value value,
                   struct fg_jfr_object *object)
{
    value = fg_jfr_resolve(chunk, value);
    return take_object(chunk, &value, object);
}

bool fg_jfr_integer(struct fg_jfr_chunk *chunk, struct fg_jfr_value value, int64_t *number)
{
    value = fg_jfr_resolve(chunk, value);
    if (!value.member)
        return false;
    bool is_unsigned = value.member->is_unsigned;
    uint64_t bits;
    switch (value.member->type->encoding) {
    case FG_JFR_BYTE:
        *number = take_byte(chunk, &value.bytes);
        return true;
    case FG_JFR_SHORT:
        bits = fg_jfr_take_integer(chunk, &value.bytes);
        *number = is_unsigned ? (int64_t)(uint16_t)bits : (int16_t)bits;
        return true;
    case FG_JFR_INT:
        bits = fg_jfr_take_integer(chunk, &value.bytes);
        *number = is_unsigned ? (int64_t)(uint32_t)bits : (int32_t)bits;
        return *number != INT32_MIN;
    case FG_JFR_LONG:
        *number = (int64_t)fg_jfr_take_integer(chunk, &value.bytes);
        return *number != INT64_MIN;
    default:
        return false;
    }
}

bool fg_jfr_add_text(struct fg_jfr_chunk *chunk, struct fg_jfr_value value, struct fg_buffer *text)
{
    for (int depth = 0; depth <= FG_JFR_NESTING_LIMIT; depth++) {
        value = fg_jfr_resolve(chunk, value);
        if (!value.member)
            return false;
        const struct fg_jfr_type *type = value.member->type;
        struct fg_jfr_cursor rest = value.bytes;
        if (type->encoding == FG_JFR_OBJECT && type->members.count == 1)
            value.member = &type->members.items[0];
        else if (type->encoding != FG_JFR_STRING)
            return false;
        else if (take_byte(chunk, &rest) == STRING_KEY)
            value = find_constant(chunk, type, rest);
        else
            return fg_jfr_take_string(chunk, &value.bytes, text);
    }
    fg_jfr_refuse(chunk, "is damaged: a string refers to itself");
    return false;
}

struct fg_jfr_array fg_jfr_array(struct fg_jfr_chunk *chunk, struct fg_jfr_value value)
{
    if (!value.member || !value.member->is_array)
        return (struct fg_jfr_array){0};
    struct fg_jfr_array array = {*value.member, value.bytes};
    array.element.is_array = false;
    array.count = fg_jfr_take_count(chunk, &array.bytes);
    return array;
}

bool fg_jfr_next_object(struct fg_jfr_chunk *chunk, struct fg_jfr_array *array,
                        struct fg_jfr_object *object)
{
    if (array->count == 0 || chunk->problem)
        return false;
    array->count--;
    struct fg_jfr_value value = {&array->element, array->bytes};
    if (!array->element.is_key && take_object(chunk, &value, object)) {
        array->bytes = value.bytes;
    } else {
        fg_jfr_object(chunk, value, object);
        skip_value(chunk, &array->bytes, &array->element, 0);
    }
    return true;
}
