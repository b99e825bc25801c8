/* Follows frame pointers from the copy of a stack onto another stack, as from Go's system stack to
 * the goroutine's. It is linked into both the agent and fg-record. It allocates nothing and uses
 * little stack, so a signal handler may call it. */
#ifndef FG_AGENT_FRAME_POINTERS_H
#define FG_AGENT_FRAME_POINTERS_H

#include "fg/arch/goroutine.h"
#include "fg/arch/registers.h"

#define FG_LONGEST_CHAIN 256

struct fg_stack_copy {
    uint64_t address;
    const void *bytes;
    size_t size;
};

/* Returns the first frame pointer, from `frame` on, that lies outside the copy, or 0 if the chain
 * ends within it. `count` gets the number of frames before that one. */
uint64_t fg_chain_exit(struct fg_stack_copy copy, uint64_t frame, size_t *count);

/* Stores the return addresses of `frame` and its callers, and returns their number. The thread must
 * not be running. Reads nothing if `frame` is 0. */
size_t fg_chain_follow(fg_remote_reader *reader, pid_t tid, uint64_t frame, uint64_t *returns,
                       size_t room);

/* The frames beyond the copy. The fields are those of struct fg_chain. */
struct fg_outer_frames {
    uint64_t start;
    size_t count;
    uint64_t saved_pc;
    uint64_t saved_word;
};

/* Stores the return addresses of the thread's goroutine if it is on Go's system stack, and
 * otherwise those that follow the last frame in the `size` bytes copied from its stack pointer. It
 * is inline to save a frame on the signal stack. */
static inline struct fg_outer_frames fg_chain_capture(const struct fg_halted_thread *thread,
                                                      const void *stack, size_t size,
                                                      uint64_t *returns, size_t room)
{
    size_t within;
    struct fg_stack_copy copy = {thread->registers[FG_SP], stack, size};
    struct fg_goroutine goroutine = fg_goroutine_find(thread);
    uint64_t start = goroutine.pc != 0 ? goroutine.frame
                                       : fg_chain_exit(copy, thread->registers[FG_FP], &within);
    size_t count = fg_chain_follow(thread->reader, thread->tid, start, returns, room);
    return (struct fg_outer_frames){start, count, goroutine.pc, goroutine.top_word};
}

#endif
