/* The bytes of a descriptor, inflated if they start as gzip or zstd does. */
#ifndef FG_BASE_DECOMPRESS_H
#define FG_BASE_DECOMPRESS_H

#include <stdint.h>

#include "fg/base/error.h"
#include "fg/base/span.h"

struct fg_decompressor;

/* The descriptor stays the caller's. */
struct fg_decompressor *fg_decompressor_create(int descriptor);
void fg_decompressor_destroy(struct fg_decompressor *decompressor);

/* Waits for at least one byte. `count` is 0 at the end. */
bool fg_decompress(struct fg_decompressor *decompressor, char *bytes, size_t room, size_t *count,
                   struct fg_error *error);

/* After the end: whether it came in the middle of compressed data. */
bool fg_decompressor_is_cut(const struct fg_decompressor *decompressor);

/* Whether the bytes to come are exactly those that the descriptor has yet to give. */
bool fg_decompressor_is_transparent(const struct fg_decompressor *decompressor);

/* How much has been read from the descriptor. */
uint64_t fg_decompressor_position(const struct fg_decompressor *decompressor);

#endif
