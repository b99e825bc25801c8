/* The compact rule of x86-64, and the steps that run for every frame. Include rule.h, not this. */
#ifndef FG_UNWIND_RULE_X86_64_H
#define FG_UNWIND_RULE_X86_64_H

#include "walk.h"

#define FG_WORD 8

/* What a call leaves as it was, by the System V ABI. */
#define FG_PRESERVED_COUNT 6
#define FG_FRAME_POINTER_INDEX 1
static const uint8_t fg_preserved[FG_PRESERVED_COUNT] = {FG_RBX, FG_RBP, FG_R12,
                                                         FG_R13, FG_R14, FG_R15};
#define FG_KNOWN_IN_CALLER                                                                     \
    (1U << FG_RBX | 1U << FG_RBP | 1U << FG_R12 | 1U << FG_R13 | 1U << FG_R14 | 1U << FG_R15 | \
     1U << FG_RSP | 1U << FG_RIP)

/*     cfa              = base + offset
 *     caller's rsp     = cfa
 *     caller's rip     = *(cfa - 8)
 *     fg_preserved[i]  = *(cfa - 8 * depths[i])     if bit i of `saved` is set */
struct fg_compact_rule {
    int32_t offset;
    uint8_t base;
    uint8_t saved;
    uint8_t depths[FG_PRESERVED_COUNT];
};

static inline bool fg_step_compact(struct fg_walk *walk, const struct fg_compact_rule *rule)
{
    struct fg_registers *registers = &walk->registers;
    if (!fg_register_is_known(registers, rule->base))
        return fg_walk_end(walk, FG_UNWIND_NO_INFORMATION);
    uint64_t cfa = registers->values[rule->base] + rule->offset;
    if (!fg_walk_read(walk, cfa - FG_WORD, &registers->values[FG_RIP]))
        return fg_walk_miss(walk, cfa - FG_WORD);

    uint64_t known = registers->known & FG_KNOWN_IN_CALLER;
    for (unsigned rest = rule->saved; rest != 0; rest &= rest - 1) {
        int index = __builtin_ctz(rest);
        /* A slot below the copy was popped by an epilogue, so the live register is right. */
        if (fg_walk_read(walk, cfa - FG_WORD * rule->depths[index],
                         &registers->values[fg_preserved[index]]))
            known |= UINT64_C(1) << fg_preserved[index];
    }
    registers->values[FG_RSP] = cfa;
    registers->known = known;
    return true;
}

/* Just after the clone system call, only its result tells the child from the parent. */
static inline bool fg_is_new_thread(const struct fg_registers *registers)
{
    return fg_register_is_known(registers, FG_RAX) && registers->values[FG_RAX] == 0;
}

#endif
