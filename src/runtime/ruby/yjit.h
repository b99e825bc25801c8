/* Unwinds the code that YJIT generates, which has no unwind tables and no frame pointer. */
#ifndef FG_RUNTIME_RUBY_YJIT_H
#define FG_RUNTIME_RUBY_YJIT_H

#include "../runtime.h"

/* The cursor is at generated code. This declines unless `interpreter` has called that code. */
enum fg_step fg_ruby_step_yjit(const struct fg_module *interpreter,
                               struct fg_unwind_cursor *cursor);

#endif
