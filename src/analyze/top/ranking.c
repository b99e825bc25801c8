#include "subject.h"

static int compare_ranked(const void *left, const void *right)
{
    const struct fg_ranked *a = left;
    const struct fg_ranked *b = right;
    if (a->group != b->group)
        return FG_COMPARE(a->group, b->group);
    for (size_t i = 0; i < FG_COUNT(a->weights); i++)
        if (a->weights[i] != b->weights[i])
            return FG_COMPARE(b->weights[i], a->weights[i]);
    int order = fg_span_compare(a->text, b->text);
    return order ? order : FG_COMPARE(a->id, b->id);
}

void fg_ranking_sort(struct fg_ranking *ranking)
{
    FG_ARRAY_SORT(ranking, compare_ranked);
}

void fg_ranking_deinit(struct fg_ranking *ranking)
{
    FG_ARRAY_FREE(ranking);
}

size_t fg_ranking_find(const struct fg_ranking *ranking, uint32_t group)
{
    size_t low = 0;
    for (size_t high = ranking->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranking->items[middle].group < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
