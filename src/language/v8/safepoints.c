/* Maglev records no usable source positions in V8 13.6. But a call may return into the deoptimiser,
 * which must then make a frame for each inlined function. So its return address has a safepoint,
 * and that has a translation: a program that lists those frames and their values.
 *
 * A translation may be written as changes to an earlier one, its basis. Each of its operations then
 * takes the place of one of the basis, or says how many of those to keep. */
#include "safepoints.h"

#include "stream.h"

/* Of a table of safepoints. */
enum {
    LENGTH_OFFSET = 4,
    SIZES_OFFSET = 8,
    HEADER_SIZE = 16
};
#define MOST_SAFEPOINTS 16384

/* In deoptimisation data. Each point has a bytecode offset, a translation and a pc. */
enum {
    TRANSLATIONS_INDEX = 0,
    FIRST_POINT_INDEX = 12,
    POINT_SIZE = 3,
    POINT_TRANSLATION = 1
};

enum {
    FRAME_WITH_RETURN = 0,
    FRAME_WITHOUT_RETURN = 1,
    LAST_JAVASCRIPT_FRAME = 3, /* the other two continue a builtin */
    BEGIN_WITHOUT_FEEDBACK = 14,
    BEGIN_WITH_FEEDBACK = 15,
    MATCH_BASIS = 44, /* a higher code has the count in itself */
};

#define MOST_OPERANDS 6
#define MOST_OPERATIONS 16384

static const uint8_t operand_counts[MATCH_BASIS + 1] = {
    6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1,
};

struct operation {
    uint8_t code;
    uint64_t operands[MOST_OPERANDS];
};

struct translation {
    struct fg_v8_stream own;
    struct fg_v8_stream basis;
    uint64_t kept_count;     /* of operations still to be taken from the basis */
    uint64_t replaced_count; /* of those in the basis that are to be passed over first */
};

/* The index of the point of deoptimisation, plus 1; or 0. A frame that has been deoptimised
 * returns to a trampoline instead. */
static uint64_t find_point(const struct fg_v8_heap *heap, uint64_t table, uint64_t return_offset)
{
    uint64_t length = fg_walk_number(heap->walk, table + LENGTH_OFFSET, sizeof(uint32_t));
    uint64_t sizes = fg_walk_number(heap->walk, table + SIZES_OFFSET, sizeof(uint32_t));
    size_t pc_size = sizes >> 4 & 7;
    size_t index_size = sizes >> 7 & 7;
    size_t entry_size = 2 * pc_size + index_size + 1 + (sizes >> 1 & 7);
    bool has_points = sizes & 1;
    struct fg_v8_stream stream;
    length = has_points ? FG_MIN(length, MOST_SAFEPOINTS) : 0;
    fg_v8_open_stream(&stream, heap->walk,
                      (struct fg_v8_bytes){table + HEADER_SIZE, (uint32_t)(length * entry_size)},
                      0);
    for (;;) {
        const size_t widths[] = {pc_size, index_size, pc_size,
                                 entry_size - 2 * pc_size - index_size};
        uint64_t fields[FG_COUNT(widths)] = {0};
        for (size_t field = 0; field < FG_COUNT(widths); field++) {
            for (size_t index = 0; index < widths[field]; index++) {
                uint8_t byte;
                if (!fg_v8_take_byte(&stream, &byte))
                    return 0;
                fields[field] |= (uint64_t)byte << 8 * index;
            }
        }
        if (fields[0] == return_offset || fields[2] == return_offset + 1)
            return fields[1];
    }
}

static bool read_operation(struct fg_v8_stream *stream, struct operation *operation)
{
    *operation = (struct operation){0};
    if (!fg_v8_take_byte(stream, &operation->code))
        return false;
    if (operation->code > MATCH_BASIS) {
        operation->operands[0] = operation->code - (MATCH_BASIS + 1U);
        operation->code = MATCH_BASIS;
        return true;
    }
    for (size_t index = 0; index < operand_counts[operation->code]; index++)
        if (!fg_v8_take_number(stream, &operation->operands[index]))
            return false;
    return true;
}

static bool next_operation(struct translation *translation, struct operation *operation)
{
    if (translation->kept_count == 0) {
        if (!read_operation(&translation->own, operation))
            return false;
        if (operation->code != MATCH_BASIS) {
            translation->replaced_count++;
            return true;
        }
        translation->kept_count = operation->operands[0];
        for (; translation->replaced_count > 0; translation->replaced_count--)
            if (!read_operation(&translation->basis, operation))
                return false;
    }
    return translation->kept_count-- > 0 && read_operation(&translation->basis, operation);
}

/* The lowest bit is the sign. */
static int32_t signed_operand(uint64_t bits)
{
    int32_t magnitude = (int32_t)(bits >> 1 & INT32_MAX);
    return bits & 1 ? -magnitude : magnitude;
}

static bool is_beginning(const struct operation *operation)
{
    return operation->code == BEGIN_WITHOUT_FEEDBACK || operation->code == BEGIN_WITH_FEEDBACK;
}

size_t fg_v8_read_safepoint(const struct fg_v8_heap *heap, uint64_t table, uint64_t data,
                            uint64_t return_offset, struct fg_v8_safepoint_frame *frames)
{
    uint64_t point = find_point(heap, table, return_offset);
    if (point == 0 || point > MOST_SAFEPOINTS * 16)
        return 0;
    uint32_t index = FIRST_POINT_INDEX + POINT_SIZE * (uint32_t)(point - 1) + POINT_TRANSLATION;
    uint64_t start = fg_v8_element(heap, data, index) >> 32;
    struct fg_v8_bytes all = fg_v8_byte_array(heap, fg_v8_element(heap, data, TRANSLATIONS_INDEX));
    struct translation translation = {0};
    struct operation operation;
    fg_v8_open_stream(&translation.own, heap->walk, all, start);
    if (!next_operation(&translation, &operation) || !is_beginning(&operation))
        return 0;
    fg_v8_open_stream(&translation.basis, heap->walk, all, start - operation.operands[0]);

    int32_t missing = signed_operand(operation.operands[2]);
    size_t count = 0;
    for (size_t turn = 0; missing > 0; turn++) {
        if (turn == MOST_OPERATIONS || count == FG_V8_MOST_SAFEPOINT_FRAMES ||
            !next_operation(&translation, &operation) || is_beginning(&operation))
            return 0;
        missing -= operation.code <= LAST_JAVASCRIPT_FRAME;
        if (operation.code == FRAME_WITH_RETURN || operation.code == FRAME_WITHOUT_RETURN)
            frames[count++] = (struct fg_v8_safepoint_frame){
                .offset = signed_operand(operation.operands[0]),
                .function = signed_operand(operation.operands[1]),
                .bytecode = signed_operand(operation.operands[2]),
            };
    }
    return count;
}
