/* To a system call in progress a stop looks like a signal, so one that moves bytes may return with
 * only some of them moved. Nothing shows from outside that a running thread is in such a call. */
#ifndef FG_SOURCE_PTRACE_TRANSFER_H
#define FG_SOURCE_PTRACE_TRANSFER_H

#include <stdint.h>
#include <sys/types.h>

#include "../watch/parked_call.h"

/* A system call that has returned. */
struct fg_transfer {
    long number;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    long result;
};

enum fg_shortfall {
    FG_SHORTFALL_NONE,       /* no transfer, a whole one, or one that is often short anyway */
    FG_SHORTFALL_REPEATABLE, /* of zeros or random bytes: making the call again loses nothing */
    /* Bytes have gone for good. A second call for the rest would need the thread's registers
     * changed while it lasts, and they would stay wrong if we were killed meanwhile. */
    FG_SHORTFALL_LASTING,
};

/* The thread is stopped. */
enum fg_shortfall fg_transfer_judge(pid_t tid, const struct fg_transfer *transfer);

#endif
