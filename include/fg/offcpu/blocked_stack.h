/* A blocked thread's stack, read from outside. The thread is not stopped, woken or signalled. */
#ifndef FG_OFFCPU_BLOCKED_STACK_H
#define FG_OFFCPU_BLOCKED_STACK_H

#include "fg/base/buffer.h"
#include "fg/event/event.h"
#include "fg/tasks/mappings.h"

/* Zeroed is empty. */
struct fg_blocked_stack {
    /* Blocked, with the registers that the kernel shows, the stack, and the name of the wait.
     * It points into `storage`. The weight is the caller's to set. */
    struct fg_sample sample;
    struct fg_buffer storage;
};

enum fg_blocked_stack_result {
    FG_BLOCKED_STACK_READ,
    FG_BLOCKED_STACK_MISSED,  /* it was blocked, but ran before its stack was copied: there is none
                               */
    FG_BLOCKED_STACK_RUNNING, /* it is not blocked */
    FG_BLOCKED_STACK_FAILED,  /* errno says why: it has gone, or may not be read */
};

/* `survey` bounds the stack, if it holds the stack pointer. `parked` changes only if the thread was
 * read or glimpsed. One reading decides whether it is blocked, so brief waits are not passed over.
 */
enum fg_blocked_stack_result fg_blocked_stack_read(struct fg_blocked_stack *parked, pid_t pid,
                                                   pid_t tid,
                                                   const struct fg_maps_snapshot *survey);

void fg_blocked_stack_deinit(struct fg_blocked_stack *parked);

#endif
