#include "terms.h"

#include "fg/base/number.h"

static const struct fg_pprof_time_unit time_units[] = {
    {"ns", "nanoseconds", 1},
    {"us", "microseconds", FG_MICROSECOND},
    {"ms", "milliseconds", FG_MILLISECOND},
    {"s", "seconds", FG_SECOND},
};

/* The first row with a mode gives the type that is written for it. */
static const struct {
    const char *type;
    const char *mode;
    const char *counted;
} types[] = {
    {"cpu", "cpu", NULL},
    {"wall", "wall", NULL},
    {"off_cpu", "off-cpu", NULL},
    {"delay", "off-cpu", NULL},
    {"samples", NULL, "samples"},
    {"sample", NULL, "samples"},
    {"contentions", NULL, "contentions"},
    {"alloc_objects", NULL, "objects"},
    {"inuse_objects", NULL, "objects"},
    {"objects", NULL, "objects"},
    {"goroutine", NULL, "goroutines"},
    {"goroutines", NULL, "goroutines"},
    {"threadcreate", NULL, "threads"},
};

const struct fg_pprof_time_unit *fg_pprof_time_unit(struct fg_span name)
{
    for (size_t i = 0; i < FG_COUNT(time_units); i++)
        if (fg_span_is(name, time_units[i].ours) || fg_span_is(name, time_units[i].theirs))
            return &time_units[i];
    return NULL;
}

const char *fg_pprof_mode_of_type(struct fg_span type)
{
    for (size_t i = 0; i < FG_COUNT(types); i++)
        if (fg_span_is(type, types[i].type))
            return types[i].mode;
    return NULL;
}

const char *fg_pprof_type_of_mode(const char *mode)
{
    for (size_t i = 0; mode && i < FG_COUNT(types); i++)
        if (types[i].mode && strcmp(mode, types[i].mode) == 0)
            return types[i].type;
    return NULL;
}

void fg_pprof_add_type_name(struct fg_buffer *text, struct fg_span name)
{
    if (name.length > 0 && fg_is_digit(name.bytes[0]))
        fg_buffer_add_byte(text, '_');
    for (size_t i = 0; i < name.length; i++) {
        int lower = name.bytes[i] | 0x20;
        bool is_kept = (lower >= 'a' && lower <= 'z') || fg_is_digit(name.bytes[i]);
        fg_buffer_add_byte(text, is_kept ? name.bytes[i] : '_');
    }
}

bool fg_pprof_stated_start(const struct fg_facts *facts, uint64_t *nanoseconds)
{
    const char *date = fg_facts_get(facts, "start");
    return date && fg_parse_utc(fg_span_of(date), nanoseconds) && *nanoseconds <= INT64_MAX;
}

const char *fg_pprof_counted(struct fg_span type)
{
    for (size_t i = 0; i < FG_COUNT(types); i++)
        if (fg_span_is(type, types[i].type))
            return types[i].counted;
    return NULL;
}
