/* The names by which perf calls its events, such as "cycles:u" and "cpu_atom/cycles/P". */
#ifndef FG_BASE_PERF_EVENT_NAME_H
#define FG_BASE_PERF_EVENT_NAME_H

#include "fg/base/span.h"

/* From perf-list(1): the modifiers that change what is counted. The others only change how. */
#define FG_SCOPE_MODIFIERS "ukh"

struct fg_perf_event_name {
    struct fg_span base;
    struct fg_span modifiers;
};

struct fg_perf_event_name fg_split_perf_event_name(struct fg_span name);

/* Whether their samples can be added up. */
bool fg_perf_events_count_the_same(struct fg_span one, struct fg_span other);

/* Whether a user who typed `wanted` means the event `name`. A bare name matches whatever modifiers
 * perf added. With a colon after it, it is exact. */
bool fg_perf_event_is_wanted(const char *wanted, struct fg_span name);

/* What an event's periods measure. */
struct fg_perf_event_meaning {
    const char *mode;
    const char *unit;
    bool is_clock;
};

/* Zeroed unless the event is one of those that measure time or cycles. */
struct fg_perf_event_meaning fg_perf_event_meaning(struct fg_span base);

#endif
