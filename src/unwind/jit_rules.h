/* Derived rules for JIT code, which is read from the live process. */
#ifndef FG_UNWIND_JIT_RULES_H
#define FG_UNWIND_JIT_RULES_H

#include "derived_rule.h"

struct fg_jit_rule {
    uint64_t code_hash;
    bool is_derived;
    struct fg_derived_rule rule;
};

/* Zeroed is empty. */
struct fg_jit_rules {
    struct fg_map indexes;
    FG_ARRAY(struct fg_jit_rule) rules;
};

struct fg_jit_query {
    fg_memory_reader *reader;
    void *context;
    pid_t pid;
    uint64_t pc;
    bool is_interrupted;
    struct fg_code_view code; /* what is around `pc` now; zeros if it cannot be read */
    bool is_for_frame_edge;   /* asks for fg_derive_from_frame_edge, not fg_derive_from_return */
    size_t budget;
};

/* NULL if the code cannot be read, and was not seen before. It lasts until the next call. */
const struct fg_jit_rule *fg_jit_rule(struct fg_jit_rules *rules, const struct fg_jit_query *query);

/* Frees the cache, which may be used again. */
void fg_jit_rules_clear(struct fg_jit_rules *rules);

#endif
