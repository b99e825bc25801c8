/* Decodes a pprof profile: its top-level fields one at a time, and its tables. */
#ifndef FG_FORMAT_PPROF_DECODE_H
#define FG_FORMAT_PPROF_DECODE_H

#include "fg/base/map.h"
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
    FG_PPROF_COMPLETE,
    FG_PPROF_TRUNCATED,
    FG_PPROF_MALFORMED,
};

/* Removes the first field from `rest`, if it is whole. */
enum fg_pprof_scan fg_pprof_next_field(struct fg_span *rest, struct fg_pprof_field *field);

/* Fails on a field that is malformed, or that would take too much memory. */
Pprof__Profile *fg_pprof_unpack(struct fg_span field, struct fg_error *error);

void fg_pprof_cleanup(Pprof__Profile **decoded);
#define FG_AUTO_PPROF_FIELD FG_CLEANUP(fg_pprof_cleanup)

struct fg_pprof_type {
    uint64_t name;
    uint64_t unit;
};

struct fg_pprof_function {
    uint64_t name;
    uint64_t symbol;
    uint64_t file;
};

/* All of a profile but its samples. Spans point into `bytes`. Start with only `bytes` set; after a
 * successful read, every string index in it is valid. */
struct fg_pprof_document {
    struct fg_span bytes;
    size_t position; /* of the current record, for errors */

    FG_ARRAY(struct fg_span) texts;
    FG_ARRAY(struct fg_pprof_type) types;
    FG_ARRAY(struct fg_pprof_function) functions;
    FG_ARRAY(uint64_t) comments;
    struct fg_map function_indexes;   /* by id */
    struct fg_map mapping_files;      /* by id */
    struct fg_map location_positions; /* by id */

    struct fg_pprof_type period_type;
    uint64_t default_type;
    int64_t period;
    int64_t start;
    int64_t duration;

    uint64_t highest_text; /* that anything refers to */
    size_t highest_text_position;
};

bool fg_pprof_document_read(struct fg_pprof_document *document, struct fg_error *error);
void fg_pprof_document_deinit(struct fg_pprof_document *document);

/* Unpacks the field that starts at `position`, which a successful read has found. */
Pprof__Profile *fg_pprof_unpack_at(const struct fg_pprof_document *document, size_t position,
                                   struct fg_error *error);

static inline struct fg_span fg_pprof_text(const struct fg_pprof_document *document, uint64_t index)
{
    return document->texts.items[index];
}

#endif
