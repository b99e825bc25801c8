/* The tables of modes and units. A new mode or unit is a new row. */
#include "fg/profile/modes.h"

#include "fg/base/number.h"

#define MODES(ROW)                                                                       \
    ROW("cpu", FG_STATES_RUNNING, "CPU", "CPU time", "cpu")                              \
    ROW("off-cpu", FG_STATES_WAITING, "off-CPU", "Time off the CPU", "off_cpu", "delay") \
    ROW("wall", FG_STATES_ALL, "wall-clock", "Wall-clock time", "wall")

#define WHOLE_ROW(...) {__VA_ARGS__},
#define NAME_ONLY(name, ...) name,

static const struct fg_mode_info modes[] = {MODES(WHOLE_ROW){0}};
const char *const fg_mode_names[] = {MODES(NAME_ONLY) NULL};

const struct fg_unit_info fg_units[] = {
    {"samples", FG_QUANTITY_SAMPLES, .singular = "sample"},
    {"events", FG_QUANTITY_EVENTS},
    {"ns", FG_QUANTITY_TIME, 1, "nanoseconds"},
    {"us", FG_QUANTITY_TIME, FG_MICROSECOND, "microseconds"},
    {"ms", FG_QUANTITY_TIME, FG_MILLISECOND, "milliseconds"},
    {"s", FG_QUANTITY_TIME, FG_SECOND, "seconds"},
    {"min", FG_QUANTITY_TIME, 60 * FG_SECOND, .is_display_only = true},
    {"h", FG_QUANTITY_TIME, 3600 * FG_SECOND, .is_display_only = true},
    {"bytes", FG_QUANTITY_MEMORY, 1, "bytes", .symbol = "B"},
    {"KiB", FG_QUANTITY_MEMORY, 1ULL << 10, .is_display_only = true},
    {"MiB", FG_QUANTITY_MEMORY, 1ULL << 20, .is_display_only = true},
    {"GiB", FG_QUANTITY_MEMORY, 1ULL << 30, .is_display_only = true},
    {"TiB", FG_QUANTITY_MEMORY, 1ULL << 40, .is_display_only = true},
    {0},
};

static bool matches(struct fg_span text, const char *column)
{
    return column && fg_span_is(text, column);
}

static struct fg_span fact_or_empty(const struct fg_facts *facts, const char *key)
{
    const char *value = fg_facts_get(facts, key);
    return fg_span_of(value ? value : "");
}

const struct fg_mode_info *fg_mode_named(struct fg_span name)
{
    const struct fg_mode_info *mode = modes;
    while (mode->name && !matches(name, mode->name))
        mode++;
    return mode;
}

const struct fg_mode_info *fg_mode_of_pprof_type(struct fg_span type)
{
    const struct fg_mode_info *mode = modes;
    while (mode->name && !matches(type, mode->pprof_type) && !matches(type, mode->pprof_alias))
        mode++;
    return mode;
}

const struct fg_mode_info *fg_mode_of(const struct fg_facts *facts)
{
    return fg_mode_named(fact_or_empty(facts, "mode"));
}

const struct fg_unit_info *fg_unit_named(struct fg_span name)
{
    const struct fg_unit_info *unit = fg_units;
    while (unit->name && (unit->is_display_only || !matches(name, unit->name)))
        unit++;
    return unit;
}

const struct fg_unit_info *fg_unit_of_long_name(struct fg_span long_name)
{
    const struct fg_unit_info *unit = fg_units;
    while (unit->name && !matches(long_name, unit->long_name))
        unit++;
    return unit;
}

const struct fg_unit_info *fg_unit_of(const struct fg_facts *facts)
{
    return fg_unit_named(fact_or_empty(facts, "unit"));
}

const struct fg_mode_info *fg_timed_mode_of(const struct fg_facts *facts)
{
    static const char *const clocks[] = {
        "cpu-clock",  "task-clock",         "off-cpu",
        "wall-clock", FG_EVENT_THREAD_DUMP, FG_EVENT_THREAD_STATES};
    bool is_timed = !fg_facts_get(facts, "event");
    for (size_t i = 0; i < FG_COUNT(clocks); i++)
        is_timed |= fg_facts_is(facts, "event", clocks[i]);
    return is_timed ? fg_mode_of(facts) : &modes[FG_COUNT(modes) - 1];
}

double fg_seconds_of(const struct fg_facts *facts, double weight)
{
    const struct fg_unit_info *unit = fg_unit_of(facts);
    if (unit->quantity == FG_QUANTITY_TIME)
        return weight / ((double)FG_SECOND / (double)unit->size);
    double rate = fg_facts_get_real(facts, "rate");
    return unit->quantity == FG_QUANTITY_SAMPLES && rate > 0 ? weight / rate : 0;
}
