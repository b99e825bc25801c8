/* One recording within perf script text: its events, its counters and its facts. */
#ifndef FG_FORMAT_PERF_RECORDING_H
#define FG_FORMAT_PERF_RECORDING_H

#include "syntax.h"
#include "wakers.h"

struct fg_perf_event_count {
    bool is_kept;
    uint64_t samples;
};

struct fg_perf_recording {
    struct fg_sink *sink;

    struct fg_facts facts;
    bool is_partial;
    bool shows_source;

    /* Different events are never added up, so only one is kept. */
    struct fg_strings event_names;
    FG_ARRAY(struct fg_perf_event_count) events; /* by name */
    uint32_t latest_event;
    struct fg_span kept_event; /* the first name kept; its bytes are NULL until there is one */

    /* From fg-record. */
    bool is_fg_record;
    bool has_end;
    bool weights_are_samples;
    bool has_start_time;
    uint64_t start_time;
    uint64_t latest_time;
    uint64_t lost_weight;
    bool is_paused;
    uint64_t paused_time; /* in all */
    bool has_wakers;
    struct fg_open_waits open_waits;

    /* From perf. */
    struct fg_buffer event_lines; /* the header's, each with its LF */
    uint64_t lost_samples;

    /* From the samples kept. */
    uint64_t with_period;
    uint64_t least_period;
    uint64_t greatest_period;
    unsigned __int128 period_sum;
    uint64_t with_chain;

    /* A worker's chunk of a recording defers its running totals, each with its LF, to the main
     * reader. Any other comment in it is an error. */
    bool is_chunk;
    struct fg_buffer deferred_totals;
};

void fg_perf_recording_init(struct fg_perf_recording *recording, struct fg_sink *sink);
void fg_perf_recording_deinit(struct fg_perf_recording *recording);

/* Counts samples of the event `name`, which is empty if perf printed none, and returns whether to
 * keep them. */
bool fg_perf_recording_count_event(struct fg_perf_recording *recording, struct fg_span name,
                                   uint64_t samples);

/* Reads a line that starts with "#", which may end the recording and start another. */
bool fg_perf_recording_read_comment(struct fg_perf_recording *recording, struct fg_span line,
                                    struct fg_error *error);

/* Reads a record that is not a sample, such as PERF_RECORD_LOST. */
void fg_perf_recording_read_record(struct fg_perf_recording *recording,
                                   const struct fg_perf_header *header);

/* The weight of a sample that is being kept. `period` counts only if `has_period`. */
fg_weight fg_perf_recording_weigh(struct fg_perf_recording *recording, bool has_period,
                                  uint64_t period);

/* Adds the counts of the `chunk` that follows, and reads its deferred totals. */
bool fg_perf_recording_merge(struct fg_perf_recording *recording,
                             const struct fg_perf_recording *chunk, struct fg_error *error);

/* Gives the facts to the sink, logs any problems, and starts a new recording. */
bool fg_perf_recording_end(struct fg_perf_recording *recording, struct fg_error *error);

#endif
