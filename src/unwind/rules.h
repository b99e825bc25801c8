/* The cache of rules. It is keyed by module and by address in the module, so that every process
 * that maps a file shares the work. Zeroed is empty. */
#ifndef FG_UNWIND_RULES_H
#define FG_UNWIND_RULES_H

#include "fg/base/map.h"
#include "rule.h"

struct fg_cached_rule {
    uint64_t address;
    const struct fg_module *module;
    struct fg_rule rule;
};

struct fg_rules {
    bool prefers_libunwind; /* no entry of .eh_frame is reduced */
    struct fg_table table;
    FG_ARRAY(struct fg_cached_rule) cached;
    struct fg_map pythons; /* the answers of fg_rules_is_python, by module id */
};

void fg_rules_deinit(struct fg_rules *rules);

/* Whether the module holds the CPython interpreter. */
bool fg_rules_is_python(struct fg_rules *rules, struct fg_module *module);

/* The slow half of fg_rules_find. */
const struct fg_rule *fg_rules_add(struct fg_rules *rules, struct fg_frame frame, uint64_t pc,
                                   uint32_t hash) __attribute__((returns_nonnull));

/* The rule for `frame`, which has a module and goes on at `pc` in it. Lasts until the next call. */
static inline const struct fg_rule *fg_rules_find(struct fg_rules *rules, struct fg_frame frame,
                                                  uint64_t pc)
{
    uint32_t hash = fg_hash_number(frame.address + (uintptr_t)frame.module);
    struct fg_probe probe = fg_table_probe(&rules->table, hash);
    for (uint32_t index; fg_probe_next(&probe, &index);) {
        const struct fg_cached_rule *cached = &rules->cached.items[index];
        if (cached->address == frame.address && cached->module == frame.module)
            return &cached->rule;
    }
    return fg_rules_add(rules, frame, pc, hash);
}

#endif
