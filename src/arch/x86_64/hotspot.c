/* Recognises a frame of HotSpot's interpreter by its words, which point into the stack around them.
 *
 * The interpreter always keeps a frame pointer. But compiled methods may leave that register alone,
 * so it can be the frame pointer of an interpreted method further out. That method is then in a
 * call, and has noted its stack pointer, which shows whether another frame lies below it. */
#include "fg/arch/hotspot.h"

#define MAX_LOCALS_SIZE (UINT16_MAX * FG_WORD)

/* In words below the frame pointer, with the names of HotSpot's frame_x86.hpp. */
enum slot {
    SENDER_SP = 1,
    LAST_SP = 2, /* zero unless it is calling a Java method */
    LOCALS = 7,
    MONITOR_BLOCK_TOP = 9,
};

/* Newer versions store a distance in words from the frame pointer in place of an address. */
static bool read_pointer(const struct fg_stack_memory *stack, uint64_t fp, enum slot slot,
                         uint64_t *pointer)
{
    if (!fg_stack_read(stack, fp - slot * FG_WORD, pointer))
        return false;
    if (*pointer != 0 && *pointer + UINT16_MAX <= 2 * UINT16_MAX)
        *pointer = fp + *pointer * FG_WORD;
    return *pointer % FG_WORD == 0;
}

static bool is_between(uint64_t value, uint64_t least, uint64_t most)
{
    return value >= least && value <= most;
}

bool fg_is_hotspot_interpreter_frame(const struct fg_stack_memory *stack,
                                     const struct fg_registers *registers, bool is_interrupted,
                                     uint64_t *caller_sp)
{
    uint64_t fp = registers->values[FG_FP];
    uint64_t sp = registers->values[FG_SP];
    uint64_t monitors, locals, last_sp;
    if (!fg_register_is_known(registers, FG_FP) ||
        !read_pointer(stack, fp, MONITOR_BLOCK_TOP, &monitors) ||
        !is_between(monitors, sp, fp - MONITOR_BLOCK_TOP * FG_WORD) ||
        !read_pointer(stack, fp, LOCALS, &locals) ||
        !is_between(locals, fp + FG_WORD, fp + FG_WORD + MAX_LOCALS_SIZE) ||
        !read_pointer(stack, fp, SENDER_SP, caller_sp) ||
        !is_between(*caller_sp, fp + FG_WORD, locals + MAX_LOCALS_SIZE) ||
        !read_pointer(stack, fp, LAST_SP, &last_sp))
        return false;
    if (last_sp == 0)
        return true;
    if (is_interrupted || !is_between(last_sp, sp, monitors))
        return false;
    /* A word of alignment is too small for a frame. The adapter that enters a compiled method may
     * take more for arguments; it copies the return address, and leaves the original in place. */
    uint64_t pushed;
    return last_sp - sp <= FG_WORD ||
           (fg_stack_read(stack, last_sp - FG_WORD, &pushed) && pushed == registers->values[FG_PC]);
}
