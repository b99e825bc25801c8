/* What a terminal adds to text that is copied from it. */
#ifndef FG_BASE_PROMPT_H
#define FG_BASE_PROMPT_H

#include "fg/base/span.h"

#define FG_PROMPT_CAUSE "a shell prompt or a login banner"

/* Whether `line` is a usual prompt, with or without a command, a date or a login's banner. Such a
 * line can end in a number, and would then pass for a stack. */
bool fg_is_prompt(struct fg_span line);

#endif
