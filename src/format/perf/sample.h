/* The sample that is being put together from its header and the lines below it. */
#ifndef FG_FORMAT_PERF_SAMPLE_H
#define FG_FORMAT_PERF_SAMPLE_H

#include "recording.h"

/* A frame line that has been parsed before. */
struct fg_perf_line {
    const struct fg_named_frame *frame;

    /* The last two lines that followed this one, latest first. */
    struct fg_perf_line *successors[2];

    uint32_t length;
    char bytes[]; /* with the line end */
};

/* Zeroed is empty. */
struct fg_perf_line_cache {
    struct fg_table table;
    struct fg_arena arena;
    FG_ARRAY(struct fg_perf_line *) lines;
    size_t size;
};

enum fg_perf_state {
    FG_PERF_BETWEEN_SAMPLES, /* no sample is open */
    FG_PERF_AFTER_HEADER,    /* one is open; it may have a frame on its header's line */
    FG_PERF_IN_CALL_CHAIN,   /* one is open and its call chain has begun */
    FG_PERF_SKIPPING,        /* in another event's sample, or in another kind of record */
};

/* Starts zeroed but for `recording`, and serves for every sample of an input. */
struct fg_perf_sample {
    struct fg_perf_recording *recording;
    enum fg_perf_state state;
    uint64_t line_number; /* of its header */
    struct fg_sink_sample finished;
    FG_ARRAY(const struct fg_named_frame *) frames;
    struct fg_perf_line *last_frame; /* NULL while it has none */
    struct fg_perf_waker waker;      /* zeroed if it has none */

    bool has_modules;     /* some frame so far has named one */
    bool has_bare_frames; /* the first had no indentation, offset or module */
    struct fg_perf_line_cache chain_lines;
    struct fg_perf_line_cache other_lines; /* frames on a header's line or with a source line */
    struct fg_buffer key;
};

void fg_perf_sample_deinit(struct fg_perf_sample *sample);

static inline bool fg_perf_sample_is_open(const struct fg_perf_sample *sample)
{
    return sample->state == FG_PERF_AFTER_HEADER || sample->state == FG_PERF_IN_CALL_CHAIN;
}

/* Closes the windows that end by `time`, that of the sample about to be opened. */
bool fg_perf_sample_advance(struct fg_perf_sample *sample, uint64_t time, struct fg_error *error);

/* Opens a sample, or starts skipping one whose event is not kept. The previous one must be
 * closed. */
void fg_perf_sample_open(struct fg_perf_sample *sample, const struct fg_perf_header *header,
                         uint64_t line_number);

/* The frame on the line `raw`, which has its line end; NULL if it is no frame. */
struct fg_perf_line *fg_perf_sample_find_frame(struct fg_perf_sample *sample, struct fg_span raw);

/* The same, but only if that line has been read as a frame before. */
struct fg_perf_line *fg_perf_sample_find_cached(const struct fg_perf_sample *sample,
                                                struct fg_span raw);

/* Adds the next frame outwards to an open sample. Fails once the stack is too deep. */
bool fg_perf_sample_add_frame(struct fg_perf_sample *sample, struct fg_perf_line *line,
                              struct fg_error *error);

/* For a call chain that has begun: adds the frames at the start of `lines` that the cache predicts,
 * removes them, and returns their number. */
size_t fg_perf_sample_add_predicted(struct fg_perf_sample *sample, struct fg_span *lines);

/* Names the last frame again, with what its source line adds. */
void fg_perf_sample_add_source_line(struct fg_perf_sample *sample, struct fg_span source);

/* Ends the call chain of an open sample with "[truncated]", as its outer frames may be missing. */
void fg_perf_sample_mark_truncated(struct fg_perf_sample *sample);

/* Hands the sample to the sink, if one is open. */
bool fg_perf_sample_close(struct fg_perf_sample *sample, struct fg_error *error);

#endif
