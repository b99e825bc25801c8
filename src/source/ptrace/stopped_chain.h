/* The frame pointers of a thread that is being held still. */
#ifndef FG_SOURCE_PTRACE_STOPPED_CHAIN_H
#define FG_SOURCE_PTRACE_STOPPED_CHAIN_H

#include "fg/agent/chain.h"
#include "fg/base/buffer.h"
#include "fg/event/event.h"

/* Reads what lies beyond `stack`, which was copied at `registers`. The result points to `returns`.
 */
static inline struct fg_chain fg_stopped_chain(fg_memory_reader *reader, pid_t tid,
                                               const struct fg_registers *registers,
                                               uint64_t thread_pointer,
                                               const struct fg_buffer *stack,
                                               uint64_t returns[FG_LONGEST_CHAIN])
{
    struct fg_halted_thread thread = {reader, tid, registers->values, thread_pointer};
    struct fg_outer_frames outer =
        fg_chain_capture(&thread, stack->items, stack->count, returns, FG_LONGEST_CHAIN);
    return (struct fg_chain){outer.start, returns, outer.count, outer.saved_pc, outer.saved_word};
}

#endif
