/* Parses and formats numbers, durations and dates with integer arithmetic. */
#include "fg/base/number.h"

#include <inttypes.h>
#include <time.h>

enum {
    NANOSECOND_DECIMALS = 9
};

static const struct {
    const char *suffix;
    uint64_t nanoseconds;
} duration_units[] = {
    {"", FG_SECOND},         {"ns", 1},
    {"us", FG_MICROSECOND},  {"ms", FG_MILLISECOND},
    {"s", FG_SECOND},        {"m", 60 * FG_SECOND},
    {"h", 3600 * FG_SECOND}, {"d", 86400 * FG_SECOND},
};

static inline bool parse_digits(struct fg_span text, int base, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.length; i++) {
        int digit = fg_hex_digit(text.bytes[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (text.length == 0)
        return false;
    *number = value;
    return true;
}

bool fg_parse_decimal(struct fg_span text, uint64_t *number)
{
    return parse_digits(text, 10, number);
}

bool fg_parse_hex(struct fg_span text, uint64_t *number)
{
    if (fg_span_starts_with(text, "0x") || fg_span_starts_with(text, "0X"))
        text = fg_span_drop(text, 2);
    return parse_digits(text, 16, number);
}

bool fg_parse_seconds(struct fg_span text, uint64_t *nanoseconds)
{
    struct fg_span fraction = text;
    struct fg_span whole = fg_span_split(&fraction, '.');
    uint64_t value = 0;
    if (!fg_parse_decimal(whole, &value) && (whole.length > 0 || fraction.length == 0))
        return false;

    uint64_t part = 0;
    uint64_t place = FG_SECOND;
    for (size_t i = 0; i < fraction.length; i++) {
        if (!fg_is_digit(fraction.bytes[i]))
            return false;
        place /= 10;
        part += place * (uint64_t)(fraction.bytes[i] - '0');
    }
    if (__builtin_mul_overflow(value, FG_SECOND, &value) ||
        __builtin_add_overflow(value, part, &value))
        return false;
    *nanoseconds = value;
    return true;
}

bool fg_parse_duration(struct fg_span text, uint64_t *nanoseconds)
{
    size_t length = 0;
    while (length < text.length && (fg_is_digit(text.bytes[length]) || text.bytes[length] == '.'))
        length++;
    for (size_t i = 0; i < FG_COUNT(duration_units); i++) {
        if (!fg_span_is(fg_span_drop(text, length), duration_units[i].suffix))
            continue;
        uint64_t billionths;
        if (!fg_parse_seconds(fg_span_take(text, length), &billionths))
            return false;
        unsigned __int128 product = (unsigned __int128)billionths * duration_units[i].nanoseconds;
        *nanoseconds = (uint64_t)(product / FG_SECOND);
        return product / FG_SECOND <= UINT64_MAX;
    }
    return false;
}

void fg_add_seconds(struct fg_buffer *buffer, uint64_t nanoseconds, int decimals)
{
    fg_buffer_add_decimal(buffer, nanoseconds / FG_SECOND);
    if (decimals == 0)
        return;
    /* The leading 1 keeps the fraction's zeros, and becomes the point. */
    size_t point = buffer->count;
    fg_buffer_add_decimal(buffer, FG_SECOND + nanoseconds % FG_SECOND);
    buffer->items[point] = '.';
    buffer->count -= (size_t)(NANOSECOND_DECIMALS - decimals);
}

void fg_add_grouped(struct fg_buffer *buffer, uint64_t number)
{
    uint64_t group = 1;
    while (number / group >= 1000)
        group *= 1000;
    fg_buffer_add_decimal(buffer, number / group);
    for (group /= 1000; group > 0; group /= 1000) {
        size_t comma = buffer->count;
        fg_buffer_add_decimal(buffer, 1000 + number / group % 1000);
        buffer->items[comma] = ',';
    }
}

void fg_add_utc(struct fg_buffer *buffer, uint64_t nanoseconds)
{
    time_t seconds = (time_t)(nanoseconds / FG_SECOND);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    fg_buffer_printf(buffer, "%04d-%02d-%02dT%02d:%02d:%02d.%03" PRIu64 "Z", date.tm_year + 1900,
                     date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
                     nanoseconds % FG_SECOND / FG_MILLISECOND);
}

bool fg_parse_utc(struct fg_span text, uint64_t *nanoseconds)
{
    /* The last whole year whose nanoseconds fit in 64 bits. */
    enum {
        LAST_YEAR = 2553
    };
    if (fg_span_ends_with(text, "Z"))
        text.length--;
    struct tm date = {0};
    FG_AUTO_FREE char *copy = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    const char *rest = strptime(copy, "%Y-%m-%d", &date);
    if (rest && *rest != '\0')
        rest = strptime(rest, *rest == 'T' ? "T%H:%M" : " %H:%M", &date);
    if (!rest || date.tm_year < 1970 - 1900 || date.tm_year > LAST_YEAR - 1900)
        return false;
    uint64_t seconds = 0;
    if (*rest != '\0' && (*rest != ':' || !fg_parse_seconds(fg_span_of(rest + 1), &seconds) ||
                          seconds >= 61 * FG_SECOND))
        return false;

    int day = date.tm_mday;
    *nanoseconds = (uint64_t)timegm(&date) * FG_SECOND + seconds;
    /* timegm moves a day that the month lacks into the next month. */
    return date.tm_mday == day;
}
