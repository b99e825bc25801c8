/* The state of the perf source, and one round of draining its rings. */
#ifndef FG_SOURCE_PERF_DRAIN_H
#define FG_SOURCE_PERF_DRAIN_H

#include "clocks.h"
#include "deep_stacks.h"
#include "off_cpu.h"
#include "skid.h"
#include "unsampled.h"

struct fg_found_record {
    struct fg_perf_buffer *buffer;
    struct fg_ring_place place;
    bool precedes_gap; /* switches after it may have been dropped */
};

struct fg_perf_source {
    const struct fg_source_options *options;
    struct fg_event_spec spec;
    struct fg_event_set events;
    bool is_attached; /* to ids, rather than to a command or to CPUs */
    struct fg_attachment attachment;
    struct fg_synthesizer synthesizer;
    struct fg_perf_off_cpu *off_cpu; /* NULL unless time off the CPU is being recorded */
    struct fg_deep_stacks *deep_stacks;
    struct fg_clocks *clocks;       /* NULL unless the period is varied */
    struct fg_unsampled *unsampled; /* NULL but for the CPU time of whole processes */
    struct fg_skid skid;

    uint64_t count_at_start;
    uint64_t samples;
    uint64_t weight;

    uint64_t pause_repetition; /* when to apply the last pause or resume again; or 0 */
    uint64_t clock_offset;
    FG_ARRAY(struct pollfd) polled;
    FG_ARRAY(struct fg_found_record) found;
    bool is_in_burst;
    uint64_t window_end;
    uint64_t side_band_in_window;
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

/* Pushes the events of all records so far, publishes, and returns the time up to which it has. The
 * round after the sampling has been disabled for good, and one that `precedes_pause`, also report
 * the CPU time that has no sample. */
uint64_t fg_perf_drain(struct fg_perf_source *perf, struct fg_feed *feed, bool precedes_pause);

#endif
