#include <dwarf.h>
#include <ucontext.h>

#include "rule.h"

/* A frame pointer further than this above the stack pointer is taken to be some other value. */
#define LARGEST_FRAME (1 << 20)

enum place {
    PLACE_UNDEFINED,
    PLACE_UNCHANGED,
    PLACE_SLOT, /* a whole number of words below the CFA */
    PLACE_OTHER,
};

static enum place find_place(Dwarf_Frame *frame, int number, uint8_t *depth)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return PLACE_OTHER;
    if (count == 0)
        return operations ? PLACE_UNDEFINED : PLACE_UNCHANGED;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return PLACE_OTHER;

    uint64_t distance = -operations[1].number;
    if (distance % FG_WORD != 0 || distance / FG_WORD > UINT8_MAX)
        return PLACE_OTHER;
    *depth = (uint8_t)(distance / FG_WORD);
    return PLACE_SLOT;
}

static bool reduce_cfa(Dwarf_Frame *frame, struct fg_compact_rule *rule)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_bregx || operations[0].number >= FG_RIP)
        return false;
    rule->base = (uint8_t)operations[0].number;
    rule->offset = (int32_t)operations[0].number2;
    return rule->offset == (int64_t)operations[0].number2;
}

static enum fg_rule_kind reduce(Dwarf_Frame *frame, struct fg_compact_rule *rule)
{
    uint8_t depth = 0;
    enum place place = find_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &depth);
    if (place == PLACE_UNDEFINED)
        return FG_RULE_ROOT;
    if (place != PLACE_SLOT || depth != 1 || !reduce_cfa(frame, rule))
        return FG_RULE_TABLE;

    for (size_t index = 0; index < FG_PRESERVED_COUNT; index++) {
        /* libdw calls an untouched rbx undefined, so that too is taken as unchanged. */
        place = find_place(frame, fg_preserved[index], &rule->depths[index]);
        if (place == PLACE_OTHER)
            return FG_RULE_TABLE;
        if (place == PLACE_SLOT)
            rule->saved |= 1U << index;
    }
    return FG_RULE_COMPACT;
}

struct fg_rule fg_rule_from_program(struct fg_frame frame, const struct fg_frame_program *program)
{
    struct fg_rule rule = {.kind = FG_RULE_NONE};
    struct fg_excerpt excerpt;
    Dwarf_CFI *tables = fg_excerpt_init(&excerpt, frame.module, program);
    Dwarf_Frame *state;
    if (tables && dwarf_cfi_addrframe(tables, frame.address, &state) == 0) {
        rule.kind = reduce(state, &rule.compact);
        free(state);
    }
    fg_excerpt_deinit(&excerpt);
    return rule;
}

/*     caller's rbp = *rbp,  rip = *(rbp + 8),  rsp = rbp + 16
 * A zero ends a chain but is no proof of a root: code without frame pointers may keep one there. */
bool fg_step_frame_pointer(struct fg_walk *walk)
{
    const struct fg_registers *registers = &walk->registers;
    uint64_t frame = registers->values[FG_RBP];
    if (!fg_register_is_known(registers, FG_RBP) || frame % FG_WORD != 0 ||
        frame - registers->values[FG_RSP] > LARGEST_FRAME)
        return fg_walk_end(walk, FG_UNWIND_NO_INFORMATION);

    uint64_t outer_frame;
    uint64_t pc;
    if (!fg_walk_read(walk, frame, &outer_frame) || !fg_walk_read(walk, frame + FG_WORD, &pc))
        return fg_walk_miss(walk, frame);

    /* Nothing says where the other registers were saved. */
    walk->registers.known = 0;
    fg_register_set(&walk->registers, FG_RBP, outer_frame);
    fg_register_set(&walk->registers, FG_RIP, pc);
    fg_register_set(&walk->registers, FG_RSP, frame + 2 * FG_WORD);
    return true;
}

bool fg_step_signal_context(struct fg_walk *walk)
{
    /* In the order of struct sigcontext. */
    static const uint8_t saved[] = {FG_R8,  FG_R9,  FG_R10, FG_R11, FG_R12, FG_R13,
                                    FG_R14, FG_R15, FG_RDI, FG_RSI, FG_RBP, FG_RBX,
                                    FG_RDX, FG_RAX, FG_RCX, FG_RSP, FG_RIP};
    struct fg_registers registers = {0};
    uint64_t address = walk->registers.values[FG_RSP] + offsetof(ucontext_t, uc_mcontext);
    for (size_t index = 0; index < FG_COUNT(saved); index++, address += FG_WORD) {
        uint64_t value;
        if (!fg_walk_read(walk, address, &value))
            return fg_walk_miss(walk, address);
        fg_register_set(&registers, saved[index], value);
    }
    walk->registers = registers;
    return true;
}
