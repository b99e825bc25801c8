/* A sample's weight depends on which of its event's periods it ends, and the kernel does not say.
 * So the samples of each event are counted. An inherited event is known by its stream id rather
 * than by its thread, since the kernel may swap the events of two threads at a context switch. */
#include "series.h"

#include <math.h>

#include "fg/base/number.h"

/* The period of a lost sample is judged by about this many before it. */
#define RECENT_SAMPLES 16

/* The event's count tells how many periods have ended. Without it the wall clock gives an upper
 * bound, which errs towards lower weights, and so towards time that is reported as not sampled. */
void fg_series_advance(struct fg_series *series, const struct fg_event *sample, uint64_t count,
                       bool has_gaps)
{
    uint64_t elapsed = sample->time - FG_MIN(series->time, sample->time);
    if (count > 0)
        elapsed = FG_MIN(elapsed, count - FG_MIN(series->count, count));
    else if (!has_gaps)
        elapsed = 0;
    series->index += FG_MAX((elapsed + series->period / 2) / series->period, 1);
    series->samples++;
    series->time = FG_MAX(sample->time, series->start);
    series->count = count;
    series->tid = sample->tid;
}

void fg_series_table_deinit(struct fg_series_table *table)
{
    for (size_t index = 0; index < table->copies.entries.count; index++)
        free(table->copies.entries.items[index].pointer);
    fg_map_deinit(&table->copies);
    FG_ARRAY_FREE(&table->cpus);
}

struct fg_series *fg_series_of_copy(struct fg_series_table *table, struct fg_perf_origin origin,
                                    uint64_t start)
{
    struct fg_map_entry *entry = fg_map_put(&table->copies, origin.stream_id);
    if (!entry->pointer) {
        struct fg_series *series = FG_NEW(struct fg_series);
        *series = (struct fg_series){FG_MAX(origin.period, 1), start, .time = start};
        entry->pointer = series;
    }
    return entry->pointer;
}

/* Nothing says when an event ends, and it may have passed to another thread in a swap. So it must
 * also have been silent for a while. */
void fg_series_table_sweep(struct fg_series_table *table, const struct fg_map *threads,
                           uint64_t time)
{
    if (table->copies.entries.count <= 2 * table->copies_after_sweep)
        return;
    for (size_t index = table->copies.entries.count; index-- > 0;) {
        struct fg_map_entry entry = table->copies.entries.items[index];
        struct fg_series *series = entry.pointer;
        if (series->time + FG_SECOND > time || fg_map_find(threads, (uint64_t)series->tid))
            continue;
        free(series);
        fg_map_remove(&table->copies, entry.key);
    }
    table->copies_after_sweep = table->copies.entries.count;
}

static struct fg_series_cpu *cpu_of(struct fg_series_table *table, int cpu)
{
    FG_ARRAY_EXTEND(&table->cpus, (size_t)cpu + 1);
    return &table->cpus.items[cpu];
}

bool fg_series_table_keeps(struct fg_series_table *table, const struct fg_series *series, int cpu,
                           double weight, double uniform)
{
    struct fg_series_cpu *state = cpu_of(table, cpu);
    state->recent_log += (state->last_log - state->recent_log) / RECENT_SAMPLES;
    state->last_log = log((double)series->period / (double)table->nominal);
    return fg_thinning_keeps(&state->thinning, weight, uniform);
}

/* The usual cause of a loss is a very short period. One sample of another thread would swamp an
 * arithmetic mean of those. The last sample is left out: the kernel may stamp its report of a loss
 * later than the sample that follows it. */
uint64_t fg_series_table_thin_lost(struct fg_series_table *table, int cpu, uint64_t count)
{
    double weight = (double)count * exp(cpu_of(table, cpu)->recent_log);
    double whole;
    table->lost_weight = modf(table->lost_weight + weight, &whole);
    return (uint64_t)whole;
}
