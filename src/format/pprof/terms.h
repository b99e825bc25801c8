/* How pprof's words and those of the facts line correspond, for the reader and the writer. */
#ifndef FG_FORMAT_PPROF_TERMS_H
#define FG_FORMAT_PPROF_TERMS_H

#include "fg/profile/facts.h"

/* fg-pprof leaves a comment: this word, `type` and `in` (name and unit of the sample type that
 * holds the weights), `step` (the weight that a value of 1 stands for), and then the facts. */
#define FG_PPROF_SIGNATURE "fg-pprof"

/* A frame's name that pprof's fields cannot give back, such as one that is not UTF-8, is kept,
 * percent-encoded, as the value of this key in the function's system name. */
#define FG_PPROF_BYTES_KEY "fg-bytes"

struct fg_pprof_time_unit {
    const char *ours;
    const char *theirs;
    uint64_t nanoseconds;
};

/* By either name; NULL if it is not a unit of time. */
const struct fg_pprof_time_unit *fg_pprof_time_unit(struct fg_span name);

/* Each gives NULL if there is no counterpart. `mode` may be NULL. */
const char *fg_pprof_mode_of_type(struct fg_span type);
const char *fg_pprof_type_of_mode(const char *mode);

/* Adds `name` as servers take a sample type. It becomes part of a Prometheus metric's name, between
 * colons, so it has only letters, digits and "_", and no digit first. */
void fg_pprof_add_type_name(struct fg_buffer *text, struct fg_span name);

/* Whether the facts give a start that pprof can hold. */
bool fg_pprof_stated_start(const struct fg_facts *facts, uint64_t *nanoseconds);

/* What a sample type whose unit is "count" counts; NULL if that is not known. */
const char *fg_pprof_counted(struct fg_span type);

#endif
