/* The kernel's records, made into events. Every length is checked, so any bytes are safe. */
#ifndef FG_SOURCE_PERF_DECODE_H
#define FG_SOURCE_PERF_DECODE_H

#include <linux/perf_event.h>

#include "fg/event/event.h"

/* The layout that is understood, with sample_id_all set. */
#define FG_PERF_IDENTITY (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define FG_PERF_SAMPLE_TYPE \
    (FG_PERF_IDENTITY | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Records are made of whole, aligned 64-bit words. The first is the header. */
struct fg_perf_words {
    const uint64_t *items;
    size_t count;
};

enum fg_perf_meaning {
    FG_PERF_EVENT,
    FG_PERF_SWITCH, /* the event has the ids, the time, and the new state in its sample */
    FG_PERF_THROTTLE,
    FG_PERF_IRRELEVANT,
    FG_PERF_MALFORMED,
};

/* `extras` are the fields that records have beyond that layout: PERF_SAMPLE_ID, which `origin` gets
 * (else 0), and PERF_SAMPLE_PERIOD, which is a sample's weight (else 1). The event points into the
 * record, and its `lost` is a number of records. */
enum fg_perf_meaning fg_perf_decode(struct fg_perf_words record, uint64_t extras,
                                    struct fg_event *event, uint64_t *origin);

#endif
