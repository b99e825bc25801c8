/* gzip or zstd compression, as a file's name asks for. */
#ifndef FG_BASE_COMPRESS_H
#define FG_BASE_COMPRESS_H

#include "fg/base/buffer.h"

enum fg_compress_step {
    FG_COMPRESS_CONTINUE,
    FG_COMPRESS_FLUSH, /* all so far can then be decompressed */
    FG_COMPRESS_END,
};

struct fg_compressor;

/* NULL if `path` ends in neither ".gz" nor ".zst". */
struct fg_compressor *fg_compressor_create(const char *path);
void fg_compressor_destroy(struct fg_compressor *compressor);

/* Takes all of `plain`, and returns the compressed bytes that are ready, valid until the next call.
 */
struct fg_span fg_compress(struct fg_compressor *compressor, struct fg_span plain,
                           enum fg_compress_step step);

#endif
