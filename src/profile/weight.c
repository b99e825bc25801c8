/* Parses and prints fixed-point weights with no rounding through a double. */
#include "fg/profile/weight.h"

#include <math.h>

#define DECIMALS 9

/* More than a line can have digits. */
#define EXPONENT_LIMIT 1000000000

/* Removes and returns the digits that `text` starts with. */
static struct fg_span take_digits(struct fg_span *text)
{
    size_t length = fg_span_count_digits(*text);
    struct fg_span digits = fg_span_take(*text, length);
    *text = fg_span_drop(*text, length);
    return digits;
}

/* "e6", "E+06" or "e-3", or nothing at all. */
static bool parse_exponent(struct fg_span text, int64_t *exponent)
{
    *exponent = 0;
    if (text.length == 0)
        return true;
    if (!fg_span_skip(&text, "e") && !fg_span_skip(&text, "E"))
        return false;
    bool is_negative = !fg_span_skip(&text, "+") && fg_span_skip(&text, "-");
    struct fg_span digits = take_digits(&text);
    for (size_t i = 0; i < digits.length; i++)
        *exponent = FG_MIN(*exponent * 10 + (digits.bytes[i] - '0'), EXPONENT_LIMIT);
    *exponent = is_negative ? -*exponent : *exponent;
    return digits.length > 0 && text.length == 0;
}

/* Appends `digits` to `weight`, which has `places` more digits to come. The first digit past those
 * rounds the result: programs that print floating-point numbers write such digits. */
static void append_digits(fg_weight *weight, struct fg_span digits, int64_t *places)
{
    for (size_t i = 0; i < digits.length && *places >= 0; i++, --*places) {
        unsigned digit = (unsigned)(digits.bytes[i] - '0');
        if (*places == 0)
            *weight += digit >= 5;
        else if (*weight <= FG_WEIGHT_LIMIT)
            *weight = *weight * 10 + digit;
    }
}

bool fg_weight_parse(struct fg_span text, fg_weight *weight)
{
    struct fg_span whole = take_digits(&text);
    /* No program prints "4512e87" for a number, but many do for a commit hash. */
    if (whole.length > 1 && text.length > 1 && text.bytes[0] == 'e' && fg_is_digit(text.bytes[1]))
        return false;
    text = fg_span_drop(text, fg_span_starts_with(text, "."));
    struct fg_span fraction = take_digits(&text);
    int64_t exponent;
    if (whole.length + fraction.length == 0 || !parse_exponent(text, &exponent))
        return false;

    /* A double would lose the last digits of a large weight. */
    int64_t places = (int64_t)whole.length + exponent + DECIMALS;
    *weight = 0;
    append_digits(weight, whole, &places);
    append_digits(weight, fraction, &places);
    while (places > 0 && *weight > 0 && *weight <= FG_WEIGHT_LIMIT) {
        bool is_far = places >= DECIMALS;
        *weight *= is_far ? FG_WEIGHT_ONE : 10;
        places -= is_far ? DECIMALS : 1;
    }
    return true;
}

void fg_add_weight(struct fg_buffer *buffer, fg_weight weight)
{
    uint64_t whole = (uint64_t)(weight / FG_WEIGHT_ONE);
    uint64_t billionths = (uint64_t)(weight - fg_weight_of(whole));
    fg_buffer_add_decimal(buffer, whole);
    if (billionths == 0)
        return;
    fg_buffer_add_byte(buffer, '.');
    for (uint64_t place = (uint64_t)FG_WEIGHT_ONE / 10; billionths > 0; place /= 10) {
        fg_buffer_add_byte(buffer, (char)('0' + billionths / place));
        billionths %= place;
    }
}

fg_weight fg_nearest_weight(long double amount)
{
    long double billionths = roundl(amount * FG_WEIGHT_ONE);
    return billionths > (long double)FG_WEIGHT_LIMIT ? FG_WEIGHT_LIMIT + 1 : (fg_weight)billionths;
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
