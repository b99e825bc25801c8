/* Buffered input from a file or standard input, plain, gzip or zstd, UTF-8 with or without a
 * byte order mark or UTF-16 with one. Callers see decompressed UTF-8 with no mark.
 *
 * Opening a pipe defers the first SIGINT (see program.h). Nothing waits for more
 * input than it needs, so a live stream is read as it comes. */
#ifndef FG_BASE_INPUT_H
#define FG_BASE_INPUT_H

#include "fg/base/log.h"
#include "fg/base/memory.h"
#include "fg/base/span.h"

#define FG_LINE_LIMIT ((size_t)64 << 20)
#define FG_DOCUMENT_LIMIT ((size_t)1 << 30)

/* This many bytes after any span handed out may be read, so that scanners can load whole vectors.
 */
#define FG_INPUT_PADDING 64

enum fg_read {
    FG_READ_MORE,
    FG_READ_END,
    FG_READ_FAILED,
};

struct fg_input;

/* "-" is standard input. `log` gets warnings and progress, may be NULL, and outlives the input. */
struct fg_input *fg_input_open(const char *path, const struct fg_log *log, struct fg_error *error);
void fg_input_close(struct fg_input *input);

static inline void fg_input_cleanup(struct fg_input **input)
{
    fg_input_close(*input);
}
#define FG_AUTO_INPUT FG_CLEANUP(fg_input_cleanup)

/* The path, or "standard input". */
const char *fg_input_name(const struct fg_input *input);

#define FG_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Joining files with cat leaves their byte order marks at the starts of lines. */
static inline struct fg_span fg_without_mark(struct fg_span line)
{
    bool has_mark = fg_span_starts_with(line, FG_BYTE_ORDER_MARK);
    return fg_span_drop(line, has_mark ? strlen(FG_BYTE_ORDER_MARK) : 0);
}

/* Every span below lasts until the next call that returns one. */

/* Shows what comes next without consuming it: at least `wanted` bytes, unless the input ends first.
 * To look further into a live stream without waiting long, ask for one byte more than was shown. */
bool fg_input_peek(struct fg_input *input, size_t wanted, struct fg_span *bytes,
                   struct fg_error *error);

/* Consumes `length` of the bytes that fg_input_peek has shown. The others stay valid. */
void fg_input_consume(struct fg_input *input, size_t length);

/* Consumes one line, and gives it without its LF or CRLF, or a byte order mark. */
enum fg_read fg_input_line(struct fg_input *input, struct fg_span *line, struct fg_error *error);

/* Consumes all the whole lines that are buffered, for readers that scan for themselves. Each ends
 * in LF (a last line that lacks one is given one), and a CR before it is still there. */
enum fg_read fg_input_lines(struct fg_input *input, struct fg_span *lines, struct fg_error *error);

/* Consumes all the rest, up to FG_DOCUMENT_LIMIT. */
bool fg_input_document(struct fg_input *input, struct fg_span *document, struct fg_error *error);

/* The number of the last line consumed. A caller of fg_input_lines counts for itself and, before it
 * asks for more, sets the number so that errors name the right line. */
uint64_t fg_input_line_number(const struct fg_input *input);
void fg_input_set_line_number(struct fg_input *input, uint64_t number);

/* Whether the last line had no line end. Known as soon as that line has been handed out. */
bool fg_input_is_unterminated(const struct fg_input *input);

/* Whether input is known to be missing at the end: a compressed stream stopped short, or the last
 * line was unterminated after an interrupt. Such a line is dropped. */
bool fg_input_is_cut(const struct fg_input *input);

/* A range of a file, in bytes from its start. */
struct fg_file_extent {
    uint64_t start;
    uint64_t end;
};

/* Whether the input is a regular file whose bytes are its text, not compressed or UTF-16.
 * If so, `rest` is all that has not been consumed, and the next two may be called. */
bool fg_input_extent(const struct fg_input *input, struct fg_file_extent *rest);

/* A separate input for a part of `whole`, which outlives it. Another thread may read it. */
struct fg_input *fg_input_open_extent(const struct fg_input *whole, struct fg_file_extent extent,
                                      const struct fg_log *log);

/* Continues reading at `position` in the file. */
bool fg_input_skip_to(struct fg_input *input, uint64_t position, struct fg_error *error);

#endif
