/* Unwinds the code that PCRE2 compiles for the patterns of preg_match and the like. */
#ifndef FG_RUNTIME_PHP_PATTERN_H
#define FG_RUNTIME_PHP_PATTERN_H

#include "fg/target/target.h"
#include "fg/unwind/cursor.h"

/* Whether the frame is in the function that calls that code. */
bool fg_php_is_pattern_matcher(struct fg_target *target, struct fg_frame frame);

/* For a frame in anonymous memory. It is declined unless it is that code. */
enum fg_step fg_php_step_pattern(struct fg_target *target, struct fg_unwind_cursor *cursor);

#endif
