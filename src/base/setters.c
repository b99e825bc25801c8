/* The standard setters, which check an option's value and store it. */
#include <inttypes.h>

#include "fg/base/command.h"
#include "fg/base/number.h"

/* No setter needs every parameter. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool fg_set_true(const struct fg_option *option, const char *value, void *field,
                 struct fg_error *error)
{
    *(bool *)field = true;
    return true;
}

bool fg_set_false(const struct fg_option *option, const char *value, void *field,
                  struct fg_error *error)
{
    *(bool *)field = false;
    return true;
}

bool fg_set_text(const struct fg_option *option, const char *value, void *field,
                 struct fg_error *error)
{
    *(const char **)field = value;
    return true;
}

bool fg_set_nothing(const struct fg_option *option, const char *value, void *field,
                    struct fg_error *error)
{
    return true;
}

/* NOLINTEND(misc-unused-parameters) */

static bool is_in_range(const struct fg_option *option, uint64_t number)
{
    return number >= option->minimum && (option->maximum == 0 || number <= option->maximum);
}

bool fg_set_number(const struct fg_option *option, const char *value, void *field,
                   struct fg_error *error)
{
    if (fg_parse_decimal(fg_span_of(value), field) && is_in_range(option, *(uint64_t *)field))
        return true;
    if (option->maximum == 0)
        return fg_fail(error, "'%s' is not a whole number of at least %" PRIu64, value,
                       option->minimum);
    return fg_fail(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, value,
                   option->minimum, option->maximum);
}

bool fg_set_real(const struct fg_option *option, const char *value, void *field,
                 struct fg_error *error)
{
    uint64_t billionths;
    if (!fg_parse_seconds(fg_span_of(value), &billionths) ||
        billionths < option->minimum * FG_SECOND || billionths > option->maximum * FG_SECOND)
        return fg_fail(error, "'%s' is not a number from %" PRIu64 " to %" PRIu64, value,
                       option->minimum, option->maximum);
    *(double *)field = (double)billionths / (double)FG_SECOND;
    return true;
}

bool fg_set_duration(const struct fg_option *option, const char *value, void *field,
                     struct fg_error *error)
{
    if (!fg_parse_duration(fg_span_of(value), field))
        return fg_fail(error, "'%s' is not a duration such as 30, 500ms or 5m", value);
    uint64_t duration = *(uint64_t *)field;
    if (is_in_range(option, duration))
        return true;
    bool is_short = duration < option->minimum;
    return fg_fail(error, "'%s' is too %s; the limit is %.9g seconds", value,
                   is_short ? "short" : "long",
                   (double)(is_short ? option->minimum : option->maximum) / (double)FG_SECOND);
}

bool fg_set_choice(const struct fg_option *option, const char *value, void *field,
                   struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer list = {0};
    for (int i = 0; option->choices[i]; i++) {
        if (strcmp(value, option->choices[i]) == 0) {
            *(int *)field = i;
            return true;
        }
        fg_buffer_printf(&list, "%s%s", i > 0 ? ", " : "", option->choices[i]);
    }
    return fg_fail(error, "'%s' is not one of %s", value, fg_buffer_text(&list));
}
