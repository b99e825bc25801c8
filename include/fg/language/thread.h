/* The halted thread in which a walk is made. */
#ifndef FG_LANGUAGE_THREAD_H
#define FG_LANGUAGE_THREAD_H

#include <sys/uio.h>

#include "fg/arch/goroutine.h"
#include "fg/arch/registers.h"
#include "fg/base/span.h"

struct fg_walked_thread {
    fg_remote_reader *reader; /* it fails with -errno; NULL for a replay */
    /* As process_vm_readv. It may be NULL. */
    ssize_t (*vector_reader)(pid_t tid, const struct iovec *local, size_t local_count,
                             const struct iovec *remote, size_t remote_count);
    /* In place of `reader`, for a walk that a runtime makes through its target. It returns how much
     * it has read. */
    size_t (*late_reader)(void *context, pid_t tid, uint64_t address, void *bytes, size_t size);
    void *context;
    pid_t pid;
    pid_t tid;
    pid_t inner_tid;         /* in its own pid namespace; needed only without a thread pointer */
    uint64_t thread_pointer; /* 0 if it is not known */
    const struct fg_registers *registers; /* of a blocked thread, few are known */
    struct fg_span stack;                 /* the sample's copy, from the stack pointer */
    size_t extension_size;                /* of its end, which the sample that is saved may lack */
};

#endif
