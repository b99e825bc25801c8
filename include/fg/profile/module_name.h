/* The module at the start of a frame's name, as DTrace and fg-fold --modules write it:
 * "libc.so.6`read". */
#ifndef FG_PROFILE_MODULE_NAME_H
#define FG_PROFILE_MODULE_NAME_H

#include "fg/base/buffer.h"

/* Removes the module and its backtick from `name`, and returns the module; empty if it has none. */
struct fg_span fg_take_module(struct fg_span *name);

static inline struct fg_span fg_without_module(struct fg_span name)
{
    fg_take_module(&name);
    return name;
}

/* Adds `function` with `module` before it, in a form that fg_take_module undoes. Adds it alone if
 * it has a module already, or if `module` is empty. Neither holds a ";" or a line end. */
void fg_add_with_module(struct fg_buffer *name, struct fg_span module, struct fg_span function);

#endif
