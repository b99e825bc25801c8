/* The source line of a position in CRuby's bytecode. */
#ifndef FG_LANGUAGE_RUBY_LINES_H
#define FG_LANGUAGE_RUBY_LINES_H

#include "objects.h"

/* `body` is an rb_iseq_constant_body, and `position` counts its words. 0 if there is no line. */
uint32_t fg_ruby_line(struct fg_ruby *ruby, uint64_t body, uint64_t position);

#endif
