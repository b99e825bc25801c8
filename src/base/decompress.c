/* Recognises gzip and zstd by their magic numbers, and decompresses any number of frames. */
#include "decompress.h"

#include <errno.h>
#include <zstd_errors.h>

#include "fg/base/descriptor.h"

enum {
    LONGEST_MAGIC = 4,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* 16 asks zlib for the gzip wrapper */
};

static bool read_raw(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                     struct fg_error *error)
{
    ssize_t result = fg_read_some(decompressor->descriptor, bytes, room);
    if (result < 0)
        return fg_fail_errno(error, errno, "cannot read");
    *count = (size_t)result;
    decompressor->position += *count;
    decompressor->has_ended = result == 0;
    return true;
}

static bool step_plain(struct fg_decompressor *decompressor, char *bytes, size_t room,
                       size_t *count, struct fg_error *error)
{
    *count = FG_MIN(room, decompressor->pending.length);
    if (*count == 0)
        return decompressor->has_ended || read_raw(decompressor, bytes, room, count, error);
    memcpy(bytes, decompressor->pending.bytes, *count);
    decompressor->pending = fg_span_drop(decompressor->pending, *count);
    return true;
}

static bool step_gzip(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                      struct fg_error *error)
{
    z_stream *stream = &decompressor->gzip;
    if (!decompressor->is_within_frame) {
        /* Tapes and archives pad the last member with zeros, and gzip allows it. */
        while (decompressor->pending.length > 0 && decompressor->pending.bytes[0] == '\0')
            decompressor->pending = fg_span_drop(decompressor->pending, 1);
        if (decompressor->pending.length == 0)
            return true;
        if ((stream->state ? inflateReset(stream) : inflateInit2(stream, GZIP_WINDOW_BITS)) != Z_OK)
            fg_out_of_memory();
    }
    stream->next_in = (const Bytef *)decompressor->pending.bytes;
    stream->avail_in = (uInt)decompressor->pending.length;
    stream->next_out = (Bytef *)bytes;
    stream->avail_out = (uInt)FG_MIN(room, UINT32_MAX);
    int result = inflate(stream, Z_SYNC_FLUSH);
    if (result == Z_MEM_ERROR)
        fg_out_of_memory();
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return fg_fail(error, "damaged gzip data (%s)", stream->msg ? stream->msg : zError(result));
    decompressor->is_within_frame = result != Z_STREAM_END;
    decompressor->pending = (struct fg_span){(const char *)stream->next_in, stream->avail_in};
    *count = (size_t)((char *)stream->next_out - bytes);
    return true;
}

static bool step_zstd(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                      struct fg_error *error)
{
    if (!decompressor->is_within_frame && decompressor->pending.length == 0)
        return true;
    if (!decompressor->zstd)
        decompressor->zstd = ZSTD_createDStream();
    if (!decompressor->zstd)
        fg_out_of_memory();
    ZSTD_inBuffer from = {decompressor->pending.bytes, decompressor->pending.length, 0};
    ZSTD_outBuffer to = {bytes, room, 0};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return fg_fail(
            error,
            "the zstd data needs a window of over 128 MiB; pipe it through `zstd -dc --long=31`");
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        fg_out_of_memory();
    if (ZSTD_isError(result))
        return fg_fail(error, "cannot decompress the zstd data (%s)", ZSTD_getErrorName(result));
    decompressor->is_within_frame = result != 0;
    decompressor->pending = fg_span_drop(decompressor->pending, from.pos);
    *count = to.pos;
    return true;
}

static const struct {
    const char *magic;
    fg_decompress_step *step; /* NULL for a kind that is only recognised */
    const char *program;
} kinds[] = {
    {"\x1f\x8b", step_gzip},           {"\x28\xb5\x2f\xfd", step_zstd},
    {"\x50\x2a\x4d\x18", step_zstd}, /* the skippable frame with which pzstd starts */
    {"\xfd\x37\x7a\x58", NULL, "xz"},  {"BZh", NULL, "bzip2"},
    {"\x04\x22\x4d\x18", NULL, "lz4"},
};

static bool read_pending(struct fg_decompressor *decompressor, struct fg_error *error)
{
    size_t kept = decompressor->pending.length;
    size_t count;
    if (!read_raw(decompressor, decompressor->raw + kept, sizeof(decompressor->raw) - kept, &count,
                  error))
        return false;
    decompressor->pending = (struct fg_span){decompressor->raw, kept + count};
    return true;
}

static bool recognise(struct fg_decompressor *decompressor, struct fg_error *error)
{
    while (decompressor->pending.length < LONGEST_MAGIC && !decompressor->has_ended)
        if (!read_pending(decompressor, error))
            return false;
    for (size_t i = 0; i < FG_COUNT(kinds); i++) {
        if (!fg_span_starts_with(decompressor->pending, kinds[i].magic))
            continue;
        if (!kinds[i].step)
            return fg_fail(error,
                           "this is %s data, and only gzip and zstd are read; pipe it "
                           "through `%s -dc`",
                           kinds[i].program, kinds[i].program);
        decompressor->step = kinds[i].step;
        return true;
    }
    decompressor->step = step_plain;
    return true;
}

bool fg_decompress(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                   struct fg_error *error)
{
    if (!decompressor->step && !recognise(decompressor, error))
        return false;
    for (;;) {
        *count = 0;
        if (!decompressor->step(decompressor, bytes, room, count, error))
            return false;
        if (*count > 0)
            return true;
        if (decompressor->pending.length > 0)
            continue;
        if (decompressor->has_ended)
            return true;
        if (!read_pending(decompressor, error))
            return false;
    }
}

void fg_decompressor_deinit(struct fg_decompressor *decompressor)
{
    if (decompressor->gzip.state)
        inflateEnd(&decompressor->gzip);
    ZSTD_freeDStream(decompressor->zstd);
}

bool fg_decompressor_is_transparent(const struct fg_decompressor *decompressor)
{
    return decompressor->step == step_plain && decompressor->pending.length == 0;
}
