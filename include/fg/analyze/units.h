/* Weights as people read them. `unit` is the value of that fact, or NULL if it is not known. */
#ifndef FG_ANALYZE_UNITS_H
#define FG_ANALYZE_UNITS_H

#include "fg/profile/weight.h"

/* Always exact: "1,234.5 samples", or for time and bytes "1.23 s (1,234,567 us)". */
void fg_add_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit);

/* Time and bytes to three figures, "1.23 s"; other units as fg_add_amount has them. */
void fg_add_rounded_amount(struct fg_buffer *buffer, fg_weight weight, const char *unit);

/* "12.34%". Only nothing is 0% and only everything is 100%. */
void fg_add_share(struct fg_buffer *buffer, fg_weight part, fg_weight whole);

#endif
