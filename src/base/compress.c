/* Streaming compression with zlib or libzstd. */
#include "compress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    STEP_SIZE = 64 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* 16 asks zlib for the gzip wrapper */
    GZIP_MEMORY_LEVEL = 8,             /* zlib's default */
};

/* With valid parameters, both libraries fail only for lack of memory. */
struct fg_compressor {
    ZSTD_CCtx *zstd; /* NULL for gzip */
    z_stream gzip;
    struct fg_buffer ready;
};

struct fg_compressor *fg_compressor_create(const char *path)
{
    bool is_zstd = fg_span_ends_with(fg_span_of(path), ".zst");
    if (!is_zstd && !fg_span_ends_with(fg_span_of(path), ".gz"))
        return NULL;
    struct fg_compressor *compressor = FG_NEW(struct fg_compressor);
    if (is_zstd) {
        compressor->zstd = ZSTD_createCCtx();
        if (!compressor->zstd)
            fg_out_of_memory();
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    } else if (deflateInit2(&compressor->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                            GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        fg_out_of_memory();
    }
    return compressor;
}

void fg_compressor_destroy(struct fg_compressor *compressor)
{
    if (!compressor)
        return;
    if (compressor->zstd)
        ZSTD_freeCCtx(compressor->zstd);
    else
        deflateEnd(&compressor->gzip);
    fg_buffer_deinit(&compressor->ready);
    free(compressor);
}

static void compress_zstd(struct fg_compressor *compressor, struct fg_span plain,
                          enum fg_compress_step step)
{
    static const ZSTD_EndDirective directives[] = {ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end};
    struct fg_buffer *ready = &compressor->ready;
    ZSTD_inBuffer from = {plain.bytes, plain.length, 0};
    size_t held;
    do {
        FG_ARRAY_RESERVE(ready, ready->count + STEP_SIZE);
        ZSTD_outBuffer to = {ready->items, ready->capacity, ready->count};
        held = ZSTD_compressStream2(compressor->zstd, &to, &from, directives[step]);
        if (ZSTD_isError(held))
            fg_out_of_memory();
        ready->count = to.pos;
    } while (step == FG_COMPRESS_CONTINUE ? from.pos < from.size : held > 0);
}

static void compress_gzip(struct fg_compressor *compressor, struct fg_span plain,
                          enum fg_compress_step step)
{
    static const int flushes[] = {Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH};
    struct fg_buffer *ready = &compressor->ready;
    z_stream *stream = &compressor->gzip;
    do {
        uInt length = (uInt)FG_MIN(plain.length, UINT32_MAX);
        FG_ARRAY_RESERVE(ready, ready->count + STEP_SIZE);
        stream->next_in = (const Bytef *)plain.bytes;
        stream->avail_in = length;
        stream->next_out = (Bytef *)ready->items + ready->count;
        stream->avail_out = STEP_SIZE;
        deflate(stream, length < plain.length ? Z_NO_FLUSH : flushes[step]);
        ready->count += STEP_SIZE - stream->avail_out;
        plain = fg_span_drop(plain, length - stream->avail_in);
    } while (plain.length > 0 || stream->avail_out == 0);
}

struct fg_span fg_compress(struct fg_compressor *compressor, struct fg_span plain,
                           enum fg_compress_step step)
{
    compressor->ready.count = 0;
    (compressor->zstd ? compress_zstd : compress_gzip)(compressor, plain, step);
    return fg_buffer_span(&compressor->ready);
}
