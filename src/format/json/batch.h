/* The samples of one document. Its threads come one after another, so they wait here to be merged
 * by time. */
#ifndef FG_FORMAT_JSON_BATCH_H
#define FG_FORMAT_JSON_BATCH_H

#include "../sink.h"
#include "document.h"
#include "fg/base/map.h"

/* A stack is the index of its innermost call plus one. */
#define FG_EMPTY_STACK 0

struct fg_batch_call {
    const struct fg_named_frame *frame;
    uint32_t caller;
    uint32_t depth;
    uint64_t text_size; /* of the stack, folded */
};

struct fg_batch_sample {
    fg_weight weight;
    uint64_t observations;
    uint64_t start; /* nanoseconds; both are 0 unless the batch has time */
    uint64_t end;
    uint32_t stack;
    uint32_t thread; /* this and the next are set by fg_batch_add */
    size_t order;
};

/* Starts zeroed but for `sink`. */
struct fg_batch {
    struct fg_sink *sink;
    bool has_time;
    struct fg_facts facts;
    FG_ARRAY(struct fg_batch_call) calls;
    FG_ARRAY(struct fg_named_thread) threads;
    FG_ARRAY(struct fg_batch_sample) samples;
};

/* A function in a script. `line` and `column` count from 1, and are less if unknown. */
struct fg_script_function {
    struct fg_span name;
    struct fg_span file;
    int64_t line;
    int64_t column;
    enum fg_code code;
};

void fg_batch_deinit(struct fg_batch *batch);
#define FG_AUTO_BATCH FG_CLEANUP(fg_batch_deinit)

/* A function with no name of its own is told from others by its place. */
const struct fg_named_frame *fg_batch_frame(struct fg_batch *batch,
                                            const struct fg_script_function *function);

/* A new stack: `frame`, called from `caller`. */
uint32_t fg_batch_call(struct fg_batch *batch, uint32_t caller, const struct fg_named_frame *frame);

/* Samples belong to the thread last begun. */
void fg_batch_begin_thread(struct fg_batch *batch, const struct fg_thread_text *text);
void fg_batch_add(struct fg_batch *batch, struct fg_batch_sample sample);

/* Gives the sink all the samples, as one part, unless they are out of all proportion to `document`.
 */
bool fg_batch_finish(struct fg_batch *batch, const struct fg_json_document *document,
                     struct fg_error *error);

#endif
