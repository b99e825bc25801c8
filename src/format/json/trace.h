/* The V8 profiles among the events of a Chrome trace. */
#ifndef FG_FORMAT_JSON_TRACE_H
#define FG_FORMAT_JSON_TRACE_H

#include "batch.h"
#include "document.h"

/* Consumes an array of events whose "[" has been consumed, and adds a thread for each profile.
 * Fails if there is none. The format lets a file that is only that array end without its "]". */
bool fg_trace_read(struct fg_batch *batch, struct fg_json_document *document, bool may_be_open,
                   struct fg_error *error);

#endif
