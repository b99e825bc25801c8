/* Finds the goroutine on whose behalf a Go thread runs on its system stack (g0). The implementation
 * is also linked into the agent, so it may use only libc, and must be async-signal-safe. */
#ifndef FG_ARCH_GOROUTINE_H
#define FG_ARCH_GOROUTINE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "fg/arch/compact_rule.h"

/* As process_vm_readv, for one range. */
typedef ssize_t fg_remote_reader(pid_t tid, uint64_t address, void *bytes, size_t size);

/* A thread that is stopped, or is in our signal handler, so that its stacks cannot change. */
struct fg_halted_thread {
    fg_remote_reader *reader;
    pid_t tid;
    const uint64_t *registers; /* indexed by enum fg_register */
    uint64_t thread_pointer;
};

/* The context that Go's runtime saved when it left the goroutine's stack. */
struct fg_goroutine {
    uint64_t pc;
    uint64_t top_word; /* the word at its stack pointer */
    uint64_t frame;    /* its frame pointer */
};

/* All zeros if there is no such goroutine or the program is not Go, which usually costs one read.
 */
struct fg_goroutine fg_goroutine_find(const struct fg_halted_thread *thread);

/* The register in which Go code has its g since Go 1.17; 0 if it is not known. */
uint64_t fg_goroutine_register(const struct fg_registers *registers);

/* Where the stack pointer of runtime.asmcgocall was on entry. At most one member is not 0. */
struct fg_cgo_caller {
    uint64_t depth;     /* below the top of the goroutine's stack */
    uint64_t system_sp; /* if it was called on the system stack */
};

/* For its frame at `sp` on the system stack, in a thread whose goroutine is `g`, or else 0. */
struct fg_cgo_caller fg_cgo_caller_of(const struct fg_stack_memory *stack, uint64_t sp, uint64_t g);

#endif
