/* The line that starts a sample in perf script text. Every field is optional, but not their order:
 *
 *     thread name  pid/tid  [cpu]  misc  date clock  time:  period  event:  payload  frame
 */
#ifndef FG_FORMAT_PERF_HEADER_H
#define FG_FORMAT_PERF_HEADER_H

#include "fg/format/sink.h"

/* The kernel's limit, in bytes. */
#define FG_PERF_THREAD_NAME_LIMIT 15

/* The spans point into the line, and are empty for fields that it lacks. */
struct fg_perf_header {
    struct fg_thread_text thread;
    bool has_time;
    uint64_t time;
    struct fg_span time_text; /* without its colon */
    bool has_period;
    uint64_t period;
    struct fg_span period_text; /* only if there is a time too */
    struct fg_span event;
    struct fg_span frame;  /* where there is no call chain, the one frame shares the line */
    struct fg_span record; /* from "PERF_RECORD_" on, if this is no sample at all */
};

/* Nearly any short text is a header with only a thread name, so success proves little unless the
 * header has a time, a frame or a record. */
bool fg_perf_parse_header(struct fg_span line, struct fg_perf_header *header);

/* Whether `line`, which gave `header`, is laid out as a whole sample with no call chain. With few
 * fields, only the indentation tells that from a line of a call chain. */
bool fg_perf_is_flat_sample(struct fg_span line, const struct fg_perf_header *header);

#endif
