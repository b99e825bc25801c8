/* Gives the time of each of a thread's states to its account when the state ends, or at a flush.
 * Sleeps go through wakeups.c, preemptions through wait_buckets.c, and any state also stands for a
 * part of the time in pauses (pauses.c). */
#include "switch_account.h"

/* The only frame of a new thread's wait for its first time slice. */
#define STARTING "[starting]"

/* A thread that is busy enough for a duty cycle seldom runs for longer at a time. */
#define BUSY_RUN (100 * FG_MICROSECOND)

bool fg_switch_account_is_live(const struct fg_switch_account *thread)
{
    return thread->status != FG_STATUS_EXITED && thread->status != FG_STATUS_NOT_STARTED;
}

bool fg_switch_account_is_sleeping(const struct fg_switch_account *thread)
{
    return (thread->status == FG_STATUS_KNOWN || thread->status == FG_STATUS_PRESUMED) &&
           thread->state == FG_BLOCKED;
}

uint64_t fg_switch_account_advance(struct fg_switch_account *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->account.time);
    thread->account.time += length;
    return length;
}

static void add_running(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                        uint64_t length)
{
    tracker->cpu_time += length;
    thread->running += length;
    thread->account.unreported[FG_TIME_RUNNING] += (int64_t)length;
}

/* As advance, but the result includes the part of the time in pauses that this stands for. */
static uint64_t advance_scaled(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                               uint64_t time)
{
    struct fg_pauses *pauses = &thread->pauses;
    uint64_t length = fg_switch_account_advance(thread, time);
    uint64_t tail = thread->status == FG_STATUS_KNOWN ? 0 : pauses->tail;
    bool is_long_sleep = thread->state == FG_BLOCKED &&
                         thread->account.time + tail >= thread->state_start + FG_LONG_WAIT;
    if (!pauses->is_watched || !is_long_sleep)
        return length + fg_pauses_take(pauses, thread->state, length, tracker->pause_ratio);
    length += tail > 0 ? fg_pauses_take_tail(pauses) : 0;
    add_running(tracker, thread, fg_pauses_report_rest(pauses, &thread->account));
    return length;
}

void fg_switch_account_run_until(struct fg_switch_tracker *tracker,
                                 struct fg_switch_account *thread, uint64_t time)
{
    uint64_t undivided = thread->pauses.undivided;
    thread->run.unreported += time - FG_MIN(time, thread->account.time);
    add_running(tracker, thread, advance_scaled(tracker, thread, time));
    thread->run.has_scaled_time |=
        thread->pauses.is_watched && thread->pauses.undivided < undivided;
}

static void report_running(struct fg_time_account *account, const struct fg_sample *stack,
                           uint64_t length)
{
    int64_t rest = account->unreported[FG_TIME_RUNNING];
    account->unreported[FG_TIME_RUNNING] = (int64_t)length;
    fg_time_account_report_running(account, stack, account->time);
    account->unreported[FG_TIME_RUNNING] += rest;
}

static void release_held(struct fg_switch_account *thread, uint64_t time)
{
    bool is_long = time >= thread->run.start + FG_LONG_WAIT;
    if (thread->run.held > 0)
        report_running(&thread->account, is_long ? NULL : thread->account.running_stack,
                       thread->run.held);
    thread->run.held = 0;
}

static void begin_run(struct fg_switch_account *thread, uint64_t time)
{
    release_held(thread, time);
    thread->run.start = time;
    thread->run.unreported = 0;
}

void fg_switch_account_note_switch(struct fg_switch_account *thread, enum fg_thread_state state,
                                   uint64_t time)
{
    if (state == FG_BLOCKED || time < thread->run.last_switch + BUSY_RUN)
        begin_run(thread, time);
    thread->run.last_switch = time;
}

void fg_switch_account_note_resume(struct fg_switch_account *thread)
{
    if (thread->pauses.busy_time > thread->run.start)
        begin_run(thread, thread->pauses.busy_time);
    thread->run.unreported += thread->pauses.calm_running;
}

/* In a duty cycle a sample stands for several periods. But a pause comes only after a busy
 * interval, so a long run is recorded throughout, and must not take the time before it as well. */
void fg_switch_account_take_clock(struct fg_switch_account *thread, const struct fg_sample *sample)
{
    struct fg_time_account *account = &thread->account;
    struct fg_run *run = &thread->run;
    uint64_t length = account->time - FG_MIN(account->time, run->start);
    uint64_t time = (uint64_t)FG_MAX(account->unreported[FG_TIME_RUNNING], 0);
    uint64_t own =
        run->has_scaled_time && length >= BUSY_RUN ? FG_MIN(time, run->unreported) : time;
    account->unreported[FG_TIME_RUNNING] -= (int64_t)(time - own);
    run->held += time - own;
    run->unreported -= FG_MIN(own, run->unreported);
    run->has_scaled_time = false;
    free(account->running_stack);
    account->running_stack = fg_sample_copy(sample);
    fg_time_account_report_running(account, sample, account->time);
    if (length >= FG_LONG_WAIT)
        release_held(thread, account->time);
}

