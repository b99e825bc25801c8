/* All of a pprof profile but its samples, checked. Spans point into the profile's bytes. */
#ifndef FG_FORMAT_PPROF_DOCUMENT_H
#define FG_FORMAT_PPROF_DOCUMENT_H

#include "fg/base/map.h"
#include "wire.h"

struct fg_pprof_type {
    uint64_t name;
    uint64_t unit;
};

struct fg_pprof_function {
    uint64_t name;
    uint64_t symbol;
    uint64_t file;
};

/* Zeroed but for `bytes` is ready to be read. Every index of a text in it is valid afterwards. */
struct fg_pprof_document {
    struct fg_span bytes;
    size_t position; /* of the record at hand, for errors */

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

static inline struct fg_span fg_pprof_text(const struct fg_pprof_document *document, uint64_t index)
{
    return document->texts.items[index];
}

#endif
