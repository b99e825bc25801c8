#include "chart.h"

void fg_chart_deinit(struct fg_chart *chart)
{
    FG_ARRAY_FREE(&chart->samples);
    fg_strings_deinit(&chart->threads);
    *chart = (struct fg_chart){0};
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

void fg_chart_arrange(struct fg_chart *chart, struct fg_profile *profile)
{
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
