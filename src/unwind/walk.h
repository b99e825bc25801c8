/* The state of one walk up a copied stack, which every way of stepping shares. */
#ifndef FG_UNWIND_WALK_H
#define FG_UNWIND_WALK_H

#include "fg/unwind/unwind.h"

struct fg_walk {
    struct fg_registers registers; /* of the current frame */
    bool is_interrupted;           /* its pc is exact, and not a return address */
    enum fg_unwind_stop stop;      /* set by a step that returns false */
    bool has_left_stack;           /* a signal frame led out of the copy */
    uint64_t stray_address;        /* the walk stopped here, for want of a mapping */
    struct fg_process *process;
    const struct fg_module *callee_module; /* of the frame before */

    const unsigned char *stack;
    uint64_t stack_start;
    size_t stack_size;
};

/* Leaves `value` alone unless the whole word was copied. */
static inline bool fg_walk_read(const struct fg_walk *walk, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - walk->stack_start;
    if (offset >= walk->stack_size || walk->stack_size - offset < sizeof(*value))
        return false;
    memcpy(value, walk->stack + offset, sizeof(*value));
    return true;
}

static inline bool fg_walk_end(struct fg_walk *walk, enum fg_unwind_stop stop)
{
    walk->stop = stop;
    return false;
}

/* Ends the walk for want of the word at `address`. A caller lies above the stack pointer, which
 * may have left the copy altogether on the way out of an alternate signal stack. */
static inline bool fg_walk_miss(struct fg_walk *walk, uint64_t address)
{
    return fg_walk_end(walk, address < walk->registers.values[FG_SP] ? FG_UNWIND_CORRUPT
                                                                     : FG_UNWIND_COPY_EXHAUSTED);
}

#endif
