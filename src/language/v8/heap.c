/* Reads objects and strings. An object's first word points to its map, which has its instance type.
 * While the collector moves an object, that word is the untagged address of the copy, and any
 * pointer may lead to either. */
#include "heap.h"

#define MAP_INSTANCE_TYPE 12
#define ARRAY_LENGTH 8

/* The instance type of a string. */
#define FIRST_OTHER_TYPE 0x80
#define REPRESENTATION_MASK 0x07
#define ONE_BYTE_BIT 0x08
#define UNCACHED_BIT 0x10 /* only a virtual method knows where an external string's data is */

enum representation {
    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5
};

/* What these two fields hold depends on the representation. */
#define STRING_FIRST 16
#define STRING_SECOND 24

#define MOST_INDIRECTIONS 4
#define MOST_PIECES 64

uint64_t fg_v8_any_object(const struct fg_v8_heap *heap, uint64_t value, uint16_t *type)
{
    if (!fg_v8_is_pointer(value))
        return 0;
    uint64_t object = value - 1;
    uint64_t map = fg_v8_field(heap, object, 0);
    if (fg_v8_is_pointer(map + 1)) {
        object = map;
        map = fg_v8_field(heap, object, 0);
    }
    bool is_read = fg_v8_is_pointer(map) &&
                   fg_walk_read(heap->walk, map - 1 + MAP_INSTANCE_TYPE, type, sizeof(*type));
    return is_read ? object : 0;
}

uint64_t fg_v8_object(const struct fg_v8_heap *heap, uint64_t value, uint16_t type)
{
    uint16_t found;
    uint64_t object = fg_v8_any_object(heap, value, &found);
    return object && found == type ? object : 0;
}

/* A page begins with its flags or its size. Then it has an address within itself, or from node 24
 * on a pointer to something that has. */
bool fg_v8_is_in_page(const struct fg_v8_heap *heap, uint64_t address)
{
    uint64_t page = address - address % FG_V8_PAGE_SIZE;
    uint64_t words[4];
    if (!fg_walk_read(heap->walk, page, words, sizeof(words)) || words[0] > UINT32_MAX)
        return false;
    return words[1] == page || words[3] - page < FG_V8_PAGE_SIZE ||
           (fg_v8_is_pointer(words[1] + 1) && fg_v8_field(heap, words[1], sizeof(page)) == page);
}

static uint32_t array_length(const struct fg_v8_heap *heap, uint64_t array)
{
    int32_t length = fg_v8_small_integer(fg_v8_field(heap, array, ARRAY_LENGTH));
    return length > 0 ? (uint32_t)length : 0;
}

struct fg_v8_bytes fg_v8_byte_array(const struct fg_v8_heap *heap, uint64_t value)
{
    const uint16_t *types = heap->layout->byte_array_types;
    uint16_t type;
    uint64_t array = fg_v8_any_object(heap, value, &type);
    if (!array || (type != types[0] && type != types[1]))
        return (struct fg_v8_bytes){0};
    return (struct fg_v8_bytes){array + FG_V8_ARRAY_DATA, array_length(heap, array)};
}

uint64_t fg_v8_element(const struct fg_v8_heap *heap, uint64_t array, uint32_t index)
{
    if (index >= array_length(heap, array))
        return 0;
    return fg_v8_field(heap, array, FG_V8_ARRAY_DATA + index * sizeof(uint64_t));
}

static uint32_t string_length(const struct fg_v8_heap *heap, uint64_t string)
{
    return (uint32_t)fg_walk_number(heap->walk, string + FG_V8_STRING_LENGTH, sizeof(uint32_t));
}

struct fg_v8_characters fg_v8_flat_string(const struct fg_v8_heap *heap, uint64_t value)
{
    uint64_t start = 0;
    uint32_t length = 0;
    for (size_t depth = 0; depth < MOST_INDIRECTIONS; depth++) {
        uint16_t type;
        uint64_t string = fg_v8_any_object(heap, value, &type);
        if (!string || type >= FIRST_OTHER_TYPE)
            break;
        uint32_t own_length = string_length(heap, string);
        if (depth == 0)
            length = own_length;
        /* The first part of a concatenation is all of it, once it has been flattened. */
        if (start + length > own_length)
            break;
        uint32_t width = type & ONE_BYTE_BIT ? 1 : 2;
        enum representation representation = type & REPRESENTATION_MASK;
        if (representation == SEQUENTIAL || representation == EXTERNAL) {
            if (representation == EXTERNAL && type & UNCACHED_BIT)
                break;
            uint64_t data = representation == SEQUENTIAL ? string + STRING_FIRST
                                                         : fg_v8_field(heap, string, STRING_SECOND);
            return (struct fg_v8_characters){data + start * width, string, own_length, length,
                                             width};
        }
        if (representation == SLICED)
            start += (uint32_t)fg_v8_small_integer(fg_v8_field(heap, string, STRING_SECOND));
        value = fg_v8_field(heap, string, STRING_FIRST);
    }
    return (struct fg_v8_characters){0};
}

bool fg_v8_add_string(const struct fg_v8_heap *heap, uint64_t value, struct fg_walk_text *text)
{
    uint64_t pieces[MOST_PIECES + 1];
    size_t count = 0;
    pieces[count++] = value;
    for (size_t turn = 0; count > 0 && turn < MOST_PIECES; turn++) {
        uint16_t type;
        value = pieces[--count];
        uint64_t string = fg_v8_any_object(heap, value, &type);
        if (!string || type >= FIRST_OTHER_TYPE)
            return turn == 0 && (string || (uint32_t)value == 0);
        if ((type & REPRESENTATION_MASK) == CONS) {
            pieces[count++] = fg_v8_field(heap, string, STRING_SECOND);
            pieces[count++] = fg_v8_field(heap, string, STRING_FIRST);
            continue;
        }
        struct fg_v8_characters flat = fg_v8_flat_string(heap, value);
        enum fg_encoding encoding = flat.width == 1 ? FG_ENCODING_LATIN_1 : FG_ENCODING_UTF_16;
        if (!flat.width ||
            !fg_walk_read_text(heap->walk, flat.address, flat.length, encoding, text))
            return false;
    }
    return true;
}
