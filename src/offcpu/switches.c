/* The exact input to the time accounts: perf's context-switch records.
 *
 * A switch out says whether the thread was preempted or throttled (runnable) or went to sleep
 * (blocked), and the next switch in ends that wait. No record marks a wakeup, so the time on the
 * run queue after one counts as blocked. Running time goes to the thread's next clock sample.
 *
 * A wait's stack is the one that the kernel copied at the switch, or else one read through /proc
 * during the wait (an inspection). Short waits with neither share the stacks of similar ones: see
 * wait_buckets.c.
 *
 * The source may duty-cycle the records, with intervals of recording between pauses. A thread's
 * time in a pause is divided as its next interval is. Its total stays exact, but a wait shorter
 * than a pause may be missed or magnified, and either end of a longer one may be off by a pause. */
#include "fg/offcpu/switches.h"

#include "wait_buckets.h"

/* The only frame of a new thread's wait for its first time slice. */
#define STARTING "[starting]"

/* A thread can still switch just after its exit record, so it is remembered for this long. */
#define EXIT_RETENTION FG_SECOND

enum status {
    KNOWN,       /* its state comes from a switch */
    UNKNOWN,     /* it has neither switched nor been inspected */
    PRESUMED,    /* its state comes from an inspection, which the next switch overrules */
    NOT_STARTED, /* forked, but it has not run, and may have inherited no events */
    EXITED,
};

struct thread {
    struct fg_time_account account; /* `wait_stack` may be of a wait that is about to begin */
    enum status status;
    enum fg_thread_state state;
    uint64_t state_start;
    uint64_t copy_start;      /* of `wait_stack`, if the kernel copied it; or 0 */
    uint64_t inspection_time; /* in this wait, or 0 */
    uint64_t cpu_time;        /* at the inspection that its state is presumed from */
    struct fg_wait_pools blocked;
    struct fg_wait_pools runnable;
    uint64_t paused;      /* time in pauses that has not been divided yet */
    uint64_t recorded[3]; /* time outside pauses, by state */
    uint64_t interval;
    uint64_t waits_in_interval;
};

static bool is_live(const struct thread *thread)
{
    return thread->status != EXITED && thread->status != NOT_STARTED;
}

/* Moves the account on to `time`, and returns by how much. */
static uint64_t advance(struct thread *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->account.time);
    thread->account.time += length;
    return length;
}

/* As advance, but the result includes a proportional part of the time in pauses. */
static uint64_t advance_scaled(const struct fg_switch_tracker *tracker, struct thread *thread,
                               uint64_t time)
{
    uint64_t length = advance(thread, time);
    uint64_t part = FG_MIN(thread->paused, (uint64_t)((double)length * tracker->pause_ratio));
    thread->paused -= part;
    thread->recorded[thread->state] += length;
    return length + part;
}

static void add_running(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t length)
{
    tracker->cpu_time += length;
    thread->account.unreported[FG_TIME_RUNNING] += (int64_t)length;
}

/* Where a thread is preempted has no bearing on how long it waits, so those are always pooled. */
static bool is_long_sleep(const struct thread *thread, uint64_t time)
{
    return thread->state == FG_BLOCKED && time >= thread->state_start + FG_LONG_WAIT;
}

/* The kernel samples waits by count, while inspections find them in proportion to their length. */
static double probability_of_stack(enum fg_thread_state state, uint64_t length)
{
    uint64_t exposed = state == FG_BLOCKED ? length - FG_MIN(length, FG_INSPECTION_AGE) : 0;
    return FG_MIN(1.0, 1.0 / FG_THINNED_PERIOD + (double)exposed / FG_INSPECTION_PERIOD);
}

