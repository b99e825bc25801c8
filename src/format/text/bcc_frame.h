/* A frame as the tools of bcc and libbpf-tools print it. */
#ifndef FG_FORMAT_TEXT_BCC_FRAME_H
#define FG_FORMAT_TEXT_BCC_FRAME_H

#include "entry.h"

/* For `parse_frame` of an entry. `line` has no blanks at either end. */
struct fg_frame_text fg_parse_bcc_frame(struct fg_entry *entry, struct fg_span line);

#endif
