/* Reads the little-endian numbers of unwind tables. Once a read has failed, the later ones give 0,
 * so a parser checks only at its end. */
#ifndef FG_ELF_BYTE_READER_H
#define FG_ELF_BYTE_READER_H

#include <stdint.h>

#include "fg/base/span.h"

struct fg_byte_reader {
    struct fg_span rest;
    uint64_t address;
    bool has_failed;
};

static inline struct fg_span fg_read_bytes(struct fg_byte_reader *reader, uint64_t size)
{
    reader->has_failed |= reader->rest.length < size;
    struct fg_span bytes = fg_span_take(reader->rest, reader->has_failed ? 0 : size);
    reader->rest = fg_span_drop(reader->rest, bytes.length);
    reader->address += bytes.length;
    return bytes;
}

static inline uint64_t fg_read_fixed(struct fg_byte_reader *reader, size_t size)
{
    struct fg_span bytes = fg_read_bytes(reader, size);
    uint64_t value = 0;
    for (size_t index = 0; index < bytes.length; index++)
        value |= (uint64_t)(unsigned char)bytes.bytes[index] << (8 * index);
    return value;
}

/* It also steps over a signed one. One of more than 63 bits is a failure. */
static inline uint64_t fg_read_leb128(struct fg_byte_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint64_t byte = fg_read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->has_failed = true;
    return 0;
}

#endif
