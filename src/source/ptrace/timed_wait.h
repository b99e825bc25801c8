/* Keeping stops away from a thread that is still inside a wait with a timeout.
 *
 * The kernel tells nobody how much of a timeout is left, so a wait can be given its deadline back
 * only if it has just begun. But a thread also shows as running while it is woken to find nothing,
 * or to time out. So once it has been seen asleep in such a wait, it is not stopped until it has
 * shown that it has left: by a read or a write, or by running for longer than those wake-ups take.
 */
#ifndef FG_SOURCE_PTRACE_TIMED_WAIT_H
#define FG_SOURCE_PTRACE_TIMED_WAIT_H

#include "fg/os/task_files.h"
#include "syscall.h"

/* Zeroed is unknown. */
struct fg_timed_wait {
    bool is_32_bit;           /* the thread's calls, as last seen; the caller's to set */
    struct fg_schedstat seen; /* at the last look */
    bool may_be_inside;
    struct fg_schedstat asleep; /* when it was last seen asleep in the wait */
    uint64_t transfers;         /* its count of reads and writes then */
    struct fg_syscall examined; /* the last call whose timeout was looked for */
    uint64_t examination_time;
    bool has_timeout; /* that call */
};

/* Takes each new reading of the thread's schedule. Returns the CPU time that it has since used in
 * turns too brief to be sampled. */
uint64_t fg_timed_wait_observe(struct fg_timed_wait *wait, struct fg_task_files *files,
                               struct fg_schedstat schedule);

/* Whether the thread, if it is still running after this, may be stopped. It may take some tens of
 * microseconds. */
bool fg_timed_wait_is_over(struct fg_timed_wait *wait, struct fg_task_files *files);

/* Whether the thread, which is asleep, would keep its deadline however often it was stopped. */
bool fg_timed_wait_allows_waking(struct fg_timed_wait *wait, struct fg_task_files *files);

#endif
