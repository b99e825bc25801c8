/* A blocked thread's stack, read from outside. The thread is not stopped, woken or signalled. */
#ifndef FG_SOURCE_WATCH_PARKED_H
#define FG_SOURCE_WATCH_PARKED_H

#include "../survey.h"

/* Zeroed is empty. */
struct fg_parked {
    /* Blocked, with the registers that the kernel shows, the stack, and the name of the wait.
     * It points into `storage`. The weight is the caller's to set. */
    struct fg_sample sample;
    struct fg_buffer storage;
};

enum fg_parked_result {
    FG_PARKED_READ,
    FG_PARKED_GLIMPSED, /* it was blocked, but ran before its stack was copied: there is none */
    FG_PARKED_RUNNING,  /* it is not blocked */
    FG_PARKED_FAILED,   /* errno says why: it has gone, or may not be read */
};

/* `survey` bounds the stack, if it holds the stack pointer. `parked` changes only if the thread was
 * read or glimpsed. One reading decides whether it is blocked, so brief waits are not passed over.
 */
enum fg_parked_result fg_parked_read(struct fg_parked *parked, pid_t pid, pid_t tid,
                                     const struct fg_survey *survey);

void fg_parked_deinit(struct fg_parked *parked);

#endif
