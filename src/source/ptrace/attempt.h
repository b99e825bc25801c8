/* One more system call in place of the one that a stop has interrupted, or for the rest of it. */
#ifndef FG_SOURCE_PTRACE_ATTEMPT_H
#define FG_SOURCE_PTRACE_ATTEMPT_H

#include "stop.h"

struct fg_attempt {
    struct fg_stop *stop;
    uint64_t timeout;    /* in nanoseconds; or 0 */
    bool is_cumulative;  /* it covers all the sleeps together, and not each wait for progress */
    bool is_timed_by_us; /* the call itself would wait for longer */
    uint64_t wait_start; /* from when the timeout counts */
    bool has_read_pending;
    uint64_t pending; /* the thread's signals before the first call */

    /* Of the last call. */
    uint64_t end_time;
    bool has_timed_out;
    int error; /* with which it failed, or 0 */
};

/* Whether so much of the timeout has passed that a call must not be given all of it again. */
bool fg_attempt_is_late(const struct fg_attempt *attempt);

/* Makes the call, again whenever it is interrupted having done nothing, unless by a signal of the
 * thread's own. False if that signal, the timeout or the thread's death ended it with no result. */
bool fg_attempt_call(struct fg_attempt *attempt, const struct fg_syscall *call, long *result);

/* For the rest of a transfer, whose failure the program does not see. Returns what was moved. With
 * `hides_signal`, neither does it get the SIGPIPE or SIGXFSZ of that failure. */
uint64_t fg_attempt_transfer(struct fg_attempt *attempt, const struct fg_syscall *call,
                             bool hides_signal);

#endif
