/* The sample stream: `perf script` text, with a header and running totals in comments. */
#ifndef FG_RECORD_WRITER_H
#define FG_RECORD_WRITER_H

#include "fg/base/arena.h"
#include "fg/base/buffer.h"
#include "fg/base/map.h"
#include "fg/runtime/stack.h"
#include "run_info.h"

struct fg_writer {
    struct fg_buffer *text;
    const char *event;
    bool has_lines;
    bool has_unsampled;
    uint64_t unsampled;
    FG_ARRAY(struct fg_span) rows; /* by location id; empty until it is first written */
    struct fg_arena arena;
    bool has_wakers;
    struct fg_map wakers; /* by number: the text for the samples that are still to come */
    uint64_t totals_count;
};

/* Adds the header to `text`, which gets all that follows too. */
void fg_writer_init(struct fg_writer *writer, const struct fg_setup *setup, struct fg_buffer *text);
void fg_writer_deinit(struct fg_writer *writer);

/* The sample of a waker is only kept, to be written as a part of those that refer to it. */
void fg_write_sample(struct fg_writer *writer, const struct fg_event *event,
                     const char *thread_name, const struct fg_stack *stack);

/* The weight that was measured but never sampled, for the totals of a CPU profile that follow. */
void fg_writer_set_unsampled(struct fg_writer *writer, uint64_t weight);

/* `lost` is the weight lost since the start. */
void fg_write_totals(struct fg_writer *writer, uint64_t time, uint64_t lost, bool is_end);

/* The same, for the beginning or the end of a pause. */
void fg_write_pause(struct fg_writer *writer, uint64_t time, uint64_t lost, bool is_paused);

#endif
