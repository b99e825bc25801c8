/* The samples of one JSON document, with their stacks, until they can be merged by time. */
#ifndef FG_READER_JSON_SAMPLES_H
#define FG_READER_JSON_SAMPLES_H

#include "fg/reader/sink.h"

/* A stack is the index of its innermost fg_stack_node, plus one. */
#define FG_EMPTY_STACK 0

struct fg_stack_node {
    const struct fg_named_frame *frame;
    uint32_t caller;
    uint32_t depth;
    uint64_t text_size; /* of the whole stack as a folded line */
};

struct fg_buffered_sample {
    fg_weight weight;
    uint64_t observations;
    uint64_t start; /* nanoseconds; both are 0 unless `has_time` is set */
    uint64_t end;
    uint32_t stack;
    uint32_t thread; /* set by fg_samples_add */
};

/* Starts zeroed but for `sink`. */
struct fg_samples {
    struct fg_sink *sink;
    bool has_time;
    struct fg_facts facts;
    FG_ARRAY(struct fg_stack_node) stacks;
    FG_ARRAY(struct fg_named_thread) threads;
    FG_ARRAY(struct fg_buffered_sample) list;
    FG_ARRAY(uint32_t) places; /* by stack, of its last sum in `list`, from 1 */
};

/* A function in a script. `line` and `column` count from 1, and are less if unknown. */
struct fg_script_function {
    struct fg_span name;
    struct fg_span file;
    int64_t line;
    int64_t column;
    enum fg_code code;
};

void fg_samples_deinit(struct fg_samples *samples);
#define FG_AUTO_SAMPLES FG_CLEANUP(fg_samples_deinit)

/* The frame of an anonymous function includes its file and line. */
const struct fg_named_frame *fg_samples_name_frame(struct fg_samples *samples,
                                                   const struct fg_script_function *function);

/* A new stack: `frame`, called from `caller`. */
uint32_t fg_samples_push_frame(struct fg_samples *samples, uint32_t caller,
                               const struct fg_named_frame *frame);

/* Samples belong to the thread last begun. */
void fg_samples_begin_thread(struct fg_samples *samples, const struct fg_thread_text *text);
void fg_samples_add(struct fg_samples *samples, struct fg_buffered_sample sample);

/* In place of fg_samples_add, for a reader that does not look at `list` again. Unless an option
 * needs their times, the samples of one thread and stack are kept as one. */
void fg_samples_accumulate(struct fg_samples *samples, struct fg_buffered_sample sample);

/* Adds all the samples to the sink, as one part. Fails if the stacks expand to far more frames than
 * the document has bytes. */
bool fg_samples_finish(struct fg_samples *samples, size_t document_size, struct fg_error *error);

#endif
