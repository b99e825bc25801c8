/* The position of a walk in a copied stack, and the simple steps from a frame to its caller.
 * A step that fails returns false and changes nothing but `stop`. */
#ifndef FG_UNWIND_CURSOR_H
#define FG_UNWIND_CURSOR_H

#include "fg/arch/compact_rule.h"
#include "fg/elf/frame.h"
#include "fg/tasks/tasks.h"
#include "fg/unwind/types.h"

/* A frame pointer further than this above the stack pointer is taken to be some other value. */
#define FG_MAX_FRAME_SIZE (1 << 20)

/* The most that a function is taken to round its stack pointer down by. */
#define FG_MAX_ALIGNMENT 128

struct fg_unwind_cursor {
    struct fg_registers registers; /* of the current frame */
    bool is_interrupted;           /* its pc is exact, and not a return address */
    enum fg_unwind_stop stop;
    bool has_left_stack;       /* a signal frame led out of the copy */
    uint64_t unmapped_address; /* the return address in no mapping that stopped the walk */
    uint64_t inexact_sp;       /* if the stack pointer is this, the true one may be higher */
    struct fg_process *process;
    const struct fg_module *callee_module; /* of the previous frame */
    struct fg_stack_memory stack;
};

enum fg_step {
    FG_STEP_DECLINED, /* the frame is not the runtime's, and the cursor is unchanged */
    FG_STEP_MADE,     /* the cursor's registers and `is_interrupted` are those of the caller */
    FG_STEP_STOPPED,  /* the cursor's `stop` says why */
};

/* A runtime's own step from a frame to its caller, which is tried before any other. A walk may be
 * made again from any of its frames. Zeroed is none. */
struct fg_stepper {
    enum fg_step (*step)(void *context, struct fg_unwind_cursor *cursor, struct fg_frame frame);
    void *context;
};

static inline bool fg_cursor_stop(struct fg_unwind_cursor *cursor, enum fg_unwind_stop stop)
{
    cursor->stop = stop;
    return false;
}

/* Stops because the word at `address` was not copied. A caller lies above the stack pointer, which
 * may have left the copy altogether on the way out of an alternate signal stack. */
static inline bool fg_cursor_miss(struct fg_unwind_cursor *cursor, uint64_t address)
{
    bool is_below = address < cursor->registers.values[FG_SP];
    return fg_cursor_stop(cursor, is_below ? FG_UNWIND_CORRUPT : FG_UNWIND_COPY_EXHAUSTED);
}

/* The frame that `return_address` stands for. False if it is in no executable mapping. */
static inline bool fg_cursor_caller(const struct fg_unwind_cursor *cursor, uint64_t return_address,
                                    struct fg_frame *caller)
{
    const struct fg_mapping *mapping = fg_process_mapping(cursor->process, return_address - 1);
    if (mapping)
        *caller = (struct fg_frame){return_address - 1 - mapping->bias, mapping->module};
    return mapping != NULL;
}

static inline bool fg_step_compact(struct fg_unwind_cursor *cursor,
                                   const struct fg_compact_rule *rule)
{
    uint64_t missing;
    if (!fg_register_is_known(&cursor->registers, rule->base))
        return fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);
    return fg_compact_rule_apply(rule, &cursor->stack, &cursor->registers, &missing) ||
           fg_cursor_miss(cursor, missing);
}

/* The frame pointer points to the caller's frame pointer, and the return address follows that.
 * A zero ends a chain but is no proof of a root: code without frame pointers may keep one there. */
static inline bool fg_step_frame_pointer(struct fg_unwind_cursor *cursor)
{
    struct fg_registers *registers = &cursor->registers;
    uint64_t frame = registers->values[FG_FP];
    if (!fg_register_is_known(registers, FG_FP) || frame % FG_WORD != 0 ||
        frame - registers->values[FG_SP] > FG_MAX_FRAME_SIZE)
        return fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);

    uint64_t outer_frame;
    uint64_t pc;
    if (!fg_stack_read(&cursor->stack, frame, &outer_frame) ||
        !fg_stack_read(&cursor->stack, frame + FG_WORD, &pc))
        return fg_cursor_miss(cursor, frame);

    /* Nothing says where the other registers were saved. */
    registers->known = 0;
    fg_register_set(registers, FG_FP, outer_frame);
    fg_register_set(registers, FG_PC, pc);
    fg_register_set(registers, FG_SP, frame + 2 * FG_WORD);
    return true;
}

#endif