static struct fg_sleep_part advance_part(struct fg_switch_tracker *tracker,
                                         struct fg_switch_account *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->account.time);
    return (struct fg_sleep_part){length, advance_scaled(tracker, thread, time)};
}

void fg_switch_account_mark_unread(struct fg_switch_tracker *tracker,
                                   struct fg_switch_account *thread)
{
    if (!thread->is_in_unread)
        FG_ARRAY_PUSH(&tracker->unread, thread->account.tid);
    thread->is_in_unread = true;
}

struct fg_totals_reading fg_switch_account_read_totals(const struct fg_switch_tracker *tracker,
                                                       const struct fg_switch_account *thread)
{
    return tracker->reader.read_totals(tracker->output.context, thread->account.pid,
                                       thread->account.tid);
}

void fg_switch_account_settle_sleeps(const struct fg_switch_tracker *tracker,
                                     struct fg_switch_account *thread, uint64_t time)
{
    fg_wakeups_catch_up(&thread->wakeups, time);
    if (thread->wakeups.sleeps.count > 0 && fg_wakeups_needs_totals(&thread->wakeups))
        fg_wakeups_take_totals(&thread->wakeups, fg_switch_account_read_totals(tracker, thread));
    fg_wakeups_settle(&thread->wakeups);
}

/* Puts the waker on the stack of a sleep that ends. Where parts of the sleep have been reported,
 * one microsecond follows them at once to name their waker, since the rest may be pooled or be
 * nothing.
 */
static void add_waker(struct fg_switch_account *thread, uint64_t length)
{
    struct fg_time_account *account = &thread->account;
    struct fg_wake wake = thread->wake;
    if (!account->wait_stack && (wake.wait > 0 || length >= FG_LONG_WAIT))
        account->wait_stack = fg_sample_copy(&(struct fg_sample){.wait = FG_UNSAMPLED});
    if (!account->wait_stack)
        return;
    account->wait_stack->wake = wake;
    if (wake.wait > 0 && wake.role == FG_WAKE_ENDED) {
        fg_time_account_report_ahead(account, account->wait_stack);
        account->wait_stack->wake.wait = 0;
    }
}

static void end_wait(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                     uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    /* The inspection came too late, and saw some later wait. */
    if (thread->inspection_time > time)
        fg_time_account_set_wait_stack(account, NULL);
    struct fg_sleep_part rest = advance_part(tracker, thread, time);
    /* The timer or peer that ends the wait keeps running during the copy, before the switch. */
    uint64_t length =
        account->time - (thread->copy_start ? thread->copy_start : thread->state_start);
    struct fg_measured_wait wait = {length, FG_WAIT_PLAIN};
    if (thread->copy_start)
        wait = (struct fg_measured_wait){length, thread->sampling,
                                         thread->state_start -
                                             FG_MIN(thread->state_start, thread->copy_start)};
    if (thread->state == FG_BLOCKED) {
        /* Every thread of unknown state is inspected, so this one stands for no others. */
        bool is_alone = thread->status == FG_STATUS_PRESUMED && account->wait_stack;
        if (tracker->has_wakers)
            add_waker(thread, length);
        if (is_alone)
            wait.length = UINT64_MAX;
        fg_wakeups_end_sleep(&thread->wakeups, wait, rest);
        return;
    }
    uint64_t switching = fg_wakeups_take_excess(&thread->wakeups, rest);
    add_running(tracker, thread, switching);
    struct fg_sampling_cost cost = fg_wait_lengths_take(&thread->preemption_lengths, wait);
    length -= cost.length;
    double weight = cost.trust * (double)length * FG_THINNED_PERIOD;
    fg_wait_pools_add(&thread->preemptions, (struct fg_pooled_wait){account->wait_stack, length,
                                                                    rest.time - switching, weight});
    account->wait_stack = NULL;
}

void fg_switch_account_begin_state(struct fg_switch_account *thread, enum fg_switch_status status,
                                   enum fg_thread_state state)
{
    if (state == FG_RUNNING || !thread->account.wait_stack)
        thread->copy_start = 0;
    if (thread->state != FG_RUNNING || state != FG_BLOCKED || thread->copy_start == 0)
        thread->wake = (struct fg_wake){0};
    thread->status = status;
    thread->state = state;
    thread->state_start = thread->account.time;
    thread->inspection_time = 0;
    thread->wakeups.open = (struct fg_open_sleep){.asleep_until = thread->state_start};
}

void fg_switch_account_change_state(struct fg_switch_tracker *tracker,
                                    struct fg_switch_account *thread, enum fg_thread_state state,
                                    uint64_t time)
{
    if (thread->status == FG_STATUS_NOT_STARTED)
        fg_time_account_report(&thread->account, FG_RUNNABLE, &(struct fg_sample){.wait = STARTING},
                               fg_switch_account_advance(thread, time));
    else if (thread->state == FG_RUNNING)
        fg_switch_account_run_until(tracker, thread, time);
    else
        end_wait(tracker, thread, time);
    fg_switch_account_begin_state(thread, FG_STATUS_KNOWN, state);
}

