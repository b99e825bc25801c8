#include "rules.h"

/* 12 MB. Interrupts land on ever new instructions, so a long recording starts afresh at times. */
#define MOST_RULES (1 << 18)

static void forget_rules(struct fg_rules *rules)
{
    fg_table_deinit(&rules->table);
    rules->table = (struct fg_table){0};
    FG_ARRAY_FREE(&rules->cached);
}

void fg_rules_deinit(struct fg_rules *rules)
{
    forget_rules(rules);
    fg_map_deinit(&rules->pythons);
}

bool fg_rules_is_python(struct fg_rules *rules, struct fg_module *module)
{
    struct fg_map_entry *entry = fg_map_find(&rules->pythons, fg_module_id(module));
    if (!entry) {
        entry = fg_map_put(&rules->pythons, fg_module_id(module));
        entry->number = fg_elf_section(fg_module_elf(module), ".PyRuntime") != NULL;
    }
    return entry->number != 0;
}

static struct fg_rule rule_for_entry(struct fg_rules *rules, struct fg_frame frame,
                                     const struct fg_unwind_entry *entry)
{
    struct fg_rule rule = {.kind = FG_RULE_NONE};
    struct fg_frame_program program;
    if (!entry->is_signal_frame && !rules->prefers_libunwind &&
        fg_module_eh_program(frame.module, entry, &program))
        rule = fg_rule_from_program(frame, &program);
    if (rule.kind == FG_RULE_NONE)
        rule.kind = entry->is_signal_frame ? FG_RULE_SIGNAL : FG_RULE_TABLE;
    return rule;
}

static struct fg_rule make_rule(struct fg_rules *rules, struct fg_frame frame, uint64_t pc)
{
    struct fg_unwind_entry entry;
    bool has_entry = fg_module_unwind_entry(frame.module, frame.address, &entry);
    struct fg_rule rule = fg_rule_from_trampoline(frame.module, pc);
    if (rule.kind != FG_RULE_NONE && !(has_entry && entry.is_signal_frame))
        return rule;
    if (has_entry)
        return rule_for_entry(rules, frame, &entry);

    /* Go's .debug_frame knows of neither roots nor stack switches. */
    rule = fg_rule_from_go(frame.module, frame.address);
    if (rule.kind != FG_RULE_NONE)
        return rule;

    /* libunwind reads .debug_frame only in its own process, so there a rule is compact or nothing.
     */
    struct fg_frame_program program;
    if (fg_module_debug_program(frame.module, frame.address, &program))
        rule = fg_rule_from_program(frame, &program);
    if (rule.kind == FG_RULE_COMPACT || rule.kind == FG_RULE_ROOT)
        return rule;
    return fg_rule_from_code(frame.module, pc);
}

const struct fg_rule *fg_rules_add(struct fg_rules *rules, struct fg_frame frame, uint64_t pc,
                                   uint32_t hash)
{
    if (rules->cached.count == MOST_RULES)
        forget_rules(rules);
    fg_table_insert(&rules->table, hash, rules->cached.count);
    FG_ARRAY_PUSH(&rules->cached, {frame.address, frame.module, make_rule(rules, frame, pc)});
    return &FG_ARRAY_LAST(&rules->cached).rule;
}
