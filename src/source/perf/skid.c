/* The kernel stops a clock event's timer when its thread leaves the CPU, and starts it again when
 * the thread is back. If the timer was already due, it then fires 10 microseconds later
 * (perf_swevent_start_hrtimer), and one that is due at once is late by the interrupt's latency.
 * So the time of a switch, some microseconds in a virtual machine, is charged to whatever the
 * thread does first on waking.
 *
 * A late sample looks like any other. But the switch records give the exact time that threads have
 * run at each distance from a switch, and so how many samples belong there. Where there are more
 * than chance explains, the excess is left out, and its time counts as not sampled. */
#include "skid.h"

#include <math.h>

/* In standard deviations. With less, bins that have no excess lose samples; with more, a short
 * recording keeps its excess. Either bias is under one deviation in simulations. */
#define CHANCE 2

void fg_skid_deinit(struct fg_skid *skid)
{
    FG_ARRAY_FREE(&skid->cpus);
}

static struct fg_skid_cpu *cpu_of(struct fg_skid *skid, int cpu)
{
    FG_ARRAY_EXTEND(&skid->cpus, (size_t)cpu + 1);
    return &skid->cpus.items[cpu];
}

void fg_skid_take_switch(struct fg_skid *skid, int cpu, const struct fg_event *event)
{
    struct fg_skid_cpu *last = cpu_of(skid, cpu);
    if (event->sample.state == FG_RUNNING) {
        *last = (struct fg_skid_cpu){event->tid, event->time};
        return;
    }
    uint64_t left = last->tid != 0 ? event->time - FG_MIN(event->time, last->switch_time) : 0;
    for (size_t index = 0; index < FG_SKID_BINS && left > 0; index++) {
        uint64_t part = FG_MIN(left, FG_SKID_BIN_WIDTH);
        skid->bins[index].time += part;
        left -= part;
    }
    last->tid = 0;
}

/* A sample is stamped some time after the thread was interrupted. The earliest sample shows the
 * least that this takes, for an interrupt that was already pending; twice that is allowed. Threads
 * run for longer in earlier bins, so too large an allowance only leaves some of the excess. */
static double expected_samples(const struct fg_skid *skid, size_t index)
{
    size_t allowance = (2 * skid->earliest + FG_SKID_BIN_WIDTH - 1) / FG_SKID_BIN_WIDTH;
    return (double)skid->bins[index - FG_MIN(index, allowance)].time / (double)skid->period;
}

bool fg_skid_keeps(struct fg_skid *skid, int cpu, pid_t tid, uint64_t time)
{
    const struct fg_skid_cpu *last = cpu_of(skid, cpu);
    uint64_t distance = time - last->switch_time;
    uint64_t index = distance / FG_SKID_BIN_WIDTH;
    if (last->tid != tid || index >= FG_SKID_BINS)
        return true;
    if (skid->earliest == 0 || distance < skid->earliest)
        skid->earliest = FG_MAX(distance, 1);
    struct fg_skid_bin *bin = &skid->bins[index];
    double expected = expected_samples(skid, index);
    bool has_excess = (double)bin->samples++ > expected + CHANCE * sqrt(expected);
    bool is_kept = !has_excess || (double)bin->kept < expected;
    bin->kept += is_kept;
    return is_kept;
}

/* If records are lost, so is the time between them, and the samples in it are kept uncounted. */
void fg_skid_read_switches(struct fg_skid *skid, int cpu, struct fg_ring *ring, uint64_t horizon,
                           uint64_t *spare)
{
    for (struct fg_ring_place place; fg_ring_find(ring, horizon, &place) == FG_RING_FOUND;) {
        struct fg_event event;
        uint64_t event_id;
        if (fg_perf_decode(fg_ring_record(ring, place, spare), ring->extras, &event, &event_id) ==
            FG_PERF_SWITCH)
            fg_skid_take_switch(skid, cpu, &event);
    }
}
