/* Unwinds the code of opcache's JIT. */
#ifndef FG_RUNTIME_PHP_JIT_H
#define FG_RUNTIME_PHP_JIT_H

#include "engine.h"
#include "fg/unwind/cursor.h"

/* Moves the cursor from a frame of that code to the evaluator that runs it. */
enum fg_step fg_php_step_jit(const struct fg_php_engine *engine, struct fg_target *target,
                             struct fg_unwind_cursor *cursor);

#endif
