/* Names CRuby's frames. A frame's texts last until the next one is named. */
#ifndef FG_LANGUAGE_RUBY_NAMES_H
#define FG_LANGUAGE_RUBY_NAMES_H

#include "objects.h"

#define FG_RUBY_MOST_NESTED_BLOCKS 256

/* False if `entry` is no method entry. */
bool fg_ruby_name_c_method(struct fg_ruby *ruby, uint64_t entry, struct fg_language_frame *frame);

struct fg_ruby_place {
    uint64_t iseq;
    uint64_t pc;
    /* What the environment of the enclosing method has in its slot for the method entry. That may
     * also be the method's special variables, a lexical scope, or nothing. */
    uint64_t method;
    bool is_defined_by_block; /* define_method made the iseq, a block, the body of `method` */
};

/* False if there is no bytecode there. The name is empty for a frame that runs none. */
bool fg_ruby_name_bytecode(struct fg_ruby *ruby, struct fg_ruby_place place,
                           struct fg_language_frame *frame);

#endif
