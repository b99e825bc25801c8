/* Varies the periods of cpu-clock and task-clock events, and thins their samples to equal weights.
 * Times are those of events, by CLOCK_MONOTONIC. All calls but one are for the thread that drains
 * the rings. */
#ifndef FG_SOURCE_PERF_CLOCKS_H
#define FG_SOURCE_PERF_CLOCKS_H

#include "event_set.h"

struct fg_clocks;

/* Takes over the sampling events of the set, which outlives it, and those that are opened later. */
struct fg_clocks *fg_clocks_create(struct fg_event_set *events);
void fg_clocks_destroy(struct fg_clocks *clocks);

/* Takes each side-band event, in order with the samples. */
void fg_clocks_follow(struct fg_clocks *clocks, const struct fg_event *event, int cpu);

/* Side-band records have been lost. */
void fg_clocks_note_gap(struct fg_clocks *clocks);

struct fg_clock_sample {
    const struct fg_event *event;
    int cpu;
    struct fg_ring_place place;
    struct fg_perf_origin origin;
};

/* Takes each sample. One that is admitted stands for the nominal period. */
bool fg_clocks_admit(struct fg_clocks *clocks, const struct fg_clock_sample *sample);

/* For any thread: true if fg_clocks_admit will refuse the sample, and false if it will not or that
 * cannot be told yet. It can tell only if it was asked of each sample since the last drain. */
bool fg_clocks_drops_early(struct fg_clocks *clocks, const struct fg_clock_sample *sample);

/* About how many of `count` samples would have been admitted, had they not just been lost on `cpu`.
 */
uint64_t fg_clocks_thin_lost(struct fg_clocks *clocks, int cpu, uint64_t count);

/* Call it when all records up to `time` have been taken. It may open and close events. */
void fg_clocks_end_round(struct fg_clocks *clocks, uint64_t time);

/* `longest`, or fewer milliseconds if the next round is needed sooner. */
int fg_clocks_timeout(const struct fg_clocks *clocks, int longest);

/* Whether some thread has had two events at once, so that the events' counts overstate its time. */
bool fg_clocks_have_overlapped(const struct fg_clocks *clocks);

#endif
