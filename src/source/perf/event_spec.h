/* The event that -e names, and how often it is sampled. */
#ifndef FG_SOURCE_PERF_EVENT_SPEC_H
#define FG_SOURCE_PERF_EVENT_SPEC_H

#include "fg/source/options.h"

/* The tracepoint sched:sched_waking. */
struct fg_waking_format {
    uint64_t id;
    size_t flags; /* the offsets in its records: of the byte that tells the context, */
    size_t woken; /* and of the id of the thread that is being woken */
};

struct fg_event_spec {
    const char *name; /* as the user wrote it */
    uint32_t type;
    uint64_t config;
    const char *mode;
    const char *unit;
    enum fg_mode time; /* which of a thread's time is recorded */
    bool is_clock;
    bool excludes_user;
    bool excludes_kernel;
    bool needs_kernel; /* without it, nothing that was asked for would be counted */

    uint64_t rate;   /* samples a second, or 0 if a period was chosen */
    uint64_t period; /* events between samples, or 0 if the kernel varies it to keep the rate */
    uint64_t weight; /* of each sample, or 0 if each carries its own */
    uint64_t least_period; /* if a clock's period is varied: the shortest allowed. Otherwise 0. */

    bool has_wakers;
    struct fg_waking_format waking;
};

/* Understands perf's generic names and SYSTEM:TRACEPOINT, each with an optional :u or :k. `name`
 * outlives the result. Whether the machine can count it shows only when it is opened. */
bool fg_event_spec_parse(const char *name, struct fg_event_spec *spec, struct fg_error *error);

/* For --wakers. Fails with what that needs. */
bool fg_event_spec_add_wakers(struct fg_event_spec *spec, struct fg_error *error);

/* Sets the rate, the periods and the weight. */
void fg_event_spec_set_period(struct fg_event_spec *spec, const struct fg_source_options *options);

#endif
