/* Reads perf script text, of which fg-record's sample stream is one kind, line by line. */
#ifndef FG_FORMAT_PERF_READER_H
#define FG_FORMAT_PERF_READER_H

#include "precedent.h"
#include "sample.h"
#include "warning.h"

/* It points into itself, so it stays where it was initialised. */
struct fg_perf_reader {
    struct fg_perf_recording recording;
    struct fg_perf_sample sample;
    struct fg_perf_warning warning;
    struct fg_perf_precedent precedent;
    struct fg_error *error;
    uint64_t line_number;

    /* What the text has been like so far. */
    bool has_headers;
    bool has_times;
    uint64_t blank_line_number;

    /* A line that was a header only if frames follow it. Its number is 0 when there is none. */
    struct fg_buffer doubtful_header;
    uint64_t doubtful_line_number;
};

/* The arguments outlive the reader. Every failure is described in `error`. */
void fg_perf_reader_init(struct fg_perf_reader *reader, struct fg_sink *sink, const char *origin,
                         struct fg_error *error);
void fg_perf_reader_deinit(struct fg_perf_reader *reader);

/* Reads some more lines of `input`. */
enum fg_read fg_perf_reader_advance(struct fg_perf_reader *reader, struct fg_input *input);

/* Whether no line read so far is waiting for a later one. */
bool fg_perf_reader_is_between_samples(const struct fg_perf_reader *reader);

/* At the end of `input`: closes the last sample and the last recording. */
bool fg_perf_reader_finish(struct fg_perf_reader *reader, const struct fg_input *input);

#endif
