/* Exact numbers, durations and dates as text, the same in any locale. Each parser takes the whole
 * span or fails, and fails on overflow. */
#ifndef FG_BASE_NUMBER_H
#define FG_BASE_NUMBER_H

#include "fg/base/buffer.h"

#define FG_MICROSECOND UINT64_C(1000)
#define FG_MILLISECOND UINT64_C(1000000)
#define FG_SECOND UINT64_C(1000000000)

bool fg_parse_decimal(struct fg_span text, uint64_t *number);

/* With or without "0x". */
bool fg_parse_hex(struct fg_span text, uint64_t *number);

/* "512.250100": seconds with a fraction or none. Digits past the ninth decimal are dropped. */
bool fg_parse_seconds(struct fg_span text, uint64_t *nanoseconds);

/* "30", "1.5s", "500ms", "5m": seconds, unless a unit (ns, us, ms, s, m, h, d) follows. */
bool fg_parse_duration(struct fg_span text, uint64_t *nanoseconds);

/* Seconds with exactly `decimals` (0 to 9) digits after the point, rounded down. */
void fg_add_seconds(struct fg_buffer *buffer, uint64_t nanoseconds, int decimals);

/* "1,234,567". */
void fg_add_grouped(struct fg_buffer *buffer, uint64_t number);

/* "2026-03-01T12:00:00.000Z", for nanoseconds since 1970. The parser also takes a time with no
 * fraction, no seconds or no "Z", a space for the "T", and a date alone. */
void fg_add_utc(struct fg_buffer *buffer, uint64_t nanoseconds);
bool fg_parse_utc(struct fg_span text, uint64_t *nanoseconds);

#endif
