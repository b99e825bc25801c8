/* What a sample of a thread weighs.
 *
 * Threads are looked at in rounds whose gaps are exponentially distributed. Such rounds keep step
 * with no periodic work, and the CPU time since a thread was last caught running says nothing about
 * where it is caught next. So that time can be a sample's weight without favouring any code, and
 * each thread's weights add up to the CPU time that it really used. */
#ifndef FG_SOURCE_PTRACE_ACCOUNT_H
#define FG_SOURCE_PTRACE_ACCOUNT_H

#include <stdbool.h>

#include "fg/offcpu/poll_timing.h"

/* What a thread has had since the recording began, as read at `time`. */
struct fg_usage {
    uint64_t time;
    uint64_t used;
    uint64_t waited; /* for a CPU */
};

struct fg_account {
    int64_t balance; /* added to the CPU time used, it gives the time that is owed a sample */
    bool has_advance;
    struct fg_usage exact; /* at the last stop */
    double share;          /* of its runnable time that it has lately spent on a CPU */
};

struct fg_account fg_account_open(struct fg_poll_timing *pace);

/* Whether the thread, if it is running, is likely to be owed a sample. */
bool fg_account_is_due(const struct fg_account *account, const struct fg_poll_timing *pace,
                       struct fg_usage usage);

/* Takes in the usage of a thread that has stopped. If it was caught running, returns the weight of
 * its sample, which may be 0. */
uint64_t fg_account_settle(struct fg_account *account, const struct fg_poll_timing *pace,
                           struct fg_usage usage, bool was_running);

/* No sample will stand for this much of the CPU time that is still owed one. */
void fg_account_forfeit(struct fg_account *account, struct fg_usage usage, uint64_t time);

#endif
