#include "events.h"

#include "fg/base/number.h"

#define EVENTS_SHOWN 8

/* From perf-list(1). The first few choose what is counted; the rest, only how. */
#define SCOPE_MODIFIERS "ukh"
#define MODIFIERS SCOPE_MODIFIERS "IGHpPSDWebR"

struct event_name {
    struct fg_span base;
    struct fg_span modifiers;
};

static bool are_modifiers(struct fg_span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.bytes[i] == '\0' || !strchr(MODIFIERS, text.bytes[i]))
            return false;
    return true;
}

/* A hybrid processor counts one event on each kind of core, under a unit of its own. */
static bool is_core_unit(struct fg_span unit)
{
    return fg_span_is(unit, "cpu") || fg_span_starts_with(unit, "cpu_") ||
           fg_span_starts_with(unit, "armv") || fg_span_starts_with(unit, "apple_");
}

/* "name:modifiers", "unit/name/modifiers" or "name/terms/modifiers". */
static struct event_name split_name(struct fg_span name)
{
    struct event_name parts = {name, {"", 0}};
    struct fg_span rest = name;
    struct fg_span unit = fg_span_split(&rest, '/');
    struct fg_span terms = fg_span_split(&rest, '/');
    if (terms.length > 0 && is_core_unit(unit))
        parts = (struct event_name){terms, rest};
    else if (fg_span_find(terms, "period=") || fg_span_find(terms, "freq="))
        parts = (struct event_name){fg_span_find(terms, "event=") ? name : unit, rest};

    const char *colon = fg_span_find_last(parts.base, ':');
    if (colon) {
        struct fg_span modifiers = fg_span_between(colon + 1, parts.base.bytes + parts.base.length);
        if (are_modifiers(modifiers))
            parts = (struct event_name){fg_span_between(parts.base.bytes, colon), modifiers};
    }
    return parts;
}

struct fg_span fg_perf_event_base_name(struct fg_span name)
{
    return split_name(name).base;
}

static bool count_the_same(struct fg_span one, struct fg_span other)
{
    struct event_name a = split_name(one);
    struct event_name b = split_name(other);
    for (const char *scope = SCOPE_MODIFIERS; *scope; scope++)
        if (!fg_span_find_last(a.modifiers, *scope) != !fg_span_find_last(b.modifiers, *scope))
            return false;
    return fg_span_equals(a.base, b.base);
}

/* A bare name matches whatever modifiers perf added. With a colon after it, it is exact. */
static bool is_wanted(const char *wanted, struct fg_span name)
{
    struct fg_span filter = fg_span_of(wanted);
    if (fg_span_ends_with(filter, ":"))
        return fg_span_equals(fg_span_take(filter, filter.length - 1), name);
    return fg_span_equals(filter, name) || fg_span_equals(filter, split_name(name).base) ||
           (!strchr(wanted, '/') && count_the_same(filter, name));
}

static bool decide(struct fg_perf_events *events, struct fg_span name)
{
    if (events->wanted && !is_wanted(events->wanted, name))
        return false;
    if (!events->kept.bytes)
        events->kept = name;
    return count_the_same(events->kept, name);
}

bool fg_perf_events_admit(struct fg_perf_events *events, struct fg_span name, uint64_t samples)
{
    if (events->events.count == 0 ||
        !fg_span_equals(fg_strings_get(&events->names, events->latest), name))
        events->latest = fg_strings_intern(&events->names, name.bytes ? name : fg_span_of(""));
    if (events->latest == events->events.count) {
        bool is_kept = decide(events, fg_strings_get(&events->names, events->latest));
        FG_ARRAY_PUSH(&events->events, (struct fg_perf_event){.is_kept = is_kept});
    }
    struct fg_perf_event *event = &events->events.items[events->latest];
    event->samples += samples;
    return event->is_kept;
}

void fg_perf_events_absorb(struct fg_perf_events *events, const struct fg_perf_events *other)
{
    for (uint32_t id = 0; id < other->events.count; id++)
        fg_perf_events_admit(events, fg_strings_get(&other->names, id),
                             other->events.items[id].samples);
}

void fg_perf_events_list_dropped(const struct fg_perf_events *events, struct fg_buffer *list)
{
    size_t dropped = 0;
    for (uint32_t id = 0; id < events->events.count; id++) {
        struct fg_perf_event event = events->events.items[id];
        if (event.is_kept || ++dropped > EVENTS_SHOWN)
            continue;
        struct fg_span name = fg_strings_get(&events->names, id);
        fg_buffer_add_text(list, dropped > 1 ? ", " : "");
        fg_add_grouped(list, event.samples);
        fg_buffer_printf(list, " %s sample%s", name.length > 0 ? name.bytes : "unlabelled",
                         event.samples == 1 ? "" : "s");
    }
    if (dropped > EVENTS_SHOWN)
        fg_buffer_printf(list, " and those of %zu more events", dropped - EVENTS_SHOWN);
}

void fg_perf_events_deinit(struct fg_perf_events *events)
{
    fg_strings_deinit(&events->names);
    FG_ARRAY_FREE(&events->events);
}
