/* One recording within perf script text, and its facts: from fg-record's header and running totals,
 * from the header that perf script --header prints, and from the samples themselves. */
#ifndef FG_FORMAT_PERF_RECORDING_H
#define FG_FORMAT_PERF_RECORDING_H

#include "events.h"
#include "header.h"

#define FG_STREAM_MARK "# fg-record "

struct fg_perf_recording {
    struct fg_sink *sink;
    const char *origin;
    struct fg_facts facts;
    struct fg_perf_events events;
    bool is_cut;
    bool shows_source;

    /* From fg-record. */
    bool is_own;
    bool has_end;
    bool weights_are_samples;
    bool has_start_time;
    uint64_t start_time;
    uint64_t latest_time;
    uint64_t lost_weight;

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

/* `origin` names the input, and outlives the recording. */
void fg_perf_recording_init(struct fg_perf_recording *recording, struct fg_sink *sink,
                            const char *origin);
void fg_perf_recording_deinit(struct fg_perf_recording *recording);

/* Learns from a line that starts with "#", which may end the recording and start another. */
bool fg_perf_recording_comment(struct fg_perf_recording *recording, struct fg_span line,
                               struct fg_error *error);

/* Learns from a record that is not a sample. */
void fg_perf_recording_record(struct fg_perf_recording *recording,
                              const struct fg_perf_header *header);

/* The weight of a sample that is being kept. `period` counts only if `has_period`. */
fg_weight fg_perf_recording_weigh(struct fg_perf_recording *recording, bool has_period,
                                  uint64_t period);

/* Adds the counts of a `share` that follows, and learns from the totals that it put aside. */
bool fg_perf_recording_absorb(struct fg_perf_recording *recording,
                              const struct fg_perf_recording *share, struct fg_error *error);

/* Hands the facts to the sink, says what the user should know, and starts afresh. */
bool fg_perf_recording_end(struct fg_perf_recording *recording, struct fg_error *error);

#endif
