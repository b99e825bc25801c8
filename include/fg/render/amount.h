/* Weights as people read them. `unit` is the value of that fact, or NULL if it is not known. */
#ifndef FG_RENDER_AMOUNT_H
#define FG_RENDER_AMOUNT_H

#include "fg/profile/profile.h"

/* How a profile's weights are shown. */
struct fg_measure {
    const char *unit;
    fg_weight factor; /* at most 1,000,000,000 */
    uint64_t divisor; /* of the factor, for digits past its ninth decimal; at least 1 */
};

/* The profile's own unit, unscaled. */
struct fg_measure fg_measure_of(const struct fg_profile *profile);

/* The result may pass FG_WEIGHT_LIMIT, and then cannot be shown. */
fg_weight fg_measure_scale(struct fg_measure measure, fg_weight weight);

/* Always exact: "1,234.5 samples", or for time and bytes "1.23 s (1,234,567 us)". */
void fg_add_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit);

/* Time and bytes to three figures, "1.23 s"; other units as fg_add_amount has them. Returns whether
 * the amount was converted, and so rounded. */
bool fg_add_rounded_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit);

/* As one word, for a table: "1.23s" or "512B"; in any other unit the bare number, "1234.5". */
void fg_add_compact_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit);

/* To three figures: "1.23 s". */
void fg_add_rough_time(struct fg_buffer *buffer, double seconds);

/* "12.34%". Only zero is shown as 0%, and only the whole as 100%. */
void fg_add_share(struct fg_buffer *buffer, fg_weight part, fg_weight whole);

#endif