static void end_wait(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    /* The inspection came too late, and saw some later wait. */
    if (thread->inspection_time > time)
        fg_time_account_set_wait_stack(account, NULL);
    uint64_t scaled = advance_scaled(tracker, thread, time);
    if (is_long_sleep(thread, time) || (thread->status == PRESUMED && account->wait_stack)) {
        fg_time_account_report(account, thread->state, account->wait_stack, scaled);
        fg_time_account_set_wait_stack(account, NULL);
        return;
    }
    /* It was found on the run queue after a wakeup, so it is unlike the waits that have stacks. */
    if (!account->wait_stack && thread->state == FG_BLOCKED && thread->inspection_time > 0 &&
        thread->inspection_time <= time)
        account->wait_stack = fg_sample_copy(&(struct fg_sample){.wait = FG_UNSAMPLED});
    /* The timer or peer that ends the wait keeps running during the copy, before the switch. */
    uint64_t length =
        account->time - (thread->copy_start ? thread->copy_start : thread->state_start);
    fg_wait_pools_add(thread->state == FG_BLOCKED ? &thread->blocked : &thread->runnable,
                      (struct fg_pooled_wait){account->wait_stack, length, scaled,
                                              probability_of_stack(thread->state, length)});
    account->wait_stack = NULL;
}

static void begin_state(struct thread *thread, enum status status, enum fg_thread_state state)
{
    if (state == FG_RUNNING || !thread->account.wait_stack)
        thread->copy_start = 0;
    thread->status = status;
    thread->state = state;
    thread->state_start = thread->account.time;
    thread->inspection_time = 0;
}

/* Accounts for the present state up to `time`, and begins another. */
static void change_state(struct fg_switch_tracker *tracker, struct thread *thread,
                         enum fg_thread_state state, uint64_t time)
{
    if (thread->status == NOT_STARTED)
        fg_time_account_report(&thread->account, FG_RUNNABLE, &(struct fg_sample){.wait = STARTING},
                               advance(thread, time));
    else if (thread->state == FG_RUNNING)
        add_running(tracker, thread, advance_scaled(tracker, thread, time));
    else
        end_wait(tracker, thread, time);
    begin_state(thread, KNOWN, state);
}

static void forget_state(struct thread *thread)
{
    fg_time_account_set_wait_stack(&thread->account, NULL);
    begin_state(thread, UNKNOWN, FG_BLOCKED);
}

/* The thread turns out to be on a CPU. This does not overrule a state from a switch. */
static void assume_running(struct thread *thread)
{
    if (thread->status == KNOWN)
        return;
    fg_time_account_set_wait_stack(&thread->account, NULL);
    thread->status = KNOWN;
    thread->state = FG_RUNNING;
}

/* No interval follows a thread's last pause, so that is divided as its recorded time was. */
static void divide_last_pause(struct fg_switch_tracker *tracker, struct thread *thread)
{
    const uint64_t *recorded = thread->recorded;
    uint64_t total = recorded[FG_RUNNING] + recorded[FG_RUNNABLE] + recorded[FG_BLOCKED];
    double scale = total > 0 ? (double)thread->paused / (double)total : 0;
    uint64_t running = (uint64_t)(scale * (double)recorded[FG_RUNNING]);
    uint64_t runnable = (uint64_t)(scale * (double)recorded[FG_RUNNABLE]);
    add_running(tracker, thread, running);
    fg_time_account_report(&thread->account, FG_RUNNABLE, NULL, runnable);
    fg_time_account_report(&thread->account, FG_BLOCKED, NULL,
                           thread->paused - FG_MIN(thread->paused, running + runnable));
}

static void close_thread(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    if (thread->status == EXITED)
        return;
    /* No switch has ended this wait, so a later inspection saw the same one. */
    thread->inspection_time = 0;
    if (thread->status == PRESUMED && thread->state == FG_RUNNABLE)
        assume_running(thread);
    if (is_live(thread) && tracker->is_paused)
        thread->paused += advance(thread, time);
    else if (is_live(thread))
        change_state(tracker, thread, FG_RUNNING, time);
    divide_last_pause(tracker, thread);
    fg_wait_pools_close(&thread->blocked);
    fg_wait_pools_close(&thread->runnable);
    fg_time_account_close(&thread->account);
    thread->status = EXITED;
    thread->state_start = time;
}

static struct thread *add_thread(struct fg_switch_tracker *tracker, pid_t pid, pid_t tid,
                                 uint64_t time, enum status status)
{
    struct thread *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    if (thread)
        close_thread(tracker, thread, time);
    else
        fg_map_put(&tracker->threads, (uint64_t)tid)->pointer = thread = FG_NEW(struct thread);
    *thread = (struct thread){.account = {tracker->output, pid, tid, time},
                              .blocked = {&thread->account, FG_BLOCKED},
                              .runnable = {&thread->account, FG_RUNNABLE}};
    begin_state(thread, status, FG_BLOCKED);
    return thread;
}

