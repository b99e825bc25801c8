/* Exact weights: up to 2^64-1, with nine decimals, held as a count of billionths. Add, subtract and
 * compare them with the ordinary operators. */
#ifndef FG_PROFILE_WEIGHT_H
#define FG_PROFILE_WEIGHT_H

#include "fg/base/buffer.h"
#include "fg/base/options.h"

typedef unsigned __int128 fg_weight;

#define FG_WEIGHT_ONE ((fg_weight)1000000000)
#define FG_WEIGHT_LIMIT (UINT64_MAX * FG_WEIGHT_ONE)

static inline fg_weight fg_weight_of(uint64_t whole)
{
    return whole * FG_WEIGHT_ONE;
}

/* Takes the whole span: a number with no sign, such as 12, 0.5 or 1.5e+06. A value past
 * FG_WEIGHT_LIMIT parses to some value past it, which fg_profile_add refuses. */
bool fg_weight_parse(struct fg_span text, fg_weight *weight);

/* The nearest weight, or FG_WEIGHT_LIMIT + 1 if `amount` is past the limit. */
fg_weight fg_nearest_weight(long double amount);

/* For an option whose field is a weight. */
fg_option_setter fg_set_weight;

/* "1234.5": as folded text has it, with no trailing zeros in the fraction. */
void fg_add_weight(struct fg_buffer *buffer, fg_weight weight);

/* The nearest double, for shares and pixels; never for a number that is shown as exact. */
static inline double fg_weight_to_double(fg_weight weight)
{
    return (double)weight / (double)FG_WEIGHT_ONE;
}

#endif
