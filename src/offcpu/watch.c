#include "watch.h"

#include <errno.h>

#include "fg/tasks/poller.h"

/* The frame that stands in for a stack that nobody saw. */
#define UNSEEN_NAME "[unsampled]"

/* A sample may stand for this many gaps between rounds, which chance all but never exceeds. */
#define MOST_GAPS 12

/* How much time may wait for a running sample from one second to the next, besides some periods. */
#define PATIENCE (100 * FG_MILLISECOND)

/* Less queued time is not worth reading a thread's status for. */
#define NOTABLE_QUEUEING ((int64_t)(250 * FG_MICROSECOND))

static const enum fg_thread_state states[FG_DEBT_COUNT] = {
    [FG_DEBT_RUNNING] = FG_RUNNING, [FG_DEBT_PREEMPTED] = FG_RUNNABLE,
    [FG_DEBT_BLOCKED] = FG_BLOCKED, [FG_DEBT_WOKEN] = FG_RUNNABLE,
    [FG_DEBT_UNSEEN] = FG_BLOCKED,  [FG_DEBT_UNSEEN_WOKEN] = FG_RUNNABLE,
};

/* With no `stack`, it is reported as unseen. */
static void report(struct fg_watcher *watcher, struct fg_polled_thread *thread, enum fg_debt debt,
                   const struct fg_sample *stack, uint64_t time)
{
    struct fg_sample sample = stack ? *stack : (struct fg_sample){.wait = UNSEEN_NAME};
    sample.state = states[debt];
    sample.weight = fg_timesheet_pay(&thread->watch->sheet, debt);
    if (sample.weight == 0 || (sample.state == FG_RUNNING && watcher->mode != FG_MODE_WALL))
        return;
    if (!thread->process->has_exec_event)
        fg_poller_synthesize_maps(watcher->census, thread, time);
    fg_poller_push_sample(watcher->census, thread, time, &sample);
}

void fg_watch_report_wait(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    const struct fg_watch *watch = thread->watch;
    bool is_valid = watch->has_wait && watch->image == thread->process->image;
    const struct fg_sample *stack = is_valid ? &watch->wait.sample : NULL;
    report(watcher, thread, FG_DEBT_BLOCKED, stack, watch->sheet.time);
    report(watcher, thread, FG_DEBT_WOKEN, stack, watch->sheet.time);
    report(watcher, thread, FG_DEBT_UNSEEN, NULL, watch->sheet.time);
    report(watcher, thread, FG_DEBT_UNSEEN_WOKEN, NULL, watch->sheet.time);
}

/* A sleep that has yet to end has led to no queueing. */
static void divide_queued(struct fg_polled_thread *thread, int64_t least, bool is_asleep)
{
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (sheet->queued < least)
        return;
    struct fg_switch_counts switches = sheet->switches;
    if (fg_task_read_switches(&thread->files, &switches) && is_asleep && switches.sleeps > 0)
        switches.sleeps--;
    fg_timesheet_divide(sheet, switches);
}

static int64_t most_for_a_sample(const struct fg_watcher *watcher)
{
    return (int64_t)(MOST_GAPS * FG_MAX(watcher->pace->mean_gap, 2 * FG_OFFCPU_POLL_GAP));
}

static struct fg_schedstat totals_of(const struct fg_polled_thread *thread)
{
    return (struct fg_schedstat){thread->cpu_time, thread->runqueue_time, thread->schedstat.turns};
}

void fg_watch_start(struct fg_polled_thread *thread, uint64_t time)
{
    struct fg_switch_counts switches = {0};
    fg_task_read_switches(&thread->files, &switches);
    switches.sleeps -= thread->stat.state != 'R' && switches.sleeps > 0;
    if (!thread->watch)
        thread->watch = FG_NEW(struct fg_watch);
    thread->watch->sheet = fg_timesheet_open(time, totals_of(thread), switches);
    thread->watch->is_counting = true;
}

static void stop_counting(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (!thread->watch->is_counting)
        return;
    thread->watch->is_counting = false;
    if (!sheet->is_parked || sheet->queued > 0)
        divide_queued(thread, 0, sheet->is_parked);
    if (!sheet->is_parked) {
        /* On average, the scheduler has yet to count half a tick of a running thread's time. */
        int64_t lag = FG_MIN(sheet->remainder, (int64_t)watcher->pace->tick / 2);
        sheet->debts[FG_DEBT_RUNNING] += FG_MAX(lag, 0);
        sheet->has_slept |= thread->watch->has_wait;
        fg_timesheet_clear_remainder(sheet, FG_MAX(lag, 0));
    }
    fg_timesheet_clear_brief(sheet);
    fg_watch_report_wait(watcher, thread);
    report(watcher, thread, FG_DEBT_PREEMPTED, NULL, sheet->time);
    report(watcher, thread, FG_DEBT_RUNNING, NULL, sheet->time);
}

void fg_watch_take_reading(void *context, struct fg_polled_thread *thread)
{
    const struct fg_watcher *watcher = context;
    if (!thread->watch) {
        /* It is new, and has lived for at least the time that the scheduler has counted. */
        thread->watch = FG_NEW(struct fg_watch);
        thread->watch->sheet.time = thread->read_time - thread->cpu_time - thread->runqueue_time;
        thread->watch->is_counting = true;
        fg_poller_read_stat(watcher->census, thread);
    }
    if (thread->watch->is_counting)
        fg_timesheet_advance(&thread->watch->sheet, thread->read_time, totals_of(thread));
}

void fg_watch_release(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    if (!thread->watch)
        return;
    stop_counting(watcher, thread);
    fg_blocked_stack_deinit(&thread->watch->wait);
    free(thread->watch);
    thread->watch = NULL;
}

