/* The frames of HotSpot's interpreter, in Java 9 and later. */
#ifndef FG_ARCH_HOTSPOT_H
#define FG_ARCH_HOTSPOT_H

#include "fg/arch/compact_rule.h"

/* Whether the frame pointer points to a frame of the interpreter, with no other frame between that
 * and the stack pointer. If so, gives the stack pointer that its caller had at the call. */
bool fg_is_hotspot_interpreter_frame(const struct fg_stack_memory *stack,
                                     const struct fg_registers *registers, bool is_interrupted,
                                     uint64_t *caller_sp);

#endif