/* NULL if the event is to be ignored. */
static struct thread *thread_of(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    if (tracker->is_paused || event->time < tracker->start || event->tid <= 0)
        return NULL;
    struct thread *thread = fg_map_pointer(&tracker->threads, (uint64_t)event->tid);
    if (!thread)
        return add_thread(tracker, event->pid, event->tid, event->time, UNKNOWN);
    return thread->status == EXITED ? NULL : thread;
}

void fg_switches_add_thread(struct fg_switch_tracker *tracker, pid_t pid, pid_t tid, uint64_t time)
{
    add_thread(tracker, pid, tid, time, UNKNOWN);
}

void fg_switches_take_switch(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    enum fg_thread_state state = event->sample.state;
    struct thread *thread = thread_of(tracker, event);
    if (!thread)
        return;
    if (state != FG_RUNNING) {
        assume_running(thread);
        thread->waits_in_interval =
            thread->interval == tracker->interval ? thread->waits_in_interval + 1 : 1;
        thread->interval = tracker->interval;
        tracker->most_waits = FG_MAX(tracker->most_waits, thread->waits_in_interval);
    }
    if ((state == FG_RUNNING) != (thread->state == FG_RUNNING))
        change_state(tracker, thread, state, event->time);
}

void fg_switches_take_stack(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    struct thread *thread = thread_of(tracker, event);
    if (!thread)
        return;
    assume_running(thread);
    if (thread->state != FG_RUNNING)
        return;
    fg_time_account_set_wait_stack(&thread->account, fg_sample_copy(&event->sample));
    thread->copy_start = event->time;
}

void fg_switches_take_clock(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    struct thread *thread = thread_of(tracker, event);
    if (!thread)
        return;
    /* The clock starts a moment before the switch is recorded. */
    if (thread->status != NOT_STARTED)
        assume_running(thread);
    if (thread->state == FG_RUNNING)
        add_running(tracker, thread, advance_scaled(tracker, thread, event->time));
    free(thread->account.running_stack);
    thread->account.running_stack = fg_sample_copy(&event->sample);
    fg_time_account_report_running(&thread->account, &event->sample, thread->account.time);
}

/* The stacks that are kept mean nothing in the new program, and the thread that executed it goes
 * on under the id of the main one. */
static void take_exec(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    bool is_recorded = tracker->threads.entries.count == 0;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (thread->account.pid != event->pid)
            continue;
        is_recorded |= is_live(thread);
        close_thread(tracker, thread, event->time);
    }
    uint64_t time = FG_MAX(event->time, tracker->start);
    if (is_recorded)
        add_thread(tracker, event->pid, event->tid, time, PRESUMED)->state = FG_RUNNABLE;
}

void fg_switches_take_side_band(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    struct thread *thread = fg_map_pointer(&tracker->threads, (uint64_t)event->tid);
    if (event->kind == FG_EVENT_EXEC) {
        take_exec(tracker, event);
    } else if (event->kind == FG_EVENT_EXIT && thread) {
        if (is_live(thread))
            assume_running(thread);
        close_thread(tracker, thread, event->time);
    } else if (event->kind == FG_EVENT_FORK && (!thread || thread->status == EXITED)) {
        /* Its first switch may be among those that were not recorded. */
        bool is_missed = (tracker->is_paused || event->time < tracker->start) &&
                         fg_map_find(&tracker->threads, (uint64_t)event->parent.tid);
        add_thread(tracker, event->pid, event->tid, FG_MAX(event->time, tracker->start),
                   is_missed ? UNKNOWN : NOT_STARTED);
    }
}

void fg_switches_skip(struct fg_switch_tracker *tracker, uint64_t from, uint64_t to)
{
    uint64_t lost = 0;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (!is_live(thread))
            continue;
        if (thread->status == KNOWN || thread->account.wait_stack)
            change_state(tracker, thread, FG_BLOCKED, from);
        lost += advance(thread, to);
        forget_state(thread);
    }
    tracker->start = to;
    struct fg_event event = {FG_EVENT_LOST,
                             .lost = fg_time_weight(tracker->output.mode, FG_BLOCKED, lost)};
    tracker->output.push(tracker->output.context, &event);
}

