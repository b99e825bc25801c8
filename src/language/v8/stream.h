/* Reads one of V8's tables from its start. Numbers have seven bits in each byte, the lowest first.
 */
#ifndef FG_LANGUAGE_V8_STREAM_H
#define FG_LANGUAGE_V8_STREAM_H

#include "fg/base/memory.h"
#include "heap.h"

/* The most of a table that a thread is halted for. */
#define FG_V8_LONGEST_TABLE ((uint32_t)256 << 10)

struct fg_v8_stream {
    struct fg_walk *walk;
    struct fg_v8_bytes rest; /* after the chunk */
    size_t next;
    size_t count;
    uint8_t chunk[256];
};

/* Starts `offset` bytes into the table. */
static inline void fg_v8_open_stream(struct fg_v8_stream *stream, struct fg_walk *walk,
                                     struct fg_v8_bytes table, uint64_t offset)
{
    uint32_t length = offset < table.length ? table.length - (uint32_t)offset : 0;
    stream->walk = walk;
    stream->rest =
        (struct fg_v8_bytes){table.address + offset, FG_MIN(length, FG_V8_LONGEST_TABLE)};
    stream->next = stream->count = 0;
}

static inline bool fg_v8_take_byte(struct fg_v8_stream *stream, uint8_t *byte)
{
    if (stream->next == stream->count) {
        uint32_t count = FG_MIN(stream->rest.length, (uint32_t)sizeof(stream->chunk));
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

static inline bool fg_v8_take_number(struct fg_v8_stream *stream, uint64_t *number)
{
    *number = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 64 && fg_v8_take_byte(stream, &byte); shift += 7) {
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

#endif