void fg_switch_account_forget_state(struct fg_switch_tracker *tracker,
                                    struct fg_switch_account *thread)
{
    fg_wakeups_settle(&thread->wakeups);
    fg_switch_account_mark_unread(tracker, thread);
    fg_time_account_set_wait_stack(&thread->account, NULL);
    fg_switch_account_begin_state(thread, FG_STATUS_UNKNOWN, FG_BLOCKED);
}

void fg_switch_account_assume_running(struct fg_switch_account *thread)
{
    if (thread->status == FG_STATUS_KNOWN)
        return;
    fg_time_account_set_wait_stack(&thread->account, NULL);
    thread->status = FG_STATUS_KNOWN;
    thread->state = FG_RUNNING;
}

static void report_lost(const struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                        uint64_t time)
{
    uint64_t later = FG_MIN(thread->lost, tracker->gap_end - FG_MIN(time, tracker->gap_end));
    struct fg_event event = {FG_EVENT_LOST, .lost = fg_time_weight(tracker->output.mode, FG_BLOCKED,
                                                                   thread->lost - later)};
    thread->lost = later;
    if (event.lost > 0)
        tracker->output.push(tracker->output.context, &event);
}

void fg_switch_account_close(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                             uint64_t time)
{
    if (thread->status == FG_STATUS_EXITED)
        return;
    report_lost(tracker, thread, time);
    release_held(thread, time);
    fg_switch_account_settle_sleeps(tracker, thread, time);
    /* No switch has ended this wait, so a later inspection saw the same one. */
    thread->inspection_time = 0;
    if (thread->wake.waker == 0)
        thread->wake.role = FG_WAKE_AWAITED;
    if (thread->status == FG_STATUS_PRESUMED && thread->state == FG_RUNNABLE)
        fg_switch_account_assume_running(thread);
    if (fg_switch_account_is_live(thread) && tracker->is_paused)
        fg_pauses_end(&thread->pauses, fg_switch_account_advance(thread, time), &thread->account);
    else if (fg_switch_account_is_live(thread))
        fg_switch_account_change_state(tracker, thread, FG_RUNNING, time);
    add_running(tracker, thread, fg_pauses_report_rest(&thread->pauses, &thread->account));
    fg_wakeups_close(&thread->wakeups);
    fg_wait_pools_close(&thread->preemptions);
    fg_brief_threads_close(&tracker->brief, &thread->account, thread->running,
                           thread->clock_samples);
    fg_time_account_close(&thread->account);
    thread->status = FG_STATUS_EXITED;
    thread->state_start = time;
}

/* Reports the blocked time so far as a part of a wait whose waker is still to come. */
static void report_awaited(struct fg_switch_tracker *tracker, struct fg_switch_account *thread)
{
    struct fg_time_account *account = &thread->account;
    if (thread->wake.wait == 0)
        thread->wake.wait = ++tracker->wait_count;
    struct fg_sample part =
        account->wait_stack ? *account->wait_stack : (struct fg_sample){.wait = FG_UNSAMPLED};
    part.wake = (struct fg_wake){FG_WAKE_AWAITED, .wait = thread->wake.wait};
    fg_time_account_report(account, FG_BLOCKED, &part, 0);
}

/* The part in which it may have been woken is held until the totals tell when that was. */
static void flush_sleep(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                        uint64_t time)
{
    struct fg_open_sleep *sleep = &thread->wakeups.open;
    int64_t *unreported = thread->account.unreported;
    if (!sleep->last.is_awake)
        sleep->asleep_until = FG_MAX(sleep->asleep_until, time);
    unreported[FG_TIME_BLOCKED] +=
        (int64_t)advance_scaled(tracker, thread, FG_MIN(sleep->asleep_until, time));
    if (tracker->has_wakers)
        report_awaited(tracker, thread);
    if (sleep->woken_by == 0)
        return;
    struct fg_sleep_part held = advance_part(tracker, thread, sleep->woken_by);
    sleep->held.length += held.length;
    sleep->held.time += held.time;
    struct fg_sleep_part delay = advance_part(tracker, thread, time);
    sleep->reported_delay += delay.length;
    unreported[FG_TIME_RUNNABLE] += (int64_t)delay.time;
}

void fg_switch_account_flush(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                             uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    report_lost(tracker, thread, time);
    bool gets_no_stack = thread->inspection_time > 0 && time >= thread->state_start + FG_LONG_WAIT;
    bool is_ready = thread->inspection_time <= time && (account->wait_stack || gets_no_stack);
    if (is_ready && fg_switch_account_is_sleeping(thread))
        flush_sleep(tracker, thread, time);
    else if (thread->status == FG_STATUS_KNOWN && thread->state == FG_RUNNABLE &&
             account->wait_stack)
        account->unreported[FG_TIME_RUNNABLE] += (int64_t)advance_scaled(tracker, thread, time);
    /* No limit: a thread that runs gets a clock sample sooner or later. */
    fg_time_account_flush(account, INT64_MAX);
    fg_wakeups_flush(&thread->wakeups);
    fg_wait_pools_flush(&thread->preemptions);
}
