#include "fg/profile/weight.h"

/* Digits past the ninth are rounded: they are what a floating-point producer leaves behind. */
static bool parse_fraction(struct fg_span digits, uint64_t *billionths)
{
    uint64_t place = FG_WEIGHT_ONE;
    *billionths = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (!fg_is_digit(digits.bytes[i]))
            return false;
        uint64_t digit = (uint64_t)(digits.bytes[i] - '0');
        if (place == 1 && digit >= 5)
            ++*billionths;
        place /= 10;
        *billionths += digit * place;
    }
    return true;
}

bool fg_weight_parse(struct fg_span text, fg_weight *weight)
{
    fg_weight whole = 0;
    size_t length = 0;
    for (; length < text.length && fg_is_digit(text.bytes[length]); length++)
        if (whole <= UINT64_MAX)
            whole = whole * 10 + (unsigned)(text.bytes[length] - '0');
    if (length == 0)
        return false;

    uint64_t billionths = 0;
    if (length < text.length &&
        (text.bytes[length] != '.' || !parse_fraction(fg_span_drop(text, length + 1), &billionths)))
        return false;
    *weight = whole * FG_WEIGHT_ONE + billionths;
    return true;
}

void fg_add_weight(struct fg_buffer *buffer, fg_weight weight)
{
    uint64_t whole = (uint64_t)(weight / FG_WEIGHT_ONE);
    uint64_t billionths = (uint64_t)(weight - fg_weight_of(whole));
    fg_buffer_add_decimal(buffer, whole);
    if (billionths == 0)
        return;
    fg_buffer_printf(buffer, ".%09u", (unsigned)billionths);
    while (FG_ARRAY_LAST(buffer) == '0')
        buffer->count--;
}

bool fg_set_weight(const struct fg_option *option, const char *value, void *field,
                   struct fg_error *error)
{
    uint64_t maximum = option->maximum > 0 ? option->maximum : UINT64_MAX;
    fg_weight *weight = field;
    if (fg_weight_parse(fg_span_of(value), weight) && *weight <= fg_weight_of(maximum))
        return true;
    return fg_fail(error, "'%s' is not a decimal number from 0 to %llu", value,
                   (unsigned long long)maximum);
}
