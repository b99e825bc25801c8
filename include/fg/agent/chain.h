/* Follows frame pointers out of the copy of a stack and onto another, as Go's lead from its system
 * stack to the goroutine's. Both the agent and fg-record are built with this. It allocates nothing
 * and takes little stack, so a signal handler may call it. */
#ifndef FG_AGENT_CHAIN_H
#define FG_AGENT_CHAIN_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define FG_LONGEST_CHAIN 256

struct fg_stack_copy {
    uint64_t address;
    const void *bytes;
    size_t size;
};

/* Returns the first frame pointer, from `frame` on, that lies outside the copy, or 0 if the chain
 * ends within it. `count` gets the number of frames before that one. */
uint64_t fg_chain_exit(struct fg_stack_copy copy, uint64_t frame, size_t *count);

/* As process_vm_readv, for one range. */
typedef ssize_t fg_chain_reader(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Stores the return addresses of `frame` and its callers, and says how many. The thread must be
 * standing still. Reads nothing if `frame` is 0. */
size_t fg_chain_follow(fg_chain_reader *reader, pid_t tid, uint64_t frame, uint64_t *returns,
                       size_t room);

/* What Go's runtime saved of the goroutine for which a thread is on its system stack. */
struct fg_goroutine {
    uint64_t pc;
    uint64_t top_word; /* at its stack pointer */
    uint64_t frame;
};

/* Finds the thread's goroutine. If there is none, or this is not Go, it is all zeros, usually at
 * the cost of one read. */
struct fg_goroutine fg_goroutine_find(fg_chain_reader *reader, pid_t tid, uint64_t thread_pointer,
                                      uint64_t stack_pointer);

#endif
