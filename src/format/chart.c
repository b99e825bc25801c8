#include "chart.h"

#include "fg/base/map.h"

void fg_chart_deinit(struct fg_chart *chart)
{
    FG_ARRAY_FREE(&chart->samples);
}

void fg_chart_add(struct fg_chart *chart, struct fg_chart_sample sample)
{
    sample.sequence = chart->samples.count;
    sample.part = chart->part;
    FG_ARRAY_PUSH(&chart->samples, sample);
}

static int compare_samples(const void *left, const void *right)
{
    const struct fg_chart_sample *a = left;
    const struct fg_chart_sample *b = right;
    if (a->part != b->part)
        return FG_COMPARE(a->part, b->part);
    if (a->thread != b->thread)
        return FG_COMPARE(a->thread, b->thread);
    return a->time != b->time ? FG_COMPARE(a->time, b->time) : FG_COMPARE(a->sequence, b->sequence);
}

/* Numbers the threads in the order in which they first appear. */
static void rank_threads(struct fg_chart *chart)
{
    struct fg_map ranks = {0};
    for (size_t i = 0; i < chart->samples.count; i++) {
        struct fg_chart_sample *sample = &chart->samples.items[i];
        struct fg_map_entry *rank =
            fg_map_put(&ranks, (uint64_t)sample->part << 32 | sample->thread);
        if (rank->number == 0)
            rank->number = ranks.entries.count;
        sample->thread = (uint32_t)rank->number;
    }
    fg_map_deinit(&ranks);
}

void fg_chart_arrange(struct fg_chart *chart, struct fg_profile *profile)
{
    rank_threads(chart);
    FG_ARRAY_SORT(&chart->samples, compare_samples);
    FG_ARRAY(struct fg_run) runs = {0};
    for (size_t i = 0; i < chart->samples.count; i++) {
        const struct fg_chart_sample *sample = &chart->samples.items[i];
        if (runs.count == 0 || FG_ARRAY_LAST(&runs).node != sample->node)
            FG_ARRAY_PUSH(&runs, (struct fg_run){.node = sample->node});
        FG_ARRAY_LAST(&runs).weights[FG_AFTER] += sample->weight;
    }
    FG_ARRAY_FREE(&chart->samples);
    fg_profile_arrange(profile, runs.items, runs.count);
    FG_ARRAY_FREE(&runs);
}
