/* What the walker must know of one build of CRuby, all of it from the file. */
#ifndef FG_RUNTIME_RUBY_LAYOUT_H
#define FG_RUNTIME_RUBY_LAYOUT_H

#include "../runtime.h"
#include "fg/language/ruby.h"

struct fg_ruby_version {
    unsigned major, minor, patch;
};

/* Zeros if the file is not CRuby. */
struct fg_ruby_version fg_ruby_version_of(struct fg_target *target, struct fg_module *module);

/* NULL for a version whose structs are not known. */
const struct fg_ruby_offsets *fg_ruby_offsets_of(struct fg_ruby_version version);

/* Sets the layout's addresses. */
void fg_ruby_find_addresses(const struct fg_instance *instance, struct fg_ruby_layout *layout);

#endif
