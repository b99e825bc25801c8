/* Reads one of perf's ring buffers and decodes its records into events. It makes no system call and
 * checks every length, so any memory will do. Positions count bytes from the first ever written. */
#ifndef FG_SOURCE_PERF_RING_H
#define FG_SOURCE_PERF_RING_H

#include "fg/perf/record.h"

/* The layout that is understood, with sample_id_all set. */
#define FG_PERF_SAMPLE_ID (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define FG_PERF_SAMPLE_TYPE \
    (FG_PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct fg_ring {
    struct perf_event_mmap_page *control;
    const uint64_t *words;
    size_t word_count;  /* a power of two */
    uint64_t position;  /* of the first record that has not been found yet */
    uint64_t extras;    /* as for fg_perf_decode */
    uint64_t full_head; /* where the records ended when it was last full, or 0 */
};

struct fg_ring_place {
    uint64_t position;
    uint64_t time;
    size_t word_count;
};

enum fg_ring_search {
    FG_RING_FOUND,
    FG_RING_NOTHING,
    FG_RING_DAMAGED, /* a size was invalid, so all that was written has been skipped */
};

enum fg_perf_record_kind {
    FG_PERF_EVENT,
    FG_PERF_SWITCH, /* the event has the ids, the time, and the new state in its sample */
    FG_PERF_THROTTLE,
    FG_PERF_IRRELEVANT,
    FG_PERF_MALFORMED,
};

/* Moves past the next record, unless it is newer than `horizon`, and says where it lies. */
enum fg_ring_search fg_ring_find(struct fg_ring *ring, uint64_t horizon,
                                 struct fg_ring_place *place);

/* The record at `place`. One that wraps around the end is copied to `spare`, which has room for
 * FG_PERF_RECORD_WORDS. */
struct fg_perf_words fg_ring_record(const struct fg_ring *ring, struct fg_ring_place place,
                                    uint64_t *spare);

/* Whether so little room is left that the kernel may have dropped a small record, or soon will. */
bool fg_ring_is_nearly_full(const struct fg_ring *ring);

/* The kernel reports a loss only before the ring's next record. This says whether a release has
 * found the ring too full for the largest record, and no later record has been found. */
bool fg_ring_may_hide_loss(const struct fg_ring *ring);

/* Lets the kernel write over every record that has been found. */
void fg_ring_release(struct fg_ring *ring);

/* `extras` are the fields that records have beyond the layout above: PERF_SAMPLE_ID, which
 * `event_id` gets (else 0); PERF_SAMPLE_PERIOD, which is a sample's weight (else 1);
 * PERF_SAMPLE_RAW, PERF_SAMPLE_STREAM_ID and PERF_SAMPLE_READ, in the format PERF_FORMAT_LOST. The
 * event points into the record, and its `lost` is a number of records. */
enum fg_perf_record_kind fg_perf_decode(struct fg_perf_words record, uint64_t extras,
                                        struct fg_event *event, uint64_t *event_id);

/* Which event took a sample. A field that is not among the extras is 0. */
struct fg_perf_origin {
    uint64_t id;        /* of the event that was opened */
    uint64_t stream_id; /* of the inherited copy, or the same */
    uint64_t period;
    uint64_t count;
};

/* `record` is a sample that fg_perf_decode has accepted. */
struct fg_perf_origin fg_perf_decode_origin(struct fg_perf_words record, uint64_t extras);

/* The tracepoint's own record, in a sample whose only extra is PERF_SAMPLE_RAW. */
struct fg_span fg_perf_decode_raw(struct fg_perf_words record);

#endif
