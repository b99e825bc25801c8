/* The loop: take an event from the source, unwind it, name it, write it. */
#ifndef FG_RECORD_LOOP_H
#define FG_RECORD_LOOP_H

#include "fg/base/output.h"
#include "run_info.h"

struct fg_loop;

/* The run starts now. What the arguments point to must outlast the loop. */
struct fg_loop *fg_loop_create(const struct fg_record_options *options,
                               struct fg_loop_inputs inputs, struct fg_output *output);
void fg_loop_destroy(struct fg_loop *loop);

enum fg_loop_end {
    FG_LOOP_COMPLETE,
    FG_LOOP_SOURCE_FAILED, /* or the replay file did; the samples until then were written */
    FG_LOOP_WRITE_FAILED,
};

/* Runs until the source ends, finishes the output, and prints the summary. A failed write ends
 * it at once, with no summary and with the source still running. */
enum fg_loop_end fg_loop_run(struct fg_loop *loop, struct fg_error *error);

#endif
