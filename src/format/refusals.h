/* Recognises well-known formats that are not read. Each function returns a format that has a
 * description and advice but no reader, or NULL. */
#ifndef FG_FORMAT_REFUSALS_H
#define FG_FORMAT_REFUSALS_H

#include "fg/reader/format.h"

/* To be asked before any reader, which could mistake some of the input's lines for its own. */
const struct fg_format *fg_refused_first(struct fg_head head);

/* To be asked just before `format` is. */
const struct fg_format *fg_refused_before(struct fg_head head, const struct fg_format *format);

/* To be asked once every reader has declined the whole head. */
const struct fg_format *fg_refused_last(struct fg_head head);

#endif
