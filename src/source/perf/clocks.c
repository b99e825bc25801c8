/* Decides which samples of the clock events are kept. families.c gives the events random periods,
 * period.c weighs each sample, and series.c thins them to equal weights.
 *
 * Most samples are dropped, and those should cost no read of a deep stack. So a pinned reader may
 * have a sample decided as soon as it is taken, and the verdict is kept until the ring is drained.
 * Either way each sample is weighed once, and those of one CPU in the order of their ring. */
#include "clocks.h"

#include <pthread.h>

#include "families.h"
#include "fg/base/clock.h"

/* Of one CPU's samples. */
struct verdicts {
    uint64_t position;       /* in the ring, after the last sample that has been weighed */
    FG_ARRAY(bool) are_kept; /* those that were weighed early, oldest first */
    size_t taken;            /* of those */
};

struct fg_clocks {
    pthread_mutex_t lock;
    struct fg_families families;
    bool sees_all;
    struct fg_series_table table;
    FG_ARRAY(struct verdicts) verdicts; /* by CPU */
};

struct fg_clocks *fg_clocks_create(struct fg_event_set *events)
{
    struct fg_clocks *clocks = FG_NEW(struct fg_clocks);
    pthread_mutex_init(&clocks->lock, NULL);
    fg_families_init(&clocks->families, events);
    clocks->sees_all = fg_event_set_sees_all(events);
    clocks->table.nominal = events->spec->period;
    return clocks;
}

void fg_clocks_destroy(struct fg_clocks *clocks)
{
    if (!clocks)
        return;
    for (size_t cpu = 0; cpu < clocks->verdicts.count; cpu++)
        FG_ARRAY_FREE(&clocks->verdicts.items[cpu].are_kept);
    FG_ARRAY_FREE(&clocks->verdicts);
    fg_series_table_deinit(&clocks->table);
    fg_families_deinit(&clocks->families);
    pthread_mutex_destroy(&clocks->lock);
    free(clocks);
}

void fg_clocks_follow(struct fg_clocks *clocks, const struct fg_event *event, int cpu)
{
    pthread_mutex_lock(&clocks->lock);
    fg_families_follow(&clocks->families, event, cpu);
    pthread_mutex_unlock(&clocks->lock);
}

void fg_clocks_note_gap(struct fg_clocks *clocks)
{
    fg_families_note_gap(&clocks->families);
}

static bool is_copy(const struct fg_clock_sample *sample)
{
    return sample->origin.stream_id != sample->origin.id;
}

static bool find_sampler(const struct fg_clocks *clocks, const struct fg_clock_sample *sample,
                         struct fg_sampler *sampler)
{
    return fg_families_find(&clocks->families, sample->origin.id, sample->cpu, sample->event->tid,
                            sampler);
}

static struct fg_series *series_of(struct fg_clocks *clocks, const struct fg_clock_sample *sample,
                                   struct fg_sampler sampler)
{
    uint64_t time = sample->event->time;
    if (!is_copy(sample))
        return fg_original_series(sampler.original, time);
    return fg_series_of_copy(&clocks->table, sample->origin,
                             sampler.thread ? sampler.thread->start : time);
}

/* A period that ends in the idle task, or in code that we may not sample, leaves no record. With a
 * steady period that hardly matters, and it would look the same as a sleep. */
static bool has_gaps(const struct fg_clocks *clocks, const struct fg_family *family,
                     const struct fg_series *series)
{
    return family->opening.target == FG_PERF_ON_SYSTEM ||
           (!clocks->sees_all && !fg_period_is_steady(clocks->families.periods, series->period));
}

