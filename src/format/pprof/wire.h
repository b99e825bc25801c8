/* A profile's outermost fields, one at a time. Each is a valid profile of its own, so protobuf-c
 * can decode it alone: an error then has a position, and memory does not follow the samples. */
#ifndef FG_FORMAT_PPROF_WIRE_H
#define FG_FORMAT_PPROF_WIRE_H

#include "fg/base/memory.h"
#include "fg/base/span.h"
#include "profile.pb-c.h"

enum fg_pprof_number {
    FG_PPROF_SAMPLE = 2,
    FG_PPROF_TEXT = 6,
};

struct fg_pprof_field {
    uint64_t number;
    struct fg_span whole;
    struct fg_span content; /* of a field that has a length */
};

enum fg_pprof_scan {
    FG_PPROF_WHOLE,
    FG_PPROF_CUT,
    FG_PPROF_BAD,
};

/* Removes the first field from `rest`, if it is whole. */
enum fg_pprof_scan fg_pprof_next_field(struct fg_span *rest, struct fg_pprof_field *field);

/* Fails on a field that is malformed, or that would take too much memory. */
Pprof__Profile *fg_pprof_unpack(struct fg_span field, struct fg_error *error);

void fg_pprof_cleanup(Pprof__Profile **piece);
#define FG_AUTO_PIECE FG_CLEANUP(fg_pprof_cleanup)

#endif
