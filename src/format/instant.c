#include "instant.h"

#include <time.h>

#include "fg/base/number.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    HALF_YEAR = 182 * DAY,
};

/* ISO 8601; the logs of Go and nginx; web servers' access logs; systemd. */
static const char *const date_formats[] = {
    "%Y-%m-%dT", "%Y-%m-%d ", "%Y/%m/%d ", "%d/%b/%Y:", "%a %Y-%m-%d ",
};

static struct tm local_fields(time_t seconds)
{
    struct tm fields = {0};
    localtime_r(&seconds, &fields);
    return fields;
}

static long offset_at(const struct fg_instant *instant, time_t seconds)
{
    return instant->zone == FG_ZONE_LOCAL ? local_fields(seconds).tm_gmtoff : instant->offset;
}

/* Returns what follows the date, or NULL if `text` does not start with one. */
static const char *take_date(const char *text, time_t *midnight)
{
    for (size_t i = 0; i < FG_COUNT(date_formats); i++) {
        struct tm fields = {0};
        const char *rest = strptime(text, date_formats[i], &fields);
        if (!rest)
            continue;
        /* timegm moves a day that the month lacks into the next month. */
        int day = fields.tm_mday;
        *midnight = timegm(&fields);
        return fields.tm_mday == day ? rest : NULL;
    }
    return NULL;
}

/* Likewise for "04:07", "04:07:59" and "04:07:59,250". */
static const char *take_time_of_day(const char *text, uint64_t *nanoseconds)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%H:%M", &fields);
    if (!rest)
        return NULL;
    uint64_t seconds = 0;
    if (*rest == ':') {
        size_t length = strspn(++rest, "0123456789.,");
        FG_AUTO_FREE char *number = fg_format("%.*s", (int)length, rest);
        char *comma = strchr(number, ',');
        if (comma)
            *comma = '.';
        if (!fg_parse_seconds(fg_span_of(number), &seconds) || seconds >= (MINUTE + 1) * FG_SECOND)
            return NULL;
        rest += length;
    }
    *nanoseconds = (uint64_t)(fields.tm_hour * HOUR + fields.tm_min * MINUTE) * FG_SECOND + seconds;
    return rest;
}

/* A name such as CST means different zones in different lands, so only the local zone's are known:
 * those that it has within half a year of `when`. */
static bool find_named_zone(const char *name, time_t when, long *offset)
{
    *offset = 0;
    if (strcmp(name, "UTC") == 0 || strcmp(name, "GMT") == 0)
        return true;
    const time_t distances[] = {0, HALF_YEAR / 2, -HALF_YEAR / 2, HALF_YEAR};
    for (size_t i = 0; i < FG_COUNT(distances); i++) {
        struct tm fields = local_fields(when + distances[i]);
        *offset = fields.tm_gmtoff;
        if (fields.tm_zone && strcmp(fields.tm_zone, name) == 0)
            return true;
    }
    return false;
}

static bool is_zone_name(const char *text)
{
    return *text != '\0' && text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0';
}

static bool fail_to_parse(const char *value, struct fg_error *error)
{
    return fg_fail(error,
                   "'%s' is neither a time from the first sample, such as 90 or 1.5m, nor one on "
                   "the clock, such as 04:07:59, '2026-12-29 04:07:59+01:00' or @1767000000",
                   value);
}

/* `text` is all that follows the time, and `when` is about the date that is meant. */
static bool take_zone(struct fg_instant *instant, const char *text, time_t when,
                      struct fg_error *error)
{
    text += strspn(text, " ");
    if (*text == '\0')
        return true;
    instant->zone = FG_ZONE_GIVEN;
    struct tm fields = {0};
    const char *rest = strptime(text, "%z", &fields);
    instant->offset = fields.tm_gmtoff;
    /* Go prints the zone's name after its offset. */
    if (rest && labs(instant->offset) < DAY &&
        (*rest == '\0' || (*rest == ' ' && is_zone_name(rest + 1))))
        return true;
    if (strcmp(text, "AM") == 0 || strcmp(text, "PM") == 0)
        return fg_fail(error, "'%s': give the hour from 0 to 23, without %s", instant->text, text);
    if (!is_zone_name(text))
        return fail_to_parse(instant->text, error);
    return find_named_zone(text, when, &instant->offset) ||
           fg_fail(error,
                   "'%s': %s is neither UTC nor the local zone; give its offset, as in -08:00",
                   instant->text, text);
}

