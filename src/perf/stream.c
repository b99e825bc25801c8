/* The compressed records of a file hold one zstd stream between them, so a record may begin in one
 * and end in the next. Their sizes are arbitrary, and leave the records after them unaligned. */
#include "stream.h"

#include <inttypes.h>

#define HEADER_SIZE sizeof(struct perf_event_header)

/* Twice the largest record. */
#define DECOMPRESSION_STEP ((size_t)128 << 10)

void fg_perf_stream_deinit(struct fg_perf_stream *stream)
{
    fg_input_close(stream->input);
    ZSTD_freeDStream(stream->decompressor);
    fg_buffer_deinit(&stream->payload);
    fg_buffer_deinit(&stream->plain);
    fg_buffer_deinit(&stream->aligned);
}

bool fg_perf_stream_fail(const struct fg_perf_stream *stream, const char *flaw,
                         struct fg_error *error)
{
    return fg_fail(error, "%s: damaged at byte %" PRIu64 ": %s", fg_input_name(stream->input),
                   stream->record_offset, flaw);
}

/* The size of the record that `bytes` start with, or of its header while that is incomplete. */
static size_t size_needed(struct fg_span bytes, struct perf_event_header *header)
{
    if (bytes.length < HEADER_SIZE)
        return HEADER_SIZE;
    memcpy(header, bytes.bytes, HEADER_SIZE);
    return header->size;
}

static bool set_body(struct fg_perf_stream *stream, struct fg_span bytes,
                     struct fg_perf_record *record, struct fg_error *error)
{
    if (record->header.size < HEADER_SIZE)
        return fg_perf_stream_fail(stream, "a record is shorter than its own header", error);
    record->body = fg_span_drop(fg_span_take(bytes, record->header.size), HEADER_SIZE);
    if ((uintptr_t)record->body.bytes % sizeof(uint64_t) != 0) {
        stream->aligned.count = 0;
        FG_ARRAY_RESERVE(&stream->aligned, sizeof(uint64_t));
        fg_buffer_add(&stream->aligned, record->body);
        record->body = fg_buffer_span(&stream->aligned);
    }
    return true;
}

static enum fg_read read_stored(struct fg_perf_stream *stream, struct fg_perf_record *record,
                                struct fg_error *error)
{
    struct fg_span bytes;
    stream->record_offset = stream->offset;
    if (!fg_input_peek(stream->input, HEADER_SIZE, &bytes, error))
        return FG_READ_FAILED;
    size_t size = size_needed(bytes, &record->header);
    if (!fg_input_peek(stream->input, size, &bytes, error))
        return FG_READ_FAILED;
    if (bytes.length < size) {
        stream->is_cut |= bytes.length > 0 || stream->plain_used < stream->plain.count ||
                          fg_input_is_cut(stream->input);
        return FG_READ_END;
    }
    if (!set_body(stream, bytes, record, error))
        return FG_READ_FAILED;
    fg_input_consume(stream->input, size);
    stream->offset += size;
    return FG_READ_MORE;
}

/* These two kinds of record are followed by data that their size does not count. */
static bool skip_payload(struct fg_perf_stream *stream, const struct fg_perf_record *record,
                         struct fg_error *error)
{
    union {
        uint32_t of_tracing_data;
        uint64_t of_trace;
    } sizes = {.of_trace = 0};
    memcpy(&sizes, record->body.bytes, FG_MIN(sizeof(sizes), record->body.length));
    uint64_t left =
        record->header.type == FG_RECORD_AUXTRACE ? sizes.of_trace : sizes.of_tracing_data;
    for (struct fg_span bytes; left > 0 && !stream->is_cut;) {
        if (!fg_input_peek(stream->input, 1, &bytes, error))
            return false;
        size_t size = FG_MIN(left, bytes.length);
        fg_input_consume(stream->input, size);
        stream->offset += size;
        stream->is_cut = size == 0;
        left -= size;
    }
    return true;
}

/* The second form is padded to whole words, and so starts with the true size. */
static bool begin_compressed(struct fg_perf_stream *stream, const struct fg_perf_record *record,
                             struct fg_error *error)
{
    struct fg_span bytes = record->body;
    if (record->header.type == FG_RECORD_COMPRESSED2) {
        struct fg_perf_words words = fg_perf_body(record);
        const uint64_t *size = fg_perf_take(&words, 1);
        if (!size || *size > bytes.length - sizeof(*size))
            return fg_perf_stream_fail(stream, "compressed data is longer than its record", error);
        bytes = (struct fg_span){bytes.bytes + sizeof(*size), *size};
    }
    if (!stream->decompressor && !(stream->decompressor = ZSTD_createDStream()))
        fg_out_of_memory();
    stream->payload.count = 0;
    fg_buffer_add(&stream->payload, bytes);
    stream->compressed = (ZSTD_inBuffer){stream->payload.items, bytes.length};
    return true;
}

static bool decompress(struct fg_perf_stream *stream, struct fg_error *error)
{
    struct fg_buffer *plain = &stream->plain;
    plain->count -= stream->plain_used;
    FG_ARRAY_RESERVE(plain, plain->count + DECOMPRESSION_STEP);
    memmove(plain->items, plain->items + stream->plain_used, plain->count);
    stream->plain_used = 0;
    ZSTD_outBuffer output = {plain->items, plain->count + DECOMPRESSION_STEP, plain->count};
    size_t result = ZSTD_decompressStream(stream->decompressor, &output, &stream->compressed);
    plain->count = output.pos;
    stream->may_have_output = output.pos == output.size;
    return !ZSTD_isError(result) || fg_perf_stream_fail(stream, ZSTD_getErrorName(result), error);
}

enum fg_read fg_perf_stream_next(struct fg_perf_stream *stream, struct fg_perf_record *record,
                                 struct fg_error *error)
{
    for (bool is_well = true; is_well;) {
        struct fg_span plain = fg_span_drop(fg_buffer_span(&stream->plain), stream->plain_used);
        size_t size = size_needed(plain, &record->header);
        if (size <= plain.length) {
            stream->plain_used += size;
            return set_body(stream, plain, record, error) ? FG_READ_MORE : FG_READ_FAILED;
        }
        if (stream->may_have_output || stream->compressed.pos < stream->compressed.size) {
            is_well = decompress(stream, error);
            continue;
        }
        enum fg_read status = read_stored(stream, record, error);
        uint32_t type = status == FG_READ_MORE ? record->header.type : 0;
        if (type == FG_RECORD_COMPRESSED || type == FG_RECORD_COMPRESSED2)
            is_well = begin_compressed(stream, record, error);
        else if (type == FG_RECORD_TRACING_DATA || type == FG_RECORD_AUXTRACE)
            is_well = skip_payload(stream, record, error);
        else
            return status;
    }
    return FG_READ_FAILED;
}
