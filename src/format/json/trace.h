/* The V8 profiles among the events of a Chrome trace. */
#ifndef FG_FORMAT_JSON_TRACE_H
#define FG_FORMAT_JSON_TRACE_H

#include "batch.h"
#include "document.h"

/* Consumes an array of events whose "[" has been consumed, and adds a thread for each profile. */
bool fg_trace_read(struct fg_batch *batch, struct fg_json_document *document,
                   struct fg_error *error);

#endif
