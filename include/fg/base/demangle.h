#ifndef FG_BASE_DEMANGLE_H
#define FG_BASE_DEMANGLE_H

#include "fg/base/buffer.h"

/* If `name` is a mangled C++, Rust or D symbol, adds its readable form and returns true; otherwise
 * adds nothing. The form has no return type, final argument list or Rust hash. What the compiler or
 * the linker put after the symbol (".cold", ".isra.0", "@plt") stays, as it does on a C name. */
bool fg_demangle(struct fg_span name, struct fg_buffer *readable);

#endif
