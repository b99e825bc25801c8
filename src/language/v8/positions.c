/* The tables are series of differences, each written with seven bits to a byte, the lowest first.
 * So they are decoded from the start. */
#include "positions.h"

#include "fg/base/memory.h"

#define CHUNK_SIZE 256

/* The longest table that a thread is halted for. */
#define MOST_TABLE_BYTES ((uint32_t)256 << 10)

/* The offset of a function's entry, which comes before its first bytecode. */
#define ENTRY_OFFSET (-1)

/* The first bytecodes are prefixes, which make the operands of the next one 2 or 4 bytes wide. */
#define PREFIX_COUNT 4

struct stream {
    struct fg_walk *walk;
    struct fg_v8_bytes rest; /* after the chunk */
    size_t next;
    size_t count;
    uint8_t chunk[CHUNK_SIZE];
};

static void open_stream(struct stream *stream, struct fg_walk *walk, struct fg_v8_bytes bytes)
{
    stream->walk = walk;
    stream->rest = (struct fg_v8_bytes){bytes.address, FG_MIN(bytes.length, MOST_TABLE_BYTES)};
    stream->next = stream->count = 0;
}

static bool take_byte(struct stream *stream, uint8_t *byte)
{
    if (stream->next == stream->count) {
        uint32_t count = FG_MIN(stream->rest.length, CHUNK_SIZE);
        if (count == 0 || !fg_walk_read(stream->walk, stream->rest.address, stream->chunk, count))
            return false;
        stream->rest.address += count;
        stream->rest.length -= count;
        stream->next = 0;
        stream->count = count;
    }
    *byte = stream->chunk[stream->next++];
    return true;
}

static bool take_number(struct stream *stream, uint64_t *number)
{
    *number = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 64 && take_byte(stream, &byte); shift += 7) {
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

struct fg_v8_position fg_v8_position_of(uint64_t bits)
{
    /* The lowest bit marks a line of V8's own source. Each field is one more than its value. */
    if (bits & 1)
        return (struct fg_v8_position){FG_V8_NO_POSITION, FG_V8_NOT_INLINED};
    return (struct fg_v8_position){(uint32_t)(bits >> 1 & 0x3fffffff) - 1,
                                   (uint32_t)(bits >> 31 & 0xffff) - 1};
}

struct fg_v8_position fg_v8_find_position(const struct fg_v8_heap *heap, struct fg_v8_bytes table,
                                          int64_t offset, bool *is_last)
{
    struct stream stream;
    open_stream(&stream, heap->walk, table);
    unsigned flag_bits = heap->layout->has_breakable_bit ? 2 : 1;
    int64_t entry_offset = ENTRY_OFFSET;
    uint64_t bits = 0;
    *is_last = false;
    for (uint64_t step, change; take_number(&stream, &step) && take_number(&stream, &change);) {
        entry_offset += (uint32_t)step >> flag_bits;
        if (entry_offset > offset)
            return fg_v8_position_of(bits);
        bits += change >> 1 ^ -(change & 1);
    }
    *is_last = true;
    bool is_whole = stream.rest.length == 0 && table.length <= MOST_TABLE_BYTES;
    return fg_v8_position_of(is_whole ? bits : 0);
}

uint32_t fg_v8_bytecode_position(const struct fg_v8_heap *heap, uint64_t bytecode, int64_t offset)
{
    uint64_t table = fg_v8_field(heap, bytecode, heap->layout->bytecode_positions);
    bool is_last;
    return fg_v8_find_position(heap, fg_v8_byte_array(heap, table), offset, &is_last).offset;
}

/* Returns its size with any prefix, or 0. */
static uint32_t skip_bytecode(struct stream *stream, const struct fg_v8_layout *layout)
{
    uint8_t bytecode;
    if (!take_byte(stream, &bytecode))
        return 0;
    bool has_prefix = bytecode < PREFIX_COUNT;
    uint32_t widening = !has_prefix ? 0 : bytecode % 2 == 0 ? 1 : 3;
    if ((has_prefix && !take_byte(stream, &bytecode)) || bytecode >= FG_V8_MOST_BYTECODES)
        return 0;
    uint32_t sizes = layout->bytecode_sizes[bytecode];
    uint32_t size = sizes % 16 + sizes / 16 * widening;
    for (uint32_t taken = 1; taken < size; taken++)
        if (!take_byte(stream, &bytecode))
            return 0;
    return size > 0 ? size + has_prefix : 0;
}

uint32_t fg_v8_baseline_position(const struct fg_v8_heap *heap, uint64_t bytecode,
                                 struct fg_v8_bytes table, uint64_t offset)
{
    struct stream sizes;
    struct stream bytecodes;
    uint32_t length = (uint32_t)fg_v8_small_integer(fg_v8_field(heap, bytecode, sizeof(uint64_t)));
    open_stream(&sizes, heap->walk, table);
    open_stream(&bytecodes, heap->walk,
                (struct fg_v8_bytes){bytecode + heap->layout->bytecode_data, length});
    int64_t current = ENTRY_OFFSET;
    for (uint64_t end = 0, size; take_number(&sizes, &size);) {
        end += size;
        if (end > offset)
            return fg_v8_bytecode_position(heap, bytecode, current);
        uint32_t step = current == ENTRY_OFFSET ? 1 : skip_bytecode(&bytecodes, heap->layout);
        if (step == 0)
            break;
        current += step;
    }
    return FG_V8_NO_POSITION;
}
