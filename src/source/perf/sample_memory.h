/* A process's memory as it was at one of perf's samples. All calls are for the thread that drains
 * the rings. */
#ifndef FG_SOURCE_PERF_SAMPLE_MEMORY_H
#define FG_SOURCE_PERF_SAMPLE_MEMORY_H

#include <poll.h>

#include "event_set.h"
#include "pinned_reader.h"

struct fg_sample_memory;

/* It costs nothing until it is enabled. `events` and `clocks`, which may be NULL, outlive it. */
struct fg_sample_memory *fg_sample_memory_create(struct fg_event_set *events,
                                                 struct fg_clocks *clocks, fg_range_chooser *choose,
                                                 void *context,
                                                 struct fg_language_reader *language);
void fg_sample_memory_destroy(struct fg_sample_memory *memory);

/* While it is enabled, each sample interrupts its thread for as long as it takes to choose a range
 * and read it. */
void fg_sample_memory_enable(struct fg_sample_memory *memory, bool is_enabled);

/* Each part is empty without proof. */
struct fg_memory_at_sample {
    struct fg_span bytes;    /* from the start of a range; they may end before or after it does */
    struct fg_span language; /* the records of a language's frames */
};

/* For the sample at `place`, which has been found in this round. `range` may be empty. The result
 * lasts until the next call. */
struct fg_memory_at_sample fg_sample_memory_get(struct fg_sample_memory *memory,
                                                const struct fg_perf_buffer *buffer,
                                                struct fg_ring_place place,
                                                const struct fg_event *event,
                                                struct fg_memory_range range);

/* Takes each fork and exit. */
void fg_sample_memory_take_task(struct fg_sample_memory *memory, const struct fg_event *event);

/* Takes each switch record, by the clock of the records. For a thread that gets back the CPU which
 * it was the last to lose, returns how long the reader had it meanwhile. */
uint64_t fg_sample_memory_take_switch(struct fg_sample_memory *memory, int cpu,
                                      const struct fg_event *event);

/* Call it when all records up to `horizon`, by their clock, have been taken and released. */
void fg_sample_memory_end_round(struct fg_sample_memory *memory, uint64_t horizon);

/* Call it before each wait for records. `buffers` has an entry for each of the events' buffers, and
 * those that a reader watches are turned off; `readers` is the entry that stands in for them. */
void fg_sample_memory_prepare_poll(struct fg_sample_memory *memory, struct pollfd *readers,
                                   struct pollfd *buffers);

#endif
