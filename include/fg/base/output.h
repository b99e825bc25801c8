/* Buffered, checked output. The first failure is kept and later writes do nothing, so a writer
 * checks once, when it flushes or finishes. */
#ifndef FG_BASE_OUTPUT_H
#define FG_BASE_OUTPUT_H

#include "fg/base/buffer.h"

enum fg_output_mode {
    FG_OUTPUT_ATOMIC, /* a regular file is replaced only by fg_output_finish */
    FG_OUTPUT_STREAM, /* the file is emptied when first written, and then grows */
};

struct fg_output;

/* NULL or "-" is standard output. A name that ends in .gz or .zst is compressed. Devices and FIFOs
 * are written in place in either mode. The descriptor is closed on exec. */
struct fg_output *fg_output_open(const char *path, enum fg_output_mode mode,
                                 struct fg_error *error);

/* Frees the output. If it was not finished, an atomic one leaves the old file as it was. */
void fg_output_destroy(struct fg_output *output);

static inline void fg_output_cleanup(struct fg_output **output)
{
    fg_output_destroy(*output);
}
#define FG_AUTO_OUTPUT FG_CLEANUP(fg_output_cleanup)

/* Compresses with gzip whatever the name. Call it before writing anything. */
void fg_output_use_gzip(struct fg_output *output);

bool fg_output_is_terminal(const struct fg_output *output);

void fg_output_write(struct fg_output *output, struct fg_span bytes);

/* To write with no copy, add to this buffer, and call fg_output_advance after each record.
 * The buffer is the same one for the output's whole life. */
struct fg_buffer *fg_output_buffer(struct fg_output *output);

/* Writes the buffer out if it has grown large. Returns false once anything has failed. */
bool fg_output_advance(struct fg_output *output);

/* Writes out everything so far, flushing the compressor too. */
bool fg_output_flush(struct fg_output *output, struct fg_error *error);

/* Fails as the next write would if the output is a pipe or socket whose reader has gone. Writes
 * nothing and does not wait. */
bool fg_output_check_reader(struct fg_output *output, struct fg_error *error);

/* Flushes, closes, and puts an atomic file in its place. Only fg_output_destroy may follow. */
bool fg_output_finish(struct fg_output *output, struct fg_error *error);

#endif
