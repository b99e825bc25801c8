#include "precedent.h"

#include "fg/base/number.h"

void fg_perf_precedent_deinit(struct fg_perf_precedent *precedent)
{
    fg_buffer_deinit(&precedent->line);
}

/* The part of `to` that lies where `span` does in `from`. */
static struct fg_span move(struct fg_span span, const char *from, const char *to)
{
    return span.bytes ? (struct fg_span){to + (span.bytes - from), span.length} : span;
}

void fg_perf_precedent_set(struct fg_perf_precedent *precedent, struct fg_span line,
                           const struct fg_perf_header *header)
{
    precedent->line.count = 0;
    fg_buffer_add(&precedent->line, line);
    struct fg_perf_header *own = &precedent->header;
    *own = *header;
    struct fg_span *spans[] = {&own->thread.name, &own->thread.pid,  &own->thread.tid,
                               &own->time_text,   &own->period_text, &own->event,
                               &own->frame,       &own->record};
    for (size_t i = 0; i < FG_COUNT(spans); i++)
        *spans[i] = move(*spans[i], line.bytes, precedent->line.items);
}

const struct fg_perf_header *fg_perf_precedent_match(struct fg_perf_precedent *precedent,
                                                     struct fg_span line)
{
    struct fg_perf_header *header = &precedent->header;
    const char *own = precedent->line.items;
    if (line.length != precedent->line.count || line.length == 0)
        return NULL;
    struct fg_span time = header->time_text;
    struct fg_span period =
        header->has_period ? header->period_text : fg_span_drop(time, time.length);
    const struct fg_span constants[] = {
        fg_span_between(own, time.bytes),
        fg_span_between(time.bytes + time.length, period.bytes),
        fg_span_between(period.bytes + period.length, own + line.length),
    };
    for (size_t i = 0; i < FG_COUNT(constants); i++)
        if (!fg_span_equals(constants[i], move(constants[i], own, line.bytes)))
            return NULL;

    size_t point = (size_t)(fg_span_find_last(time, '.') - own);
    bool is_repeat =
        line.bytes[point] == '.' && fg_parse_seconds(move(time, own, line.bytes), &header->time) &&
        (!header->has_period || fg_parse_decimal(move(period, own, line.bytes), &header->period));
    return is_repeat ? header : NULL;
}
