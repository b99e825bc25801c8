#include "fg/base/number.h"
#include "fg/format/fold.h"

bool fg_set_instant(const struct fg_option *option, const char *value, void *field,
                    struct fg_error *error)
{
    (void)option;
    struct fg_instant *instant = field;
    instant->is_set = true;
    instant->is_utc = !fg_parse_duration(fg_span_of(value), &instant->nanoseconds);
    if (instant->is_utc && !fg_parse_utc(fg_span_of(value), &instant->nanoseconds))
        return fg_fail(error,
                       "'%s' is neither a time from the first sample, such as 90 or 1.5m, nor one "
                       "in UTC, such as 2026-03-01T12:00:30Z",
                       value);
    return true;
}
