/* Guesses, before a source is chosen, whether frames will have to be read at each sample. */
#ifndef FG_RECORD_INTERPRETED_H
#define FG_RECORD_INTERPRETED_H

#include "fg/source/options.h"

/* Whether the command is such an interpreter or one of its scripts, or a given process has one. */
bool fg_is_interpreted(const struct fg_source_options *options);

#endif
