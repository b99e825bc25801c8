/* What is counted, and how often a sample is taken of it. */
#ifndef FG_SOURCE_PERF_EVENTS_H
#define FG_SOURCE_PERF_EVENTS_H

#include "fg/source/options.h"

struct fg_perf_event {
    const char *name; /* as the user wrote it */
    uint32_t type;
    uint64_t config;
    const char *mode;
    const char *unit;
    enum fg_mode time; /* which of a thread's time is recorded */
    bool is_clock;
    bool skips_user;
    bool skips_kernel;
    bool needs_kernel; /* without it, nothing that was asked for would be counted */

    uint64_t rate;   /* samples a second, or 0 if they are taken by count */
    uint64_t period; /* events between samples, or 0 if the kernel varies it to keep the rate */
    uint64_t weight; /* of each sample, or 0 if each carries its own */
};

/* Understands perf's generic names and SYSTEM:TRACEPOINT, each with an optional :u or :k. `name`
 * outlives the event. Whether the machine can count it shows only when it is opened. */
bool fg_perf_event_find(const char *name, struct fg_perf_event *event, struct fg_error *error);

/* Sets the rate, the period and the weight. */
void fg_perf_event_pace(struct fg_perf_event *event, const struct fg_source_options *options);

#endif
