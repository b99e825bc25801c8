/* What the writer and the reader of pprof profiles must agree on. */
#ifndef FG_FORMAT_PPROF_CONVENTIONS_H
#define FG_FORMAT_PPROF_CONVENTIONS_H

#include "fg/base/number.h"
#include "fg/profile/modes.h"

/* fg-pprof writes a comment: this word, `type` and `in` (name and unit of the sample type that
 * holds the weights), `step` (the weight that a value of 1 stands for), and then the facts. */
#define FG_PPROF_SIGNATURE "fg-pprof"

/* A frame name that pprof's fields cannot reproduce, such as one that is not UTF-8, is stored,
 * percent-encoded, as the value of this key in the function's system name. */
#define FG_PPROF_BYTES_KEY "fg-bytes"

/* Looks a unit up by its name in the facts line or in pprof. */
static inline const struct fg_unit_info *fg_pprof_unit(struct fg_span name)
{
    const struct fg_unit_info *unit = fg_unit_named(name);
    return unit->name ? unit : fg_unit_of_long_name(name);
}

/* Adds `name` as a sample type that servers accept. It becomes part of a Prometheus metric's name,
 * between colons, so it has only letters, digits and "_", and does not start with a digit. */
static inline void fg_pprof_add_type_name(struct fg_buffer *text, struct fg_span name)
{
    if (name.length > 0 && fg_is_digit(name.bytes[0]))
        fg_buffer_add_byte(text, '_');
    for (size_t i = 0; i < name.length; i++) {
        int lower = name.bytes[i] | 0x20;
        bool is_kept = (lower >= 'a' && lower <= 'z') || fg_is_digit(name.bytes[i]);
        fg_buffer_add_byte(text, is_kept ? name.bytes[i] : '_');
    }
}

/* Whether the facts give a start that pprof can hold. */
static inline bool fg_pprof_stated_start(const struct fg_facts *facts, uint64_t *nanoseconds)
{
    const char *date = fg_facts_get(facts, "start");
    return date && fg_parse_utc(fg_span_of(date), nanoseconds) && *nanoseconds <= INT64_MAX;
}

#endif
