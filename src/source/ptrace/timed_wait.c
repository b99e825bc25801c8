#include "timed_wait.h"

#include "fg/base/clock.h"
#include "timeout.h"

/* More CPU time than it takes to wake, find nothing and sleep again. */
#define LONGEST_WAKE_UP (25 * FG_MICROSECOND)

/* For how long a descriptor is taken to keep its timeout, or its lack of one. */
#define EXAMINATION_INTERVAL (20 * FG_MILLISECOND)

static bool has_left(const struct fg_timed_wait *wait, struct fg_task_files *files,
                     struct fg_schedstat schedule)
{
    uint64_t turns = schedule.turns - wait->asleep.turns;
    return turns > 0 && (schedule.running - wait->asleep.running >= turns * LONGEST_WAKE_UP ||
                         fg_task_read_io_count(files) != wait->transfers);
}

static bool has_timeout(struct fg_timed_wait *wait, const struct fg_task_files *files,
                        const struct fg_syscall *call)
{
    uint64_t now = fg_now();
    bool is_known = fg_timeout_is_a_setting(call) && call->name == wait->examined.name &&
                    call->arguments[0] == wait->examined.arguments[0] &&
                    now < wait->examination_time + EXAMINATION_INTERVAL;
    if (is_known)
        return wait->has_timeout;
    struct fg_timeout timeout = fg_timeout_of(files->pid, files->tid, NULL, call);
    wait->examined = *call;
    wait->examination_time = now;
    wait->has_timeout = timeout.length > 0 || timeout.is_unknown;
    return wait->has_timeout;
}

/* False if it is running. */
static bool read_call(const struct fg_timed_wait *wait, struct fg_task_files *files,
                      struct fg_syscall *call)
{
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    if (!fg_task_read_syscall(files, &number, arguments))
        return false;
    *call = fg_syscall_decode(files->tid, wait->is_32_bit, number, arguments);
    return true;
}

bool fg_timed_wait_allows_waking(struct fg_timed_wait *wait, struct fg_task_files *files)
{
    struct fg_syscall call;
    return !read_call(wait, files, &call) ||
           (call.name != FG_SYS_SELECT && !has_timeout(wait, files, &call));
}

uint64_t fg_timed_wait_observe(struct fg_timed_wait *wait, struct fg_task_files *files,
                               struct fg_schedstat schedule)
{
    if (schedule.turns == wait->seen.turns && schedule.running == wait->seen.running)
        return 0;
    wait->seen = schedule;
    wait->may_be_inside = wait->may_be_inside && !has_left(wait, files, schedule);
    struct fg_syscall call;
    if (!read_call(wait, files, &call))
        return 0;
    uint64_t unsampled = wait->may_be_inside ? schedule.running - wait->asleep.running : 0;
    /* It may have been running when `schedule` was read. */
    wait->may_be_inside =
        has_timeout(wait, files, &call) && fg_task_read_schedstat(files, &wait->asleep);
    if (wait->may_be_inside)
        wait->transfers = fg_task_read_io_count(files);
    return unsampled;
}

bool fg_timed_wait_is_over(struct fg_timed_wait *wait, struct fg_task_files *files)
{
    struct fg_schedstat first;
    if (!wait->may_be_inside)
        return true;
    if (!fg_task_read_schedstat(files, &first))
        return false;
    if (has_left(wait, files, first))
        return true;
    /* Time on a CPU is counted only at a tick or a switch. So a thread with one more turn and no
     * more time is on one now, and is watched until that turn has lasted long enough. */
    if (first.turns != wait->asleep.turns + 1 || first.running != wait->asleep.running)
        return false;
    struct fg_schedstat later = first;
    for (uint64_t end = fg_now() + LONGEST_WAKE_UP; fg_now() < end;)
        if (!fg_task_read_schedstat(files, &later) || later.running != first.running ||
            has_left(wait, files, later))
            return has_left(wait, files, later);
    return true;
}
