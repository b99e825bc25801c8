/* How to unwind the frame of the code at one address. Rules are cached by module and by address in
 * the module, so that every process that maps a file shares the work. */
#ifndef FG_UNWIND_RULES_H
#define FG_UNWIND_RULES_H

#include "derived_rule.h"
#include "fg/arch/compact_rule.h"
#include "fg/base/table.h"
#include "fg/elf/frame.h"

enum fg_rule_kind {
    FG_RULE_NONE, /* nothing describes the code */
    FG_RULE_COMPACT,
    FG_RULE_DERIVED, /* from the instructions, in the absence of CFI */
    FG_RULE_ROOT,
    FG_RULE_CLONE,          /* a root in the new thread, and compact in its parent */
    FG_RULE_LIBUNWIND,      /* libunwind must run the entry in .eh_frame */
    FG_RULE_SIGNAL,         /* likewise, and the caller was interrupted */
    FG_RULE_SIGRETURN,      /* a signal trampoline without CFI */
    FG_RULE_START_CONTEXT,  /* the root that is stored as a coroutine's return address */
    FG_RULE_INJECTED_CALL,  /* compact, but a signal handler made the call on its caller's behalf */
    FG_RULE_SWITCHED_STACK, /* the function has moved to another stack */
    FG_RULE_MAY_SWITCH_STACK, /* it may have, and only its frame pointer leads back */
};

struct fg_rule {
    union {
        struct fg_compact_rule compact;
        uint32_t derived; /* an index in fg_rules */
    };
    uint8_t kind;
};

struct fg_cached_rule {
    struct fg_frame frame;
    struct fg_rule rule;
};

/* A row of an unwind table: one rule for a range of addresses. */
struct fg_cached_row {
    struct fg_frame start;
    uint64_t end;
    struct fg_rule rule;
    uint32_t previous; /* the position, from 1, of another row of its function; or 0 */
};

/* Zeroed is empty. */
struct fg_rules {
    bool prefers_libunwind; /* no entry of .eh_frame is reduced to a compact rule */
    struct fg_table table;
    FG_ARRAY(struct fg_cached_rule) cached;
    FG_ARRAY(struct fg_cached_row) rows; /* of .eh_frame, no more than there are of `cached` */
    struct fg_map last_rows;             /* by function: the position of its newest */
    FG_ARRAY(struct fg_derived_rule) derived;
    struct fg_map analyses; /* see fg_analysis_find */
};

/* Frees the cache, which may be used again. */
void fg_rules_clear(struct fg_rules *rules);

/* The slow half of fg_rules_find. */
const struct fg_rule *fg_rules_add(struct fg_rules *rules, struct fg_frame frame,
                                   bool is_interrupted, uint32_t hash)
    __attribute__((returns_nonnull));

/* The result lasts until the next call. */
static inline const struct fg_rule *fg_rules_find(struct fg_rules *rules, struct fg_frame frame,
                                                  bool is_interrupted)
{
    static const struct fg_rule none = {.kind = FG_RULE_NONE};
    if (!frame.module)
        return &none;
    uint32_t hash = fg_hash_number(frame.address + (uintptr_t)frame.module);
    struct fg_probe probe = fg_table_probe(&rules->table, hash);
    for (uint32_t index; fg_probe_next(&probe, &index);) {
        const struct fg_cached_rule *cached = &rules->cached.items[index];
        if (cached->frame.address == frame.address && cached->frame.module == frame.module)
            return &cached->rule;
    }
    return fg_rules_add(rules, frame, is_interrupted, hash);
}

#endif
