/* Gives stacks to the running time of threads that end before their first clock sample. */
#ifndef FG_OFFCPU_BRIEF_THREADS_H
#define FG_OFFCPU_BRIEF_THREADS_H

#include "fg/offcpu/time_account.h"

/* Set the first field and zero the rest. Times are in nanoseconds. */
struct fg_brief_threads {
    uint64_t period;    /* of the clock, if its samples are unbiased at any age; or 0 */
    size_t open_count;  /* of accounts; the caller adds each new one */
    uint64_t unsampled; /* the running time of all threads that have ended without a sample */
    int64_t unclaimed;  /* the part of that which has not been reported */
};

/* Call it just before the account is closed. In all, its thread has run for `running` and has had
 * `samples`. It may move running time into the account or out of it. */
void fg_brief_threads_close(struct fg_brief_threads *brief, struct fg_time_account *account,
                            uint64_t running, uint64_t samples);

#endif
