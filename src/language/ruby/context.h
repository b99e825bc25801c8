/* Finds the execution context that a native thread runs. Each Ruby thread and fiber has one. */
#ifndef FG_LANGUAGE_RUBY_CONTEXT_H
#define FG_LANGUAGE_RUBY_CONTEXT_H

#include "objects.h"

struct fg_ruby_context {
    uint64_t stack; /* the VM stack, whose values grow up from here */
    uint64_t frame; /* the innermost control frame; its callers follow it */
    uint64_t end;   /* of the VM stack, and so of the control frames */
    uint64_t thread;
};

enum fg_ruby_search {
    FG_RUBY_CONTEXT_FOUND,
    FG_RUBY_CONTEXT_NONE, /* the thread is not one of Ruby's */
    FG_RUBY_CONTEXT_UNKNOWN,
};

enum fg_ruby_search fg_ruby_find_context(struct fg_ruby *ruby, struct fg_ruby_context *context);

#endif
