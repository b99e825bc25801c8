/* Objects of V8's heap, without pointer compression. A value is a tagged word; an object is the
 * address of its first byte, or 0 for none. */
#ifndef FG_LANGUAGE_V8_HEAP_H
#define FG_LANGUAGE_V8_HEAP_H

#include "../walker.h"
#include "fg/language/v8.h"

#define FG_V8_PAGE_SIZE ((uint64_t)256 << 10) /* and its alignment */
#define FG_V8_ARRAY_DATA 16     /* the offset of the elements, in every kind of array */
#define FG_V8_CHUNK_LENGTH 4096 /* in characters */

struct fg_v8_heap {
    struct fg_walk *walk;
    const struct fg_v8_layout *layout;
    /* The thread has run on since the sample. An address on its stack may be another object's by
     * now, so a function is named only if its closure and its code agree. */
    bool is_late;
    size_t counted_chunks; /* of sources, for their lines */
    size_t failure_count;  /* of what a later walk may read, so that it must not be remembered */
    unsigned char chunk[2 * FG_V8_CHUNK_LENGTH];
};

static inline bool fg_v8_is_pointer(uint64_t value)
{
    return (value & 7) == 1 && value >> 47 == 0;
}

static inline int32_t fg_v8_small_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t fg_v8_field(const struct fg_v8_heap *heap, uint64_t object, uint64_t offset)
{
    return object ? fg_walk_word(heap->walk, object + offset) : 0;
}

/* The object that `value` points to, or the copy that the collector has made of it. */
uint64_t fg_v8_any_object(const struct fg_v8_heap *heap, uint64_t value, uint16_t *type);

/* The same, if it has that instance type. */
uint64_t fg_v8_object(const struct fg_v8_heap *heap, uint64_t value, uint16_t type);

/* Whether it is in a page of the heap; for a large object, in its first. */
bool fg_v8_is_in_page(const struct fg_v8_heap *heap, uint64_t address);

/* Where the bytes of a ByteArray or a TrustedByteArray are. Zeroed is none. */
struct fg_v8_bytes {
    uint64_t address;
    uint32_t length;
};

struct fg_v8_bytes fg_v8_byte_array(const struct fg_v8_heap *heap, uint64_t value);

/* 0 beyond the array's end. */
uint64_t fg_v8_element(const struct fg_v8_heap *heap, uint64_t array, uint32_t index);

/* Zeroed unless `value` is a string that is in one piece. */
struct fg_v8_characters fg_v8_flat_string(const struct fg_v8_heap *heap, uint64_t value);

/* Adds nothing if `value` is another kind of object. False if it cannot be read. */
bool fg_v8_add_string(const struct fg_v8_heap *heap, uint64_t value, struct fg_walk_text *text);

#endif
