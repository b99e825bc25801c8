/* The events of one recording. Different events are never added up, so one is kept. */
#ifndef FG_FORMAT_PERF_EVENTS_H
#define FG_FORMAT_PERF_EVENTS_H

#include "fg/base/buffer.h"
#include "fg/base/strings.h"

struct fg_perf_event {
    bool is_kept;
    uint64_t samples;
};

/* Zeroed, but for `wanted`, is empty. */
struct fg_perf_events {
    const char *wanted; /* NULL keeps the first */
    struct fg_strings names;
    FG_ARRAY(struct fg_perf_event) events; /* by name */
    uint32_t latest;
    struct fg_span kept; /* the first name kept; its bytes are NULL until there is one */
};

void fg_perf_events_deinit(struct fg_perf_events *events);

/* Counts samples of the event `name`, which is empty if perf printed none, and returns whether to
 * keep them. */
bool fg_perf_events_admit(struct fg_perf_events *events, struct fg_span name, uint64_t samples);

/* Counts the samples that `other` has counted. */
void fg_perf_events_absorb(struct fg_perf_events *events, const struct fg_perf_events *other);

/* Adds "1 page-faults sample, 20 cs samples" for what was not kept. */
void fg_perf_events_list_dropped(const struct fg_perf_events *events, struct fg_buffer *list);

/* "cycles" for "cycles:ppp" and "cpu_core/cycles/P". A tracepoint keeps its colon. */
struct fg_span fg_perf_event_base_name(struct fg_span name);

#endif