uint64_t fg_switches_end_interval(struct fg_switch_tracker *tracker)
{
    uint64_t most_waits = tracker->most_waits;
    tracker->most_waits = 0;
    tracker->interval++;
    return most_waits;
}

/* /proc shows the same state on a CPU and on a run queue, but only the first adds CPU time. */
static bool is_starved(const struct fg_switch_tracker *tracker, const struct thread *thread)
{
    struct fg_inspection found = {0};
    if (thread->cpu_time == 0 || !tracker->inspect(tracker->output.context, thread->account.pid,
                                                   thread->account.tid, &found))
        return false;
    free(found.stack);
    return found.cpu_time == thread->cpu_time;
}

void fg_switches_pause(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (!is_live(thread))
            continue;
        thread->inspection_time = 0;
        if (thread->status == PRESUMED && thread->state == FG_RUNNABLE &&
            !is_starved(tracker, thread))
            assume_running(thread);
        if (thread->status != UNKNOWN)
            change_state(tracker, thread, FG_RUNNING, time);
        forget_state(thread);
    }
    tracker->is_paused = true;
}

void fg_switches_resume(struct fg_switch_tracker *tracker, uint64_t paused, uint64_t time,
                        uint64_t interval)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (!is_live(thread))
            continue;
        thread->paused += advance(thread, time);
        forget_state(thread);
    }
    tracker->is_paused = false;
    tracker->start = time;
    tracker->pause_ratio = (double)(time - paused) / (double)interval;
}

static bool needs_inspection(const struct thread *thread, uint64_t before)
{
    return thread->status == UNKNOWN ||
           (thread->status == KNOWN && thread->state == FG_BLOCKED && !thread->account.wait_stack &&
            thread->inspection_time == 0 && thread->state_start <= before);
}

void fg_switches_inspect(struct fg_switch_tracker *tracker, uint64_t before)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        struct fg_time_account *account = &thread->account;
        struct fg_inspection found = {0};
        if (tracker->is_paused || !needs_inspection(thread, before))
            continue;
        if (!tracker->inspect(tracker->output.context, account->pid, account->tid, &found))
            return;
        thread->inspection_time = found.time;
        if (found.stack)
            fg_time_account_set_wait_stack(account, found.stack);
        if (thread->status == UNKNOWN) {
            thread->status = found.is_gone ? NOT_STARTED : PRESUMED;
            thread->cpu_time = found.cpu_time;
            thread->state = found.is_blocked ? FG_BLOCKED : FG_RUNNABLE;
        }
    }
}

static void flush_thread(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    bool is_waiting = thread->status == KNOWN
                          ? thread->state != FG_RUNNING
                          : thread->status == PRESUMED && thread->state == FG_BLOCKED;
    bool gets_no_stack = thread->inspection_time > 0 && is_long_sleep(thread, time);
    if (is_waiting && thread->inspection_time <= time && (account->wait_stack || gets_no_stack))
        account->unreported[thread->state == FG_BLOCKED ? FG_TIME_BLOCKED : FG_TIME_RUNNABLE] +=
            (int64_t)advance_scaled(tracker, thread, time);
    /* No limit: a thread that runs gets a clock sample sooner or later. */
    fg_time_account_flush(account, INT64_MAX);
    fg_wait_pools_flush(&thread->blocked);
    fg_wait_pools_flush(&thread->runnable);
}

void fg_switches_flush(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = tracker->threads.entries.count; index-- > 0;) {
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (thread->status != EXITED) {
            flush_thread(tracker, thread, time);
        } else if (time > thread->state_start + EXIT_RETENTION) {
            fg_map_remove(&tracker->threads, (uint64_t)thread->account.tid);
            free(thread);
        }
    }
}

void fg_switches_finish(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        close_thread(tracker, tracker->threads.entries.items[index].pointer, time);
        free(tracker->threads.entries.items[index].pointer);
    }
    fg_map_deinit(&tracker->threads);
}
