/* The tables are series of differences, so they are decoded from the start. */
#include "positions.h"

#include "stream.h"

/* The offset of a function's entry, which comes before its first bytecode. */
#define ENTRY_OFFSET (-1)

/* The first bytecodes are prefixes, which make the operands of the next one 2 or 4 bytes wide. */
#define PREFIX_COUNT 4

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
    struct fg_v8_stream stream;
    fg_v8_open_stream(&stream, heap->walk, table, 0);
    unsigned flag_bits = heap->layout->has_breakable_bit ? 2 : 1;
    int64_t entry_offset = ENTRY_OFFSET;
    uint64_t bits = 0;
    *is_last = false;
    for (uint64_t step, change;
         fg_v8_take_number(&stream, &step) && fg_v8_take_number(&stream, &change);) {
        entry_offset += (uint32_t)step >> flag_bits;
        if (entry_offset > offset)
            return fg_v8_position_of(bits);
        bits += change >> 1 ^ -(change & 1);
    }
    *is_last = true;
    bool is_whole = stream.rest.length == 0 && table.length <= FG_V8_LONGEST_TABLE;
    return fg_v8_position_of(is_whole ? bits : 0);
}

uint32_t fg_v8_bytecode_position(const struct fg_v8_heap *heap, uint64_t bytecode, int64_t offset)
{
    uint64_t table = fg_v8_field(heap, bytecode, heap->layout->bytecode_positions);
    bool is_last;
    return fg_v8_find_position(heap, fg_v8_byte_array(heap, table), offset, &is_last).offset;
}

/* Returns its size with any prefix, or 0. */
static uint32_t skip_bytecode(struct fg_v8_stream *stream, const struct fg_v8_layout *layout)
{
    uint8_t bytecode;
    if (!fg_v8_take_byte(stream, &bytecode))
        return 0;
    bool has_prefix = bytecode < PREFIX_COUNT;
    uint32_t widening = !has_prefix ? 0 : bytecode % 2 == 0 ? 1 : 3;
    if ((has_prefix && !fg_v8_take_byte(stream, &bytecode)) || bytecode >= FG_V8_MOST_BYTECODES)
        return 0;
    uint32_t sizes = layout->bytecode_sizes[bytecode];
    uint32_t size = sizes % 16 + sizes / 16 * widening;
    for (uint32_t taken = 1; taken < size; taken++)
        if (!fg_v8_take_byte(stream, &bytecode))
            return 0;
    return size > 0 ? size + has_prefix : 0;
}

uint32_t fg_v8_baseline_position(const struct fg_v8_heap *heap, uint64_t bytecode,
                                 struct fg_v8_bytes table, uint64_t offset)
{
    struct fg_v8_stream sizes;
    struct fg_v8_stream bytecodes;
    uint32_t length = (uint32_t)fg_v8_small_integer(fg_v8_field(heap, bytecode, sizeof(uint64_t)));
    fg_v8_open_stream(&sizes, heap->walk, table, 0);
    fg_v8_open_stream(&bytecodes, heap->walk,
                      (struct fg_v8_bytes){bytecode + heap->layout->bytecode_data, length}, 0);
    int64_t current = ENTRY_OFFSET;
    for (uint64_t end = 0, size; fg_v8_take_number(&sizes, &size);) {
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
