/* Dates and times of day, in a given zone or the local one. A date is in nanoseconds since 1970. */
#ifndef FG_FORMAT_INSTANT_H
#define FG_FORMAT_INSTANT_H

#include "fg/format/fold.h"

/* When a clock shows some time of day. */
struct fg_occurrence {
    uint64_t date;
    bool is_skipped; /* the clocks went forward over it, near `date` */
};

/* The first at `date` or later, and the last before it. `instant` is a time of day. */
struct fg_occurrence fg_next_occurrence(const struct fg_instant *instant, uint64_t date);
struct fg_occurrence fg_previous_occurrence(const struct fg_instant *instant, uint64_t date);

/* "2026-12-29T04:07:59.5+01:00": `date` in the zone of `instant`, as fg_set_instant takes it. */
void fg_add_date(struct fg_buffer *text, const struct fg_instant *instant, uint64_t date);

/* Says which zone was assumed for `instant`, which stands for `date`, if it gave none. */
void fg_add_assumed_zone(struct fg_buffer *text, const struct fg_instant *instant, uint64_t date);

#endif
