/* Formats that are known only so that they can be refused by name. Each result has a description
 * and advice, or is NULL. */
#ifndef FG_FORMAT_FOREIGN_H
#define FG_FORMAT_FOREIGN_H

#include "fg/format/format.h"

/* To be asked before the readers are. */
const struct fg_format *fg_find_certain_foreign_format(struct fg_head head);

/* To be asked once every reader has declined. */
const struct fg_format *fg_find_likely_foreign_format(struct fg_head head);

#endif
