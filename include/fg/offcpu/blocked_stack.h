/* A blocked thread's stack, read from outside. The thread is not stopped, woken or signalled. */
#ifndef FG_OFFCPU_BLOCKED_STACK_H
#define FG_OFFCPU_BLOCKED_STACK_H

#include "fg/base/buffer.h"
#include "fg/event/event.h"
#include "fg/tasks/mappings.h"

enum fg_blocked_stack_result {
    FG_BLOCKED_STACK_READ,
    FG_BLOCKED_STACK_MISSED,  /* it ran during the copy, so only its innermost frame is known */
    FG_BLOCKED_STACK_RUNNING, /* it is not blocked */
    FG_BLOCKED_STACK_FAILED,  /* errno says why: it has gone, or may not be read */
};

/* For the first two results `*copy` is a sample with no weight, for the caller to free(); otherwise
 * it is NULL. `maps`, which may be NULL, bounds the stack. A single reading decides whether the
 * thread is blocked, so brief waits are found too. */
enum fg_blocked_stack_result fg_blocked_stack_read(pid_t pid, pid_t tid,
                                                   const struct fg_maps_snapshot *maps,
                                                   struct fg_sample **copy);

#endif
