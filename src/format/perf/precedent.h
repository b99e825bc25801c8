/* The last sample's header, which the next one mostly repeats but for the digits of its time and
 * its period. Checking for that is several times quicker than parsing. Zeroed is none. */
#ifndef FG_FORMAT_PERF_PRECEDENT_H
#define FG_FORMAT_PERF_PRECEDENT_H

#include "header.h"

struct fg_perf_precedent {
    struct fg_buffer line;
    struct fg_perf_header header; /* points into `line` */
};

void fg_perf_precedent_deinit(struct fg_perf_precedent *precedent);

/* Remembers `line`, a header with a time. */
void fg_perf_precedent_set(struct fg_perf_precedent *precedent, struct fg_span line,
                           const struct fg_perf_header *header);

/* What fg_perf_parse_header would make of `line` if that is such a repeat, and otherwise NULL. The
 * result lasts until the next call. */
const struct fg_perf_header *fg_perf_precedent_match(struct fg_perf_precedent *precedent,
                                                     struct fg_span line);

#endif
