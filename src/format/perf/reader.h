/* Reads perf script text, of which fg-record's sample stream is one kind. */
#ifndef FG_FORMAT_PERF_READER_H
#define FG_FORMAT_PERF_READER_H

#include "../sink.h"

bool fg_perf_read(struct fg_sink *sink, struct fg_input *input, struct fg_error *error);

#endif
