/* Parses --from and --to, and finds the dates that they stand for in a recording. A time of day can
 * occur once, twice or never on a given day, because of daylight saving time. */
#include "range.h"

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

static long offset_at(const struct fg_time_bound *bound, time_t seconds)
{
    return bound->zone == FG_ZONE_LOCAL ? local_fields(seconds).tm_gmtoff : bound->offset;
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

/* A name such as CST means different zones in different countries, so only the names that the local
 * zone has within half a year of `when` are accepted. */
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

/* `text` is all that follows the time, and `when` is near the date that is meant. */
static bool take_zone(struct fg_time_bound *bound, const char *text, time_t when,
                      struct fg_error *error)
{
    text += strspn(text, " ");
    if (*text == '\0')
        return true;
    bound->zone = FG_ZONE_GIVEN;
    struct tm fields = {0};
    const char *rest = strptime(text, "%z", &fields);
    bound->offset = fields.tm_gmtoff;
    /* Go prints the zone's name after its offset. */
    if (rest && labs(bound->offset) < DAY &&
        (*rest == '\0' || (*rest == ' ' && is_zone_name(rest + 1))))
        return true;
    if (strcmp(text, "AM") == 0 || strcmp(text, "PM") == 0)
        return fg_fail(error, "'%s': give the hour from 0 to 23, without %s", bound->text, text);
    if (!is_zone_name(text))
        return fail_to_parse(bound->text, error);
    return find_named_zone(text, when, &bound->offset) ||
           fg_fail(error,
                   "'%s': %s is neither UTC nor the local zone; give its offset, as in -08:00",
                   bound->text, text);
}

static bool parse_clock_time(struct fg_time_bound *bound, const char *text, struct fg_error *error)
{
    time_t midnight = 0;
    const char *after_date = take_date(text, &midnight);
    const char *rest = take_time_of_day(after_date ? after_date : text, &bound->nanoseconds);
    if (!rest)
        return fail_to_parse(bound->text, error);
    bound->kind = after_date ? FG_BOUND_DATE : FG_BOUND_TIME_OF_DAY;
    bound->zone = after_date ? FG_ZONE_UTC : FG_ZONE_LOCAL;
    if (!take_zone(bound, rest, after_date ? midnight : time(NULL), error))
        return false;
    if (!after_date)
        return true;
    __int128 date = (__int128)(midnight - bound->offset) * FG_SECOND + bound->nanoseconds;
    bound->nanoseconds = (uint64_t)date;
    return (date >= 0 && date <= UINT64_MAX) || fail_to_parse(bound->text, error);
}

bool fg_set_time_bound(const struct fg_option *option, const char *value, void *field,
                       struct fg_error *error)
{
    (void)option;
    struct fg_time_bound *bound = field;
    *bound = (struct fg_time_bound){.is_set = true, .text = value};
    struct fg_span text = fg_span_trim(fg_span_of(value));
    if (fg_parse_duration(text, &bound->nanoseconds))
        return true;

    tzset();
    bound->kind = FG_BOUND_DATE;
    if (fg_span_skip(&text, "@"))
        return fg_parse_seconds(text, &bound->nanoseconds) ||
               fg_fail(error, "'%s': @ takes seconds since 1970, such as @1767000000.250", value);
    if (fg_parse_utc(text, &bound->nanoseconds)) {
        bound->zone = fg_span_ends_with(text, "Z") ? FG_ZONE_GIVEN : FG_ZONE_UTC;
        return true;
    }
    FG_AUTO_FREE char *trimmed = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    return parse_clock_time(bound, trimmed, error);
}

static void inherit_zone(struct fg_time_bound *bound, const struct fg_time_bound *other)
{
    bool lacks_zone =
        bound->zone == FG_ZONE_LOCAL || (bound->zone == FG_ZONE_UTC && other->offset != 0);
    if (!lacks_zone || other->kind == FG_BOUND_ELAPSED || other->zone == FG_ZONE_LOCAL ||
        strchr(other->text, '@'))
        return;
    if (bound->kind == FG_BOUND_DATE) {
        __int128 date = bound->nanoseconds - (__int128)other->offset * FG_SECOND;
        bound->nanoseconds = (uint64_t)FG_MIN(FG_MAX(date, 0), (__int128)UINT64_MAX);
    }
    bound->zone = FG_ZONE_OF_OTHER_BOUND;
    bound->offset = other->offset;
}

bool fg_check_time_bounds(struct fg_time_bound *from, struct fg_time_bound *to,
                          struct fg_error *error)
{
    inherit_zone(from, to);
    inherit_zone(to, from);
    if (!to->is_set || from->kind != to->kind)
        return true;
    /* An earlier time of day is on the next day. */
    bool is_empty = to->kind == FG_BOUND_TIME_OF_DAY
                        ? from->nanoseconds == to->nanoseconds && from->offset == to->offset
                        : from->nanoseconds >= to->nanoseconds;
    return !is_empty || fg_fail(error, "--to must be later than %s",
                                from->is_set ? "--from" : "the first sample");
}

/* Finds when the clock shows the time of `bound` on `day`, counted from 1970. The two results are
 * the same unless the clocks go back over that time. */
static void occurrences_on(const struct fg_time_bound *bound, time_t day,
                           struct fg_occurrence found[2])
{
    time_t shown = day * DAY + (time_t)(bound->nanoseconds / FG_SECOND);
    const long offsets[] = {offset_at(bound, shown - DAY), offset_at(bound, shown + DAY)};
    for (size_t i = 0; i < FG_COUNT(offsets); i++) {
        time_t seconds = FG_MAX(shown - offsets[i], 0);
        found[i].date = (uint64_t)seconds * FG_SECOND + bound->nanoseconds % FG_SECOND;
        found[i].is_skipped = offset_at(bound, seconds) != offsets[i];
    }
    if (found[0].is_skipped)
        found[0] = found[1];
    else if (found[1].is_skipped)
        found[1] = found[0];
}

struct neighbours {
    struct fg_occurrence previous; /* the last before a date */
    struct fg_occurrence next;     /* the first at that date or later */
};

static struct neighbours occurrences_around(const struct fg_time_bound *bound, uint64_t date)
{
    struct neighbours around = {.next.date = UINT64_MAX};
    time_t today = (time_t)(date / FG_SECOND / DAY);
    for (time_t day = today - 2; day <= today + 2; day++) {
        struct fg_occurrence found[2];
        occurrences_on(bound, day, found);
        for (size_t i = 0; i < FG_COUNT(found); i++) {
            if (found[i].date < date && found[i].date > around.previous.date)
                around.previous = found[i];
            if (found[i].date >= date && found[i].date < around.next.date)
                around.next = found[i];
        }
    }
    return around;
}

static void add_offset(struct fg_buffer *text, long offset)
{
    if (offset == 0)
        fg_buffer_add_byte(text, 'Z');
    else
        fg_buffer_printf(text, "%c%02ld:%02ld", offset < 0 ? '-' : '+', labs(offset) / HOUR,
                         labs(offset) % HOUR / MINUTE);
}

void fg_add_date(struct fg_buffer *text, const struct fg_time_bound *bound, uint64_t date)
{
    long offset = offset_at(bound, (time_t)(date / FG_SECOND));
    fg_add_utc(text, date + (uint64_t)offset * FG_SECOND);
    text->count -= strlen(date % FG_SECOND < FG_MILLISECOND ? ".000Z" : "Z");
    add_offset(text, offset);
}

/* Says which zone was assumed for `bound`, which stands for `date`, if it gave none. */
static void add_assumed_zone(struct fg_buffer *text, const struct fg_time_bound *bound,
                             uint64_t date)
{
    struct tm local = local_fields((time_t)(date / FG_SECOND));
    if (bound->zone == FG_ZONE_LOCAL) {
        fg_buffer_printf(text, ", in the local zone (%s)", local.tm_zone);
    } else if (bound->zone == FG_ZONE_OF_OTHER_BOUND) {
        fg_buffer_add_text(text, ", in the zone of the other end");
    } else if (bound->zone == FG_ZONE_UTC) {
        fg_buffer_add_text(text, ", in UTC");
        if (local.tm_gmtoff != 0) {
            /* The offset that the local zone has when its own clock shows this time. */
            local = local_fields((time_t)(date / FG_SECOND) - local.tm_gmtoff);
            fg_buffer_printf(text, "; for the local zone (%s), end the time with ", local.tm_zone);
            add_offset(text, local.tm_gmtoff);
        }
    }
}

/* Two occurrences closer than this are on the same day, on which the clocks went back. */
#define HALF_DAY (FG_SECOND * 12 * 3600)

/* With --every, a --from up to this long before the recording means today, not tomorrow. */
#define JUST_PASSED (FG_SECOND * 3600)

static bool is_time_of_day(const struct fg_time_bound *bound)
{
    return bound->kind == FG_BOUND_TIME_OF_DAY;
}

/* The range that ends at `to`, when both bounds are times of day. */
static struct fg_time_range ending_at(const struct fg_fold_options *options,
                                      struct fg_occurrence to)
{
    return (struct fg_time_range){occurrences_around(&options->from, to.date).previous, to};
}

struct fg_time_range fg_time_range_begin(const struct fg_fold_options *options, uint64_t begin)
{
    const struct fg_time_bound *from = &options->from;
    const struct fg_time_bound *to = &options->to;
    if (is_time_of_day(from) && is_time_of_day(to))
        return ending_at(options, occurrences_around(to, begin + 1).next);

    struct fg_time_range range = {{from->nanoseconds}, {to->nanoseconds}};
    if (is_time_of_day(from) && to->kind == FG_BOUND_DATE) {
        range.from = occurrences_around(from, range.to.date).previous;
    } else if (is_time_of_day(to) && from->kind == FG_BOUND_DATE) {
        range.to = occurrences_around(to, range.from.date + 1).next;
    } else if (is_time_of_day(from) || is_time_of_day(to)) {
        const struct fg_time_bound *only = is_time_of_day(from) ? from : to;
        range.is_tentative = options->every == 0;
        range.earlier = occurrences_around(only, begin).previous;
        range.later = occurrences_around(only, begin).next;
        bool has_just_passed = begin - range.earlier.date <= JUST_PASSED;
        range.from = range.is_tentative || has_just_passed ? range.earlier : range.later;
        range.to = range.later;
    }
    return range;
}

static bool is_later_nearer(uint64_t earlier, uint64_t later, uint64_t begin, uint64_t end)
{
    return later <= end || later - end < begin - earlier;
}

bool fg_time_range_resolve(struct fg_time_range *range, const struct fg_fold_options *options,
                           uint64_t begin, uint64_t end)
{
    bool is_later = is_later_nearer(range->earlier.date, range->later.date, begin, end);
    range->is_tentative = false;
    range->from = range->to = is_later ? range->later : range->earlier;
    return is_later == is_time_of_day(&options->to);
}

/* One end of the range, in one recording. */
struct range_end {
    const char *option;
    const struct fg_time_bound *bound;
    struct fg_occurrence chosen;
    bool is_other_a_date;
    bool crosses_midnight;
};

static bool check_unambiguous(const struct range_end *side, uint64_t begin, uint64_t end,
                              struct fg_error *error)
{
    uint64_t first = side->chosen.date;
    uint64_t second = occurrences_around(side->bound, first + 1).next.date;
    uint64_t previous = occurrences_around(side->bound, first).previous.date;
    if (previous > begin && first < end && first - previous < HALF_DAY) {
        second = first;
        first = previous;
    }
    if (second >= end || second <= begin || (side->is_other_a_date && second - first > HALF_DAY))
        return true;

    FG_AUTO_BUFFER struct fg_buffer choices = {0};
    fg_add_date(&choices, side->bound, first);
    fg_buffer_add_text(&choices, " or ");
    fg_add_date(&choices, side->bound, second);
    if (first < begin && side->crosses_midnight)
        return fg_fail(
            error,
            "--to is earlier in the day than --from, so the range would cross midnight and "
            "hold both ends of this recording; swap them, or give --%s in full, as %s",
            side->option, fg_buffer_text(&choices));
    return fg_fail(error, "--%s %s fits this recording more than once; give it in full, as %s",
                   side->option, side->bound->text, fg_buffer_text(&choices));
}

static bool check_end(const struct range_end *side, uint64_t begin, uint64_t end,
                      struct fg_buffer *notes, struct fg_error *error)
{
    const struct fg_time_bound *bound = side->bound;
    if (!is_time_of_day(bound) && bound->zone == FG_ZONE_GIVEN)
        return true;
    FG_AUTO_BUFFER struct fg_buffer date = {0};
    fg_add_date(&date, bound, side->chosen.date);
    if (side->chosen.is_skipped)
        return fg_fail(error,
                       "--%s %s: the local clocks went forward over that time on %.10s; if it is "
                       "another zone's, add its offset",
                       side->option, bound->text, fg_buffer_text(&date));
    if (is_time_of_day(bound) && !check_unambiguous(side, begin, end, error))
        return false;

    fg_buffer_printf(notes, "--%s %s is taken as %s", side->option, bound->text,
                     fg_buffer_text(&date));
    if (side->chosen.date < begin)
        fg_buffer_add_text(notes, " (before the recording)");
    else if (end > 0 && side->chosen.date > end)
        fg_buffer_add_text(notes, " (after the recording)");
    add_assumed_zone(notes, bound, side->chosen.date);
    fg_buffer_add_byte(notes, '\n');
    return true;
}

bool fg_time_range_check(struct fg_time_range range, const struct fg_fold_options *options,
                         uint64_t begin, uint64_t end, struct fg_buffer *notes,
                         struct fg_error *error)
{
    const struct fg_time_bound *from = &options->from;
    const struct fg_time_bound *to = &options->to;
    /* If the range misses the recording, the message should name the nearer of its occurrences. */
    if (is_time_of_day(from) && is_time_of_day(to) && end > 0) {
        struct fg_occurrence previous = occurrences_around(to, begin + 1).previous;
        if (!is_later_nearer(previous.date, range.from.date, begin, end))
            range = ending_at(options, previous);
    }
    bool crosses_midnight =
        is_time_of_day(from) && is_time_of_day(to) && to->nanoseconds < from->nanoseconds;
    const struct range_end ends[] = {
        {"from", from, range.from, to->kind == FG_BOUND_DATE, crosses_midnight},
        {"to", to, range.to, from->kind == FG_BOUND_DATE, crosses_midnight},
    };
    return check_end(&ends[0], begin, end, notes, error) &&
           check_end(&ends[1], begin, end, notes, error);
}
