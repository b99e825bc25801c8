/* The events that the kernel numbers alike on every machine, by perf's names for them. */
#ifndef FG_PERF_GENERIC_EVENTS_H
#define FG_PERF_GENERIC_EVENTS_H

#include <stdint.h>

#include "fg/base/span.h"

struct fg_generic_event {
    const char *name;
    const char *alias;
    uint32_t type;
    uint32_t config;
    bool is_in_kernel; /* it happens nowhere else */
};

/* Each is NULL if there is none. */
const struct fg_generic_event *fg_generic_event_named(struct fg_span name);
const struct fg_generic_event *fg_generic_event_numbered(uint32_t type, uint64_t config);

#endif
