/* A frame as the tools of bcc and libbpf-tools print it. */
#ifndef FG_FORMAT_BCC_FRAME_H
#define FG_FORMAT_BCC_FRAME_H

#include "fg/reader/tracer.h"

/* For `parse_frame` of a tracer. `line` has no blanks at either end. */
struct fg_frame_text fg_parse_bcc_frame(struct fg_tracer *tracer, struct fg_span line);

#endif
