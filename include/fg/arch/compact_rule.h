/* The compact rule: the usual case of a row of CFI, in a few bytes that are quick to apply.
 *
 * Each processor's header defines struct fg_compact_rule, in which the CFA is the register `base`
 * plus `offset`, and the functions declared here. They are inline, since some run for each frame.
 */
#ifndef FG_ARCH_COMPACT_RULE_H
#define FG_ARCH_COMPACT_RULE_H

#include <string.h>

#include "fg/arch/registers.h"

struct fg_stack_memory {
    const unsigned char *bytes;
    uint64_t start;
    size_t size;
};

/* Leaves `value` alone unless the whole word was copied. */
static inline bool fg_stack_read(const struct fg_stack_memory *stack, uint64_t address,
                                 uint64_t *value)
{
    uint64_t offset = address - stack->start;
    if (offset >= stack->size || stack->size - offset < sizeof(*value))
        return false;
    memcpy(value, stack->bytes + offset, sizeof(*value));
    return true;
}

struct fg_compact_rule;

/* For a frame that has `size` bytes between the stack pointer and the return address. */
static inline struct fg_compact_rule fg_compact_rule_for_size(uint64_t size);

/* Records that a register is saved `depth` bytes below the CFA; false if no rule can say that. */
static inline bool fg_compact_rule_save(struct fg_compact_rule *rule, enum fg_register name,
                                        uint64_t depth);

/* The bytes of saved registers between the return address and the local variables. */
static inline uint32_t fg_compact_rule_saved_size(const struct fg_compact_rule *rule);

/* Turns `registers`, in which the rule's base is known, into the caller's. If the return address
 * is outside the copy, changes nothing and gives its address in `missing`. */
static inline bool fg_compact_rule_apply(const struct fg_compact_rule *rule,
                                         const struct fg_stack_memory *stack,
                                         struct fg_registers *registers, uint64_t *missing);

#if defined(__x86_64__)
#include "fg/arch/x86_64/compact_rule.h"
#endif

#endif
