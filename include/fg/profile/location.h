/* The source location at the end of a frame's name: "glaze:kiln.c:41_[k]". */
#ifndef FG_PROFILE_LOCATION_H
#define FG_PROFILE_LOCATION_H

#include <stdint.h>

#include "fg/base/buffer.h"

/* What is not known is empty, or 0. */
struct fg_source_location {
    struct fg_span file;
    int64_t line;
    int64_t column;
};

struct fg_frame_fields {
    struct fg_span function;
    struct fg_source_location location;
    unsigned number_count;     /* 1 with a line, even perf's "?"; 2 with a column as well */
    struct fg_span annotation; /* "_[k]" */
    bool is_script_line; /* a line after a whole name of script_name.h, so it clearly is one */
};

/* Splits `frame` at its colons, by syntax alone: the thread name "app:reader:1" also gets a file
 * and a line. A script's function keeps its path. The spans point into `frame`. */
struct fg_frame_fields fg_frame_parse(struct fg_span frame);

/* As fg_frame_parse, but the location is taken only if it clearly is one. Adds the rest of the name
 * to `function`, with its annotation: "glaze_[k]". An anonymous function also keeps the location in
 * its name, since nothing else tells two of them apart. */
struct fg_source_location fg_frame_split(struct fg_span frame, struct fg_buffer *function);

/* Adds the frame's name. It undoes fg_frame_split for all but odd spellings, such as a line of "0"
 * or "?". */
void fg_frame_join(struct fg_buffer *frame, struct fg_span function,
                   struct fg_source_location location);

#endif
