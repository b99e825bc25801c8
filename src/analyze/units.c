#include "fg/analyze/units.h"

#include "fg/base/number.h"

struct scale {
    const char *name;
    double size; /* in the first of its list */
};

static const struct scale times[] = {
    {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}, {NULL},
};

static const struct scale sizes[] = {
    {"bytes", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {NULL},
};

struct fg_measure fg_measure_of(const struct fg_profile *profile)
{
    return (struct fg_measure){fg_facts_get(fg_profile_facts(profile), "unit"), FG_WEIGHT_ONE, 1};
}

fg_weight fg_measure_scale(struct fg_measure measure, fg_weight weight)
{
    fg_weight product = weight / FG_WEIGHT_ONE * measure.factor +
                        weight % FG_WEIGHT_ONE * measure.factor / FG_WEIGHT_ONE;
    return (product + measure.divisor / 2) / measure.divisor;
}

static const struct scale *const lists[] = {times, sizes};

static const struct scale *find_scale(const struct scale *list, const char *unit)
{
    while (list->name && strcmp(list->name, unit) != 0)
        list++;
    return list->name ? list : NULL;
}

static const struct scale *best_scale(const struct scale *list, double amount)
{
    while (list[1].name && amount >= list[1].size)
        list++;
    return list;
}

/* The scale that suits the weight, and its value there; NULL if `unit` itself does. */
static const struct scale *rescale(fg_weight weight, const char *unit, double *value)
{
    for (size_t i = 0; unit && weight > 0 && i < FG_COUNT(lists); i++) {
        const struct scale *given = find_scale(lists[i], unit);
        if (!given)
            continue;
        double amount = fg_weight_to_double(weight) * given->size;
        const struct scale *best = best_scale(lists[i], amount);
        *value = amount / best->size;
        return best == given ? NULL : best;
    }
    return NULL;
}

static void add_exact(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    fg_add_grouped(buffer, (uint64_t)(weight / FG_WEIGHT_ONE));
    if (weight % FG_WEIGHT_ONE != 0) {
        /* The fraction's own "0" goes where the last digit is, which is then put back. */
        size_t last = --buffer->count;
        char digit = buffer->items[last];
        fg_add_weight(buffer, weight % FG_WEIGHT_ONE);
        buffer->items[last] = digit;
    }
    if (unit && weight == FG_WEIGHT_ONE && strcmp(unit, "samples") == 0)
        unit = "sample";
    if (unit)
        fg_buffer_printf(buffer, " %s", unit);
}

static void add_three_figures(struct fg_buffer *buffer, double value, const char *unit)
{
    fg_buffer_printf(buffer, "%.*f %s", (value < 99.95) + (value < 9.995), value, unit);
}

void fg_add_rough_time(struct fg_buffer *buffer, double seconds)
{
    const struct scale *scale = best_scale(times, seconds * 1e9);
    add_three_figures(buffer, seconds * 1e9 / scale->size, scale->name);
}

void fg_add_rounded_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    double value = 0;
    const struct scale *scale = rescale(weight, unit, &value);
    if (scale)
        add_three_figures(buffer, value, scale->name);
    else
        add_exact(buffer, weight, unit);
}

void fg_add_compact_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    bool has_scale = false;
    for (size_t i = 0; unit && i < FG_COUNT(lists); i++)
        has_scale |= find_scale(lists[i], unit) != NULL;
    if (!has_scale || weight == 0) {
        fg_add_weight(buffer, weight);
        return;
    }
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    fg_add_rounded_amount(&words, weight, unit);
    struct fg_span scale = fg_buffer_span(&words);
    fg_buffer_add(buffer, fg_span_split(&scale, ' '));
    fg_buffer_add(buffer, fg_span_is(scale, "bytes") ? fg_span_of("B") : scale);
}

void fg_add_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    double value;
    fg_add_rounded_amount(buffer, weight, unit);
    if (!rescale(weight, unit, &value))
        return;
    fg_buffer_add_text(buffer, " (");
    add_exact(buffer, weight, unit);
    fg_buffer_add_byte(buffer, ')');
}

void fg_add_share(struct fg_buffer *buffer, fg_weight part, fg_weight whole)
{
    if (part == 0)
        fg_buffer_add_text(buffer, "0%");
    else if (part == whole)
        fg_buffer_add_text(buffer, "100%");
    else if (part * 10000 < whole)
        fg_buffer_add_text(buffer, "<0.01%");
    else if (part < whole && part * 10000 > whole * 9999)
        fg_buffer_add_text(buffer, ">99.99%");
    else
        fg_buffer_printf(buffer, "%.2f%%", 100 * (double)part / (double)whole);
}
