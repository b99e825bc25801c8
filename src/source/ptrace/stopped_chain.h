/* The frame pointers of a thread that is being held still. */
#ifndef FG_SOURCE_PTRACE_STOPPED_CHAIN_H
#define FG_SOURCE_PTRACE_STOPPED_CHAIN_H

#include "fg/agent/chain.h"
#include "fg/base/buffer.h"
#include "fg/event/event.h"

/* Reads what lies beyond `stack`, which was copied at `registers`. The result points to `returns`.
 */
static inline struct fg_chain fg_stopped_chain(fg_chain_reader *reader, pid_t tid,
                                               const struct fg_registers *registers,
                                               uint64_t thread_pointer,
                                               const struct fg_buffer *stack,
                                               uint64_t returns[FG_LONGEST_CHAIN])
{
    size_t within;
    struct fg_stack_copy copy = {registers->values[FG_SP], stack->items, stack->count};
    struct fg_goroutine goroutine = fg_goroutine_find(reader, tid, thread_pointer, copy.address);
    uint64_t start = goroutine.pc != 0 ? goroutine.frame
                                       : fg_chain_exit(copy, registers->values[FG_FP], &within);
    size_t count = fg_chain_follow(reader, tid, start, returns, FG_LONGEST_CHAIN);
    return (struct fg_chain){start, returns, count, goroutine.pc, goroutine.top_word};
}

#endif
