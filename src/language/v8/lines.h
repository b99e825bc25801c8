/* Counts the lines of a script's source up to a position. */
#ifndef FG_LANGUAGE_V8_LINES_H
#define FG_LANGUAGE_V8_LINES_H

#include "heap.h"

/* Zeroed if that would take too long for now, or the source cannot be read. */
struct fg_v8_line fg_v8_count_lines(struct fg_v8_heap *heap, const struct fg_v8_place *place,
                                    uint32_t position);

#endif
