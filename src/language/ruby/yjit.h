/* What the walker must know of YJIT's machine code. */
#ifndef FG_LANGUAGE_RUBY_YJIT_H
#define FG_LANGUAGE_RUBY_YJIT_H

#include "objects.h"

/* Whether the innermost control frame still holds parts of an earlier call. */
bool fg_ruby_is_pushing_frame(struct fg_ruby *ruby);

#endif
