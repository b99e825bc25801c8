/* The kernel's tracepoints, as tracefs describes them. */
#ifndef FG_OS_TRACEPOINT_H
#define FG_OS_TRACEPOINT_H

#include "fg/base/buffer.h"
#include "fg/base/error.h"

/* Reads the format file of the tracepoint "SYSTEM:NAME". Fails with the remedy. */
bool fg_tracepoint_read_format(struct fg_span name, struct fg_buffer *format,
                               struct fg_error *error);

/* The number by which perf_event_open knows it. */
bool fg_tracepoint_id(struct fg_span format, uint64_t *id);

/* Where a field lies in its records. False unless it has one of that name and size. */
bool fg_tracepoint_field(struct fg_span format, const char *name, size_t size, size_t *offset);

#endif
