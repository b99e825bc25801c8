/* Formats weights and shares. Time and bytes are converted to the largest unit that they reach. */
#include "fg/render/amount.h"

#include "fg/base/number.h"
#include "fg/profile/modes.h"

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

/* Unlike fg_unit_named, this accepts NULL, and finds the units that are only for display. */
static const struct fg_unit_info *find_unit(const char *name)
{
    const struct fg_unit_info *unit = fg_units;
    while (unit->name && !(name && unit->name[0] == name[0] && strcmp(unit->name, name) == 0))
        unit++;
    return unit;
}

/* Converts `value` from `unit` to the unit that suits it, which is returned. */
static const struct fg_unit_info *rescale(const struct fg_unit_info *unit, double *value)
{
    if (unit->size == 0 || *value == 0)
        return unit;
    double amount = *value * (double)unit->size;
    while (unit->size > 1 && amount < (double)unit->size)
        unit--;
    while (unit[1].quantity == unit->quantity && amount >= (double)unit[1].size)
        unit++;
    *value = amount / (double)unit->size;
    return unit;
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
    if (weight == FG_WEIGHT_ONE && find_unit(unit)->singular)
        unit = find_unit(unit)->singular;
    if (unit)
        fg_buffer_printf(buffer, " %s", unit);
}

static void add_three_figures(struct fg_buffer *buffer, double value, const char *unit)
{
    fg_buffer_printf(buffer, "%.*f %s", (value < 99.95) + (value < 9.995), value, unit);
}

void fg_add_rough_time(struct fg_buffer *buffer, double seconds)
{
    double value = seconds * 1e9;
    const struct fg_unit_info *unit = rescale(find_unit("ns"), &value);
    add_three_figures(buffer, value, unit->name);
}

bool fg_add_rounded_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    double value = fg_weight_to_double(weight);
    const struct fg_unit_info *given = find_unit(unit);
    const struct fg_unit_info *best = rescale(given, &value);
    if (best != given)
        add_three_figures(buffer, value, best->name);
    else
        add_exact(buffer, weight, unit);
    return best != given;
}

void fg_add_compact_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    if (weight == 0 || !unit || find_unit(unit)->size == 0) {
        fg_add_weight(buffer, weight);
        return;
    }
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    fg_add_rounded_amount(&words, weight, unit);
    struct fg_span rest = fg_span_of(fg_buffer_text(&words));
    fg_buffer_add(buffer, fg_span_split(&rest, ' '));
    const char *symbol = find_unit(rest.bytes)->symbol;
    fg_buffer_add(buffer, symbol ? fg_span_of(symbol) : rest);
}

void fg_add_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit)
{
    if (!fg_add_rounded_amount(buffer, weight, unit))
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