static bool weigh(struct fg_clocks *clocks, const struct fg_clock_sample *sample,
                  struct fg_sampler sampler)
{
    struct fg_families *families = &clocks->families;
    struct fg_series *series = series_of(clocks, sample, sampler);
    fg_series_advance(series, sample->event, sample->origin.count,
                      has_gaps(clocks, sampler.family, series));
    if (!fg_sampler_owns_thread(sampler, sample->event->time)) {
        families->has_overlapped = true;
        return false;
    }
    double weight =
        fg_period_weight(families->periods, series->period, series->index, !is_copy(sample));
    double cpu_time = weight * (double)families->periods.nominal;
    sampler.family->time_unforked += cpu_time;
    if (sampler.thread)
        sampler.thread->cpu_time += cpu_time;
    return fg_series_table_keeps(&clocks->table, series, sample->cpu, weight,
                                 erand48(families->random));
}

static struct verdicts *verdicts_of(struct fg_clocks *clocks, int cpu)
{
    FG_ARRAY_EXTEND(&clocks->verdicts, (size_t)cpu + 1);
    return &clocks->verdicts.items[cpu];
}

static uint64_t end_of(struct fg_ring_place place)
{
    return place.position + place.word_count * sizeof(uint64_t);
}

/* Side-band records that have not been drained may yet make the thread known, or give it to this
 * family. The sampled thread is kept waiting, so this does not wait for the lock. */
bool fg_clocks_drops_early(struct fg_clocks *clocks, const struct fg_clock_sample *sample)
{
    if (pthread_mutex_trylock(&clocks->lock) != 0)
        return false;
    struct verdicts *verdicts = verdicts_of(clocks, sample->cpu);
    struct fg_sampler sampler;
    bool is_kept = true;
    if (sample->place.position == verdicts->position && find_sampler(clocks, sample, &sampler) &&
        (sampler.thread || fg_family_is_wide(sampler.family)) &&
        fg_sampler_owns_thread(sampler, sample->event->time)) {
        is_kept = weigh(clocks, sample, sampler);
        FG_ARRAY_PUSH(&verdicts->are_kept, is_kept);
        verdicts->position = end_of(sample->place);
    }
    pthread_mutex_unlock(&clocks->lock);
    return !is_kept;
}

bool fg_clocks_admit(struct fg_clocks *clocks, const struct fg_clock_sample *sample)
{
    pthread_mutex_lock(&clocks->lock);
    fg_families_adopt(&clocks->families);
    struct verdicts *verdicts = verdicts_of(clocks, sample->cpu);
    struct fg_sampler sampler;
    /* The event may have been opened and closed again by an attach that ran out of descriptors. */
    bool is_known = find_sampler(clocks, sample, &sampler);
    bool is_kept;
    if (sample->place.position < verdicts->position) {
        is_kept = verdicts->are_kept.items[verdicts->taken++];
    } else {
        is_kept = is_known && weigh(clocks, sample, sampler);
        verdicts->position = end_of(sample->place);
    }
    if (verdicts->position == end_of(sample->place))
        verdicts->are_kept.count = verdicts->taken = 0;
    if (is_known)
        fg_families_limit_series(&clocks->families, sampler, series_of(clocks, sample, sampler),
                                 is_copy(sample));
    pthread_mutex_unlock(&clocks->lock);
    return is_kept;
}

uint64_t fg_clocks_thin_lost(struct fg_clocks *clocks, int cpu, uint64_t count)
{
    pthread_mutex_lock(&clocks->lock);
    uint64_t kept = fg_series_table_thin_lost(&clocks->table, cpu, count);
    pthread_mutex_unlock(&clocks->lock);
    return kept;
}

void fg_clocks_end_round(struct fg_clocks *clocks, uint64_t time)
{
    pthread_mutex_lock(&clocks->lock);
    fg_series_table_sweep(&clocks->table, &clocks->families.threads, time);
    fg_families_end_round(&clocks->families, time);
    pthread_mutex_unlock(&clocks->lock);
}

int fg_clocks_timeout(const struct fg_clocks *clocks, int longest)
{
    uint64_t due = clocks->families.due;
    uint64_t now = fg_now();
    return due > now ? (int)FG_MIN((due - now - 1) / FG_MILLISECOND + 1, (uint64_t)longest) : 0;
}

bool fg_clocks_have_overlapped(const struct fg_clocks *clocks)
{
    return clocks->families.has_overlapped;
}
