/* Reading one large file on several threads. */
#ifndef FG_FOLD_PARALLEL_H
#define FG_FOLD_PARALLEL_H

#include "collector.h"

/* The `read_parallel` of a collector's sink. The profile and the messages are the same as from one
 * thread. `error` is the one in which `reader` describes its failures. */
bool fg_read_parallel(struct fg_sink *sink, struct fg_input *input,
                      const struct fg_chunk_operations *operations, void *reader,
                      struct fg_error *error);

#endif
