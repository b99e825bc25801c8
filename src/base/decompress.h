/* The bytes of a descriptor, inflated if they start as gzip or zstd does. */
#ifndef FG_BASE_DECOMPRESS_H
#define FG_BASE_DECOMPRESS_H

#include <stdint.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "fg/base/error.h"
#include "fg/base/span.h"

struct fg_decompressor;

/* Turns some pending bytes into `count` plain ones, perhaps none. */
typedef bool fg_decompress_step(struct fg_decompressor *decompressor, char *bytes, size_t room,
                                size_t *count, struct fg_error *error);

/* Starts zeroed but for the descriptor, which stays the caller's. */
struct fg_decompressor {
    int descriptor;
    uint64_t position;    /* how much has been read from it */
    bool is_within_frame; /* after the end, this means that the data was cut short */

    /* The rest is private to decompress.c. */
    bool has_ended;
    fg_decompress_step *step; /* NULL until the first bytes have been seen */
    z_stream gzip;
    ZSTD_DStream *zstd;
    struct fg_span pending; /* read and not yet used, in `raw` */
    char raw[64 << 10];
};

void fg_decompressor_deinit(struct fg_decompressor *decompressor);

/* Waits for at least one byte. `count` is 0 at the end. */
bool fg_decompress(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                   struct fg_error *error);

/* Whether the bytes to come are exactly those that the descriptor has yet to give. */
bool fg_decompressor_is_transparent(const struct fg_decompressor *decompressor);

#endif
