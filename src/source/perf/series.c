/* A sample's weight depends on which of its event's periods it ends, and the kernel does not say.
 * So the samples of each event are counted. An inherited event is known by its stream id rather
 * than by its thread, since the kernel may swap the events of two threads at a context switch.
 *
 * PERF_EVENT_IOC_PERIOD restarts an event that we have opened, which begins a new series, and sets
 * the period of the copies that are inherited from then on. The event's own samples go on stating
 * the period that it was opened with, so they are told apart by their times. */
#include "series.h"

#include <math.h>
#include <sys/ioctl.h>

#include "fg/base/clock.h"
#include "fg/base/number.h"

/* The period of a lost sample is judged by about this many before it. */
#define RECENT_SAMPLES 16

/* Successive draws are this far apart, modulo 1, which spreads them more evenly than chance. */
#define GOLDEN_RATIO 0.6180339887498949

/* The usual number of forks is the mean of about this many periods. Each period is offered to
 * more, since an offer can be extended but not shortened. Where several threads start within one
 * offer, they are brief enough for a period to change their number greatly, so the margin is wider.
 */
#define RECENT_PERIODS 8
#define FORK_MARGIN 1.2
#define WIDE_FORK_MARGIN 2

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

struct fg_original fg_original_of(int descriptor, int cpu, struct fg_periods periods,
                                  double uniform)
{
    return (struct fg_original){
        descriptor, cpu, periods, uniform, FG_STEADY, {periods.nominal}, .due = UINT64_MAX};
}

void fg_original_restart(struct fg_original *original, uint64_t wanted_floor)
{
    original->uniform = fmod(original->uniform + GOLDEN_RATIO, 1);
    uint64_t period = fg_period_draw(original->periods, wanted_floor, original->uniform);
    uint64_t start = fg_now();
    if (ioctl(original->descriptor, PERF_EVENT_IOC_PERIOD, &period) != 0)
        return;
    original->restart_end = fg_now();
    original->floor = fg_period_floor(original->periods, wanted_floor);
    original->previous = original->series;
    original->series =
        (struct fg_series){period, start, .time = start, .count = original->previous.count};
    original->forks = 0;
    original->extensions = 0;
}

/* A short period slows the threads that have it, so in a given time fewer start with it. Those are
 * the periods that sample the beginning of a thread, which would get too little weight. */
bool fg_original_stays_on_offer(struct fg_original *original, double uniform)
{
    double forks = (double)original->forks;
    if (forks == 0)
        return false;
    double wanted =
        fmax(FORK_MARGIN * original->usual_forks, WIDE_FORK_MARGIN * (original->usual_forks - 1));
    if (original->extensions++ == 0)
        original->usual_forks += (forks - original->usual_forks) / RECENT_PERIODS;
    return uniform * forks / (double)original->extensions < wanted - forks;
}

struct fg_series *fg_original_series(struct fg_original *original, uint64_t time)
{
    if (time < original->series.start + original->series.period)
        return &original->previous;
    /* We lost the CPU around the restart. A flood of samples must not get large weights. */
    if (time < original->restart_end && original->previous.period < original->series.period)
        return &original->previous;
    return &original->series;
}
