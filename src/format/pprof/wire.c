#include "wire.h"

/* Ample for a stack of the greatest depth allowed. */
#define FIELD_MEMORY_LIMIT ((size_t)32 << 20)

static enum fg_pprof_scan take_number(struct fg_span *rest, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (rest->length == 0)
            return FG_PPROF_CUT;
        unsigned char byte = (unsigned char)rest->bytes[0];
        *rest = fg_span_drop(*rest, 1);
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return FG_PPROF_WHOLE;
    }
    return FG_PPROF_BAD;
}

static bool suits_field(uint64_t number, unsigned wire_type)
{
    if (number == 0 || number > INT32_MAX)
        return false;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(&pprof__profile__descriptor, (unsigned)number);
    if (!known)
        return true;
    bool has_length = wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (known->type == PROTOBUF_C_TYPE_MESSAGE || known->type == PROTOBUF_C_TYPE_BYTES)
        return has_length;
    return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ||
           (has_length && known->label == PROTOBUF_C_LABEL_REPEATED);
}

static enum fg_pprof_scan take_length(struct fg_span *rest, unsigned wire_type, uint64_t *length)
{
    uint64_t value;
    *length = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        *length = 0;
        return take_number(rest, &value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_number(rest, length);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return FG_PPROF_WHOLE;
    default:
        return FG_PPROF_BAD;
    }
}

enum fg_pprof_scan fg_pprof_next_field(struct fg_span *rest, struct fg_pprof_field *field)
{
    struct fg_span left = *rest;
    uint64_t tag;
    enum fg_pprof_scan scan = take_number(&left, &tag);
    if (scan != FG_PPROF_WHOLE)
        return scan;
    if (!suits_field(tag >> 3, tag & 7))
        return FG_PPROF_BAD;

    uint64_t length;
    scan = take_length(&left, tag & 7, &length);
    if (scan != FG_PPROF_WHOLE)
        return scan;
    if (length > left.length)
        return FG_PPROF_CUT;
    field->number = tag >> 3;
    field->content = fg_span_take(left, length);
    field->whole = fg_span_between(rest->bytes, left.bytes + length);
    *rest = fg_span_drop(left, length);
    return FG_PPROF_WHOLE;
}

static void *allocate(void *context, size_t size)
{
    size_t *used = context;
    *used += size;
    return *used > FIELD_MEMORY_LIMIT ? NULL : fg_reallocate(NULL, size, 1);
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

Pprof__Profile *fg_pprof_unpack(struct fg_span field, struct fg_error *error)
{
    size_t used = 0;
    ProtobufCAllocator allocator = {allocate, release, &used};
    Pprof__Profile *piece =
        pprof__profile__unpack(&allocator, field.length, (const uint8_t *)field.bytes);
    if (!piece && used > FIELD_MEMORY_LIMIT)
        fg_error_set(error, 0, "one record passes the limit of %zu MiB", FIELD_MEMORY_LIMIT >> 20);
    else if (!piece)
        fg_error_set(error, 0, "a malformed pprof record");
    return piece;
}

void fg_pprof_cleanup(Pprof__Profile **piece)
{
    if (*piece)
        pprof__profile__free_unpacked(*piece, &(ProtobufCAllocator){.free = release});
}