static bool parse_clock_time(struct fg_instant *instant, const char *text, struct fg_error *error)
{
    time_t midnight = 0;
    const char *after_date = take_date(text, &midnight);
    const char *rest = take_time_of_day(after_date ? after_date : text, &instant->nanoseconds);
    if (!rest)
        return fail_to_parse(instant->text, error);
    instant->kind = after_date ? FG_INSTANT_DATE : FG_INSTANT_TIME_OF_DAY;
    instant->zone = after_date ? FG_ZONE_UTC : FG_ZONE_LOCAL;
    if (!take_zone(instant, rest, after_date ? midnight : time(NULL), error))
        return false;
    if (!after_date)
        return true;
    __int128 date = (__int128)(midnight - instant->offset) * FG_SECOND + instant->nanoseconds;
    instant->nanoseconds = (uint64_t)date;
    return (date >= 0 && date <= UINT64_MAX) || fail_to_parse(instant->text, error);
}

bool fg_set_instant(const struct fg_option *option, const char *value, void *field,
                    struct fg_error *error)
{
    (void)option;
    struct fg_instant *instant = field;
    *instant = (struct fg_instant){.is_set = true, .text = value};
    struct fg_span text = fg_span_trim(fg_span_of(value));
    if (fg_parse_duration(text, &instant->nanoseconds))
        return true;

    tzset();
    instant->kind = FG_INSTANT_DATE;
    if (fg_span_starts_with(text, "@"))
        return fg_parse_seconds(fg_span_drop(text, 1), &instant->nanoseconds) ||
               fg_fail(error, "'%s': @ takes seconds since 1970, such as @1767000000.250", value);
    if (fg_parse_utc(text, &instant->nanoseconds)) {
        instant->zone = fg_span_ends_with(text, "Z") ? FG_ZONE_GIVEN : FG_ZONE_UTC;
        return true;
    }
    FG_AUTO_FREE char *trimmed = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    return parse_clock_time(instant, trimmed, error);
}

static void borrow_zone(struct fg_instant *instant, const struct fg_instant *other)
{
    bool lacks_zone =
        instant->zone == FG_ZONE_LOCAL || (instant->zone == FG_ZONE_UTC && other->offset != 0);
    if (!lacks_zone || other->kind == FG_INSTANT_ELAPSED || other->zone == FG_ZONE_LOCAL ||
        strchr(other->text, '@'))
        return;
    if (instant->kind == FG_INSTANT_DATE) {
        __int128 date = instant->nanoseconds - (__int128)other->offset * FG_SECOND;
        instant->nanoseconds = (uint64_t)FG_MIN(FG_MAX(date, 0), (__int128)UINT64_MAX);
    }
    instant->zone = FG_ZONE_BORROWED;
    instant->offset = other->offset;
}

bool fg_relate_instants(struct fg_instant *from, struct fg_instant *to, struct fg_error *error)
{
    borrow_zone(from, to);
    borrow_zone(to, from);
    if (!to->is_set || from->kind != to->kind)
        return true;
    /* An earlier time of day is on the next day. */
    bool is_empty = to->kind == FG_INSTANT_TIME_OF_DAY
                        ? from->nanoseconds == to->nanoseconds && from->offset == to->offset
                        : from->nanoseconds >= to->nanoseconds;
    return !is_empty || fg_fail(error, "--to must be later than %s",
                                from->is_set ? "--from" : "the first sample");
}

