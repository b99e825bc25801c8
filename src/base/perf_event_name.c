/* Takes perf's event names apart, and knows which events measure time. */
#include "fg/base/perf_event_name.h"

#include "fg/base/memory.h"

#define MODIFIERS FG_SCOPE_MODIFIERS "IGHpPSDWebR"

static const struct {
    const char *name;
    struct fg_perf_event_meaning meaning;
} known_events[] = {
    {"cpu-clock", {"cpu", "ns", true}},
    {"task-clock", {"cpu", "ns", true}},
    {"cycles", {"cpu", "cycles"}},
    {"cpu-cycles", {"cpu", "cycles"}},
    {"ref-cycles", {"cpu", "cycles"}},
    {"offcpu-time", {"off-cpu", "ns"}},
    {"off-cpu", {"off-cpu", "us"}},
    {"wall-clock", {"wall", "us"}},
    {"sched:sched_stat_sleep", {"off-cpu", "ns"}},
    {"sched:sched_stat_blocked", {"off-cpu", "ns"}},
    {"sched:sched_stat_iowait", {"off-cpu", "ns"}},
    {"sched:sched_stat_wait", {"off-cpu", "ns"}},
    {"sched:sched_stat_runtime", {"cpu", "ns"}},
};

/* A hybrid processor counts one event on each kind of core, each with its own PMU. */
static bool is_core_pmu(struct fg_span pmu)
{
    return fg_span_is(pmu, "cpu") || fg_span_starts_with(pmu, "cpu_") ||
           fg_span_starts_with(pmu, "armv") || fg_span_starts_with(pmu, "apple_");
}

/* "name:modifiers", "pmu/name/modifiers" or "name/terms/modifiers". */
struct fg_perf_event_name fg_split_perf_event_name(struct fg_span name)
{
    struct fg_perf_event_name parts = {name, {"", 0}};
    struct fg_span rest = name;
    struct fg_span pmu = fg_span_split(&rest, '/');
    struct fg_span terms = fg_span_split(&rest, '/');
    if (terms.length > 0 && is_core_pmu(pmu))
        parts = (struct fg_perf_event_name){terms, rest};
    else if (fg_span_find(terms, "period=") || fg_span_find(terms, "freq="))
        parts = (struct fg_perf_event_name){fg_span_find(terms, "event=") ? name : pmu, rest};

    size_t end = parts.base.length;
    while (end > 0 && fg_span_find_last(fg_span_of(MODIFIERS), parts.base.bytes[end - 1]))
        end--;
    if (end == 0 || parts.base.bytes[end - 1] != ':')
        return parts;
    return (struct fg_perf_event_name){fg_span_take(parts.base, end - 1),
                                       fg_span_drop(parts.base, end)};
}

bool fg_perf_events_count_the_same(struct fg_span one, struct fg_span other)
{
    struct fg_perf_event_name a = fg_split_perf_event_name(one);
    struct fg_perf_event_name b = fg_split_perf_event_name(other);
    for (const char *scope = FG_SCOPE_MODIFIERS; *scope; scope++)
        if (!fg_span_find_last(a.modifiers, *scope) != !fg_span_find_last(b.modifiers, *scope))
            return false;
    return fg_span_equals(a.base, b.base);
}

bool fg_perf_event_is_wanted(const char *wanted, struct fg_span name)
{
    struct fg_span filter = fg_span_of(wanted);
    if (fg_span_ends_with(filter, ":"))
        return fg_span_equals(fg_span_take(filter, filter.length - 1), name);
    return fg_span_equals(filter, name) ||
           fg_span_equals(filter, fg_split_perf_event_name(name).base) ||
           (!strchr(wanted, '/') && fg_perf_events_count_the_same(filter, name));
}

struct fg_perf_event_meaning fg_perf_event_meaning(struct fg_span base)
{
    for (size_t i = 0; i < FG_COUNT(known_events); i++)
        if (fg_span_is(base, known_events[i].name))
            return known_events[i].meaning;
    return (struct fg_perf_event_meaning){0};
}
