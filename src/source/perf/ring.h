/* The reading side of one of the kernel's rings. It makes no system call, so any memory will do.
 * Positions count bytes from the first that was ever written. */
#ifndef FG_SOURCE_PERF_RING_H
#define FG_SOURCE_PERF_RING_H

#include "decode.h"

/* A record's size is a 16-bit number. */
#define FG_PERF_RECORD_WORDS (65536 / sizeof(uint64_t))

struct fg_ring {
    struct perf_event_mmap_page *control;
    const uint64_t *words;
    size_t word_count; /* a power of two */
    uint64_t position; /* of the first record that has not been found yet */
    bool has_ids;      /* in its records an event's id follows the time */
};

struct fg_ring_place {
    uint64_t position;
    uint64_t time;
    size_t word_count;
};

enum fg_ring_search {
    FG_RING_FOUND,
    FG_RING_NOTHING,
    FG_RING_DAMAGED, /* a size made no sense, so all that was written has been passed over */
};

/* Moves past the next record, unless it is newer than `horizon`, and says where it lies. */
enum fg_ring_search fg_ring_find(struct fg_ring *ring, uint64_t horizon,
                                 struct fg_ring_place *place);

/* The record at `place`. One that wraps around the end is copied to `spare`, which has room for
 * FG_PERF_RECORD_WORDS. */
struct fg_perf_words fg_ring_record(const struct fg_ring *ring, struct fg_ring_place place,
                                    uint64_t *spare);

/* Whether so little room is left that the kernel may have dropped a small record, or soon will. */
bool fg_ring_is_crowded(const struct fg_ring *ring);

/* Lets the kernel write over every record that has been found. */
void fg_ring_release(struct fg_ring *ring);

#endif