/* When the clock shows the time of `instant` on that day since 1970. Both are the same unless the
 * clocks go back over it. */
static void occurrences_on(const struct fg_instant *instant, time_t day,
                           struct fg_occurrence found[2])
{
    time_t shown = day * DAY + (time_t)(instant->nanoseconds / FG_SECOND);
    const long offsets[] = {offset_at(instant, shown - DAY), offset_at(instant, shown + DAY)};
    for (size_t i = 0; i < FG_COUNT(offsets); i++) {
        time_t seconds = FG_MAX(shown - offsets[i], 0);
        found[i].date = (uint64_t)seconds * FG_SECOND + instant->nanoseconds % FG_SECOND;
        found[i].is_skipped = offset_at(instant, seconds) != offsets[i];
    }
    if (found[0].is_skipped)
        found[0] = found[1];
    else if (found[1].is_skipped)
        found[1] = found[0];
}

/* Sets `around` to the last occurrence before `date`, and the one after that. */
static void occurrences_around(const struct fg_instant *instant, uint64_t date,
                               struct fg_occurrence around[2])
{
    around[0] = (struct fg_occurrence){0};
    around[1] = (struct fg_occurrence){UINT64_MAX};
    time_t today = (time_t)(date / FG_SECOND / DAY);
    for (time_t day = today - 2; day <= today + 2; day++) {
        struct fg_occurrence found[2];
        occurrences_on(instant, day, found);
        for (size_t i = 0; i < FG_COUNT(found); i++) {
            if (found[i].date < date && found[i].date > around[0].date)
                around[0] = found[i];
            if (found[i].date >= date && found[i].date < around[1].date)
                around[1] = found[i];
        }
    }
}

struct fg_occurrence fg_next_occurrence(const struct fg_instant *instant, uint64_t date)
{
    struct fg_occurrence around[2];
    occurrences_around(instant, date, around);
    return around[1];
}

struct fg_occurrence fg_previous_occurrence(const struct fg_instant *instant, uint64_t date)
{
    struct fg_occurrence around[2];
    occurrences_around(instant, date, around);
    return around[0];
}

static void add_offset(struct fg_buffer *text, long offset)
{
    if (offset == 0)
        fg_buffer_add_byte(text, 'Z');
    else
        fg_buffer_printf(text, "%c%02ld:%02ld", offset < 0 ? '-' : '+', labs(offset) / HOUR,
                         labs(offset) % HOUR / MINUTE);
}

void fg_add_date(struct fg_buffer *text, const struct fg_instant *instant, uint64_t date)
{
    long offset = offset_at(instant, (time_t)(date / FG_SECOND));
    fg_add_utc(text, date + (uint64_t)offset * FG_SECOND);
    text->count -= strlen(date % FG_SECOND < FG_MILLISECOND ? ".000Z" : "Z");
    add_offset(text, offset);
}

void fg_add_assumed_zone(struct fg_buffer *text, const struct fg_instant *instant, uint64_t date)
{
    struct tm local = local_fields((time_t)(date / FG_SECOND));
    if (instant->zone == FG_ZONE_LOCAL) {
        fg_buffer_printf(text, ", in the local zone (%s)", local.tm_zone);
    } else if (instant->zone == FG_ZONE_BORROWED) {
        fg_buffer_add_text(text, ", in the zone of the other end");
    } else if (instant->zone == FG_ZONE_UTC) {
        fg_buffer_add_text(text, ", in UTC");
        if (local.tm_gmtoff != 0) {
            /* The offset that the local zone has when its own clock shows this time. */
            local = local_fields((time_t)(date / FG_SECOND) - local.tm_gmtoff);
            fg_buffer_printf(text, "; for the local zone (%s), end the time with ", local.tm_zone);
            add_offset(text, local.tm_gmtoff);
        }
    }
}
