/* The halted thread in which a walk is made. */
#ifndef FG_LANGUAGE_THREAD_H
#define FG_LANGUAGE_THREAD_H

#include "fg/arch/goroutine.h"
#include "fg/arch/registers.h"
#include "fg/base/span.h"

struct fg_walked_thread {
    fg_remote_reader *reader; /* it fails with -errno; NULL for a replay */
    pid_t pid;
    pid_t tid;
    pid_t inner_tid;         /* in its own pid namespace; needed only without a thread pointer */
    uint64_t thread_pointer; /* 0 if it is not known */
    const struct fg_registers *registers; /* of a blocked thread, few are known */
    struct fg_span stack;                 /* the sample's copy, from the stack pointer */
};

#endif
