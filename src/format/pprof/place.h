/* A frame's name, "glaze:kiln.c:41_[k]", as the fields that pprof has for it, and back. */
#ifndef FG_FORMAT_PPROF_PLACE_H
#define FG_FORMAT_PPROF_PLACE_H

#include <stdint.h>

#include "fg/base/buffer.h"

/* What is not known is empty, or 0. */
struct fg_pprof_place {
    struct fg_span file;
    int64_t line;
    int64_t column;
};

/* Adds the name of the frame's function to `function`, with its mark: "glaze_[k]". The result
 * points into `frame`. An anonymous function keeps its place in its name too, since pprof takes
 * functions of one name for one. */
struct fg_pprof_place fg_pprof_split_frame(struct fg_span frame, struct fg_buffer *function);

/* Adds the frame's name. It undoes fg_pprof_split_frame for all but odd spellings, such as a line
 * of "0" or "?". */
void fg_pprof_join_frame(struct fg_buffer *frame, struct fg_span function,
                         struct fg_pprof_place place);

#endif