void fg_watch_take_departure(void *context, struct fg_polled_thread *thread)
{
    /* It ended at some time since the last reading. */
    if (thread->watch && thread->watch->is_counting && thread->watch->sheet.is_parked) {
        struct fg_timesheet *sheet = &thread->watch->sheet;
        fg_timesheet_advance(sheet, sheet->time + (fg_now() - sheet->time) / 2, sheet->totals);
    }
    fg_watch_release(context, thread);
}

static enum fg_blocked_stack_result read_wait(struct fg_watcher *watcher,
                                              struct fg_polled_thread *thread)
{
    const struct fg_polled_process *process = thread->process;
    enum fg_blocked_stack_result result = fg_blocked_stack_read(
        &watcher->spare, process->task.pid, thread->files.tid, &process->task.maps);
    if (result != FG_BLOCKED_STACK_FAILED || (errno != EPERM && errno != EACCES))
        return result;
    /* The files of a thread that is exiting are root's too. */
    struct fg_task_files *files = &thread->files;
    struct fg_task_stat condition;
    if (!watcher->has_told_of_refusal && fg_task_read_stat(files, &condition) &&
        condition.state == 'S') {
        watcher->has_told_of_refusal = true;
        fg_log(watcher->log,
               "the waits of %s (process %d) may not be read, and are shown as " UNSEEN_NAME
               "; run as root to see them",
               condition.name, process->task.pid);
    }
    return result;
}

/* Returns whether it was blocked. */
static bool take_wait(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    struct fg_watch *watch = thread->watch;
    enum fg_blocked_stack_result result = read_wait(watcher, thread);
    uint64_t turns = thread->schedstat.turns;
    if (result == FG_BLOCKED_STACK_RUNNING ||
        (result == FG_BLOCKED_STACK_FAILED && thread->stat.state == 'R') ||
        !fg_poller_read_schedstat(watcher->census, thread))
        return false;
    bool is_read = result != FG_BLOCKED_STACK_FAILED;
    bool is_parked = result != FG_BLOCKED_STACK_MISSED && thread->schedstat.turns == turns;
    divide_queued(thread, NOTABLE_QUEUEING, true);
    int64_t share = fg_timesheet_leave_wait(&watch->sheet, most_for_a_sample(watcher));
    fg_watch_report_wait(watcher, thread);
    if (result == FG_BLOCKED_STACK_READ &&
        !fg_poller_has_mapped(thread, &watcher->spare.sample.registers))
        fg_poller_synthesize_maps(watcher->census, thread, watch->sheet.time);
    fg_poller_refresh_maps(watcher->census, thread, watch->sheet.time);
    struct fg_blocked_stack previous = watch->wait;
    watch->wait = watcher->spare;
    watcher->spare = previous;
    watch->has_wait = is_read;
    if (thread->is_in_injected_call)
        watch->wait.sample.wait = thread->interrupted_call;
    watch->image = thread->process->image;
    fg_timesheet_enter_wait(&watch->sheet, share, is_parked);
    return true;
}

void fg_watch_look(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    struct fg_watch *watch = thread->watch;
    if (!watch || (watch->is_counting && watch->sheet.is_parked))
        return;
    /* A wait is reported as soon as it is known to have ended. */
    if (watch->sheet.debts[FG_DEBT_BLOCKED] >= (int64_t)FG_MICROSECOND)
        fg_watch_report_wait(watcher, thread);
    if (!fg_poller_read_stat(watcher->census, thread))
        return;
    const struct fg_task_stat *condition = &thread->stat;
    if (watch->is_counting && condition->state == 'R')
        divide_queued(thread, NOTABLE_QUEUEING, false);
    if (fg_task_is_dead(condition))
        stop_counting(watcher, thread);
    else if (!watch->is_counting && condition->image != watcher->held_image)
        fg_watch_start(thread, thread->read_time);
    if (!watch->is_counting)
        return;
    /* To ask that a thread be blocked in two readings would pass over its brief waits. */
    bool is_switching = thread->schedstat.turns != watch->look_turn;
    watch->look_turn = thread->schedstat.turns;
    bool is_held_by_us = condition->state == 't' && thread->is_being_stopped;
    bool may_wait =
        condition->state == 'R' ? is_switching && !thread->is_being_stopped : !is_held_by_us;
    if (!may_wait || !take_wait(watcher, thread))
        fg_timesheet_miss(&watch->sheet);
}

void fg_watch_settle(struct fg_watcher *watcher, struct fg_polled_thread *thread)
{
    if (!thread->watch || !thread->watch->is_counting)
        return;
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (!sheet->is_parked) {
        divide_queued(thread, 0, sheet->is_parked);
        fg_timesheet_clear_remainder(sheet,
                                     most_for_a_sample(watcher) + (int64_t)watcher->pace->tick);
    }
    fg_timesheet_clear_brief(sheet);
    fg_watch_report_wait(watcher, thread);
    int64_t patience = (int64_t)(PATIENCE + MOST_GAPS * watcher->pace->period);
    for (enum fg_debt debt = FG_DEBT_RUNNING; debt <= FG_DEBT_PREEMPTED; debt++)
        if (sheet->debts[debt] > patience)
            report(watcher, thread, debt, NULL, sheet->time);
}

void fg_watch_take_running(struct fg_watcher *watcher, struct fg_polled_thread *thread,
                           uint64_t time, const struct fg_sample *sample)
{
    if (!thread->watch || !thread->watch->is_counting)
        return;
    divide_queued(thread, NOTABLE_QUEUEING, false);
    report(watcher, thread, FG_DEBT_PREEMPTED, sample, time);
    report(watcher, thread, FG_DEBT_RUNNING, sample, time);
}
