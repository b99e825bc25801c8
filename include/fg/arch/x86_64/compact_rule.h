/* The compact rule of x86-64. Include fg/arch/compact_rule.h, not this.
 *
 *     cfa                 = base + offset
 *     caller's rsp        = cfa
 *     caller's rip        = *(cfa - 8)
 *     fg_callee_saved[i]  = *(cfa - 8 * depths[i])     if bit i of `saved` is set */
#ifndef FG_ARCH_X86_64_COMPACT_RULE_H
#define FG_ARCH_X86_64_COMPACT_RULE_H

struct fg_compact_rule {
    int32_t offset;
    uint8_t base;
    uint8_t saved;
    uint8_t depths[sizeof(fg_callee_saved)];
};

static inline struct fg_compact_rule fg_compact_rule_for_size(uint64_t size)
{
    return (struct fg_compact_rule){.base = FG_RSP, .offset = (int32_t)(size + FG_WORD)};
}

static inline bool fg_compact_rule_save(struct fg_compact_rule *rule, enum fg_register name,
                                        uint64_t depth)
{
    const uint8_t *found = memchr(fg_callee_saved, name, sizeof(fg_callee_saved));
    if (!found || depth % FG_WORD != 0 || depth / FG_WORD > UINT8_MAX)
        return name == FG_RIP && depth == FG_WORD;
    rule->saved |= 1U << (found - fg_callee_saved);
    rule->depths[found - fg_callee_saved] = (uint8_t)(depth / FG_WORD);
    return true;
}

static inline uint32_t fg_compact_rule_saved_size(const struct fg_compact_rule *rule)
{
    uint32_t deepest = 1;
    for (size_t index = 0; index < sizeof(rule->depths); index++)
        if (rule->depths[index] > deepest)
            deepest = rule->depths[index];
    return (deepest - 1) * FG_WORD;
}

static inline bool fg_compact_rule_apply(const struct fg_compact_rule *rule,
                                         const struct fg_stack_memory *stack,
                                         struct fg_registers *registers, uint64_t *missing)
{
    uint64_t cfa = registers->values[rule->base] + rule->offset;
    *missing = cfa - FG_WORD;
    if (!fg_stack_read(stack, cfa - FG_WORD, &registers->values[FG_RIP]))
        return false;

    uint64_t known = registers->known & FG_KNOWN_IN_CALLER;
    for (unsigned rest = rule->saved; rest != 0; rest &= rest - 1) {
        int index = __builtin_ctz(rest);
        /* A slot below the copy was popped by an epilogue, so the live register is right. */
        if (fg_stack_read(stack, cfa - FG_WORD * rule->depths[index],
                          &registers->values[fg_callee_saved[index]]))
            known |= UINT64_C(1) << fg_callee_saved[index];
    }
    registers->values[FG_RSP] = cfa;
    registers->known = known;
    return true;
}

#endif
