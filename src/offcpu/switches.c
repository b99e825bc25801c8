/* The exact input to the time accounts: perf's context-switch records.
 *
 * A switch out says whether the thread was preempted or throttled (runnable) or went to sleep
 * (blocked), and the next switch in ends that wait. No record marks a wakeup, so wakeups.c finds
 * the time on the run queue after one. Running time goes to the thread's next clock sample;
 * for threads that have none, see brief_threads.c.
 *
 * A wait's stack is the one that the kernel copied at the switch, or else one read through /proc
 * during the wait (an inspection). Short waits with neither share the stacks of similar ones: see
 * wait_buckets.c.
 *
 * The source may duty-cycle the records, with intervals of recording between pauses: see
 * pauses.c. A thread's total stays exact, but a wait shorter than a pause may be missed or
 * magnified, and either end of a longer one may be off by a pause. */
#include "fg/offcpu/switches.h"

#include "fg/offcpu/blocked_stack.h"
#include "switch_account.h"

/* A thread can still switch just after its exit record, so it is remembered for this long. */
#define EXIT_RETENTION FG_SECOND

/* The state of a sleeping thread is read whenever its sleep has grown by one part in this many. */
#define STATE_PARTS 4
#define CONTENDED_STATE_PARTS 32

/* With this many waits in an interval, a thread's totals lag little, and are watched in a pause.
 */
#define MANY_WAITS 16

static struct fg_switch_account *add_thread(struct fg_switch_tracker *tracker, pid_t pid, pid_t tid,
                                            uint64_t time, enum fg_switch_status status)
{
    struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    if (thread)
        fg_switch_account_close(tracker, thread, time);
    else
        fg_map_put(&tracker->threads, (uint64_t)tid)->pointer = thread =
            FG_NEW(struct fg_switch_account);
    *thread = (struct fg_switch_account){.account = {tracker->output, pid, tid, time},
                                         .preemptions = {&thread->account, FG_RUNNABLE},
                                         .wakeups = fg_wakeups_of(&thread->account,
                                                                  &tracker->contended_until,
                                                                  status == FG_STATUS_NOT_STARTED)};
    tracker->brief.open_count++;
    fg_switch_account_begin_state(thread, status, FG_BLOCKED);
    if (status != FG_STATUS_NOT_STARTED)
        fg_switch_account_mark_unread(tracker, thread);
    return thread;
}

/* NULL if the event is to be ignored. */
static struct fg_switch_account *thread_of(struct fg_switch_tracker *tracker,
                                           const struct fg_event *event)
{
    if (tracker->is_paused || event->time < tracker->start || event->tid <= 0)
        return NULL;
    struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)event->tid);
    if (!thread)
        return add_thread(tracker, event->pid, event->tid, event->time, FG_STATUS_UNKNOWN);
    return thread->status == FG_STATUS_EXITED ? NULL : thread;
}

void fg_switches_add_thread(struct fg_switch_tracker *tracker, pid_t pid, pid_t tid, uint64_t time)
{
    add_thread(tracker, pid, tid, time, FG_STATUS_UNKNOWN);
}

static void switch_in(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                      uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->state_start);
    bool is_first = thread->status == FG_STATUS_NOT_STARTED;
    if (is_first)
        fg_wakeups_note_delay(&thread->wakeups, length);
    fg_wakeups_count_turn(&thread->wakeups, time,
                          is_first || thread->state == FG_RUNNABLE ? length : 0);
    fg_switch_account_mark_unread(tracker, thread);
    fg_switch_account_change_state(tracker, thread, FG_RUNNING, time);
}

void fg_switches_take_switch(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    enum fg_thread_state state = event->sample.state;
    struct fg_switch_account *thread = thread_of(tracker, event);
    if (!thread)
        return;
    if (state != FG_RUNNING) {
        fg_switch_account_assume_running(thread);
        thread->waits_in_interval =
            thread->interval == tracker->interval ? thread->waits_in_interval + 1 : 1;
        thread->interval = tracker->interval;
        fg_switch_account_note_switch(thread, state, event->time);
    }
    if (state != FG_RUNNING && thread->state == FG_RUNNING)
        fg_switch_account_change_state(tracker, thread, state, event->time);
    else if (state == FG_RUNNING && thread->state != FG_RUNNING)
        switch_in(tracker, thread, event->time);
}

void fg_switches_discount(struct fg_switch_tracker *tracker, pid_t tid, uint64_t length)
{
    struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    /* Nothing of the wait may have been reported yet. */
    if (thread && thread->status == FG_STATUS_KNOWN && thread->state == FG_RUNNABLE &&
        thread->account.time == thread->state_start)
        thread->account.time += length;
}

void fg_switches_take_stack(struct fg_switch_tracker *tracker, const struct fg_event *event,
                            bool is_followed)
{
    struct fg_switch_account *thread = thread_of(tracker, event);
    if (!thread)
        return;
    fg_switch_account_assume_running(thread);
    if (thread->state != FG_RUNNING)
        return;
    fg_time_account_set_wait_stack(&thread->account, fg_sample_copy(&event->sample));
    thread->copy_start = event->time;
    thread->sampling = is_followed ? FG_WAIT_FOLLOWED : FG_WAIT_COPIED;
}

void fg_switches_take_clock(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    struct fg_switch_account *thread = thread_of(tracker, event);
    if (!thread)
        return;
    /* The clock starts a moment before the switch is recorded. */
    if (thread->status != FG_STATUS_NOT_STARTED)
        fg_switch_account_assume_running(thread);
    if (thread->state == FG_RUNNING)
        fg_switch_account_run_until(tracker, thread, event->time);
    thread->clock_samples++;
    fg_switch_account_take_clock(thread, &event->sample);
}

bool fg_switches_awaits_waker(const struct fg_switch_tracker *tracker, pid_t tid)
{
    const struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    if (!thread || thread->wake.waker > 0)
        return false;
    /* Its stack is copied once it is bound to leave the CPU, and before the switch is recorded. */
    if (thread->status == FG_STATUS_KNOWN && thread->state == FG_RUNNING)
        return thread->account.wait_stack != NULL;
    /* One that is inspected is either given a stack, or reported without any if it sleeps on. */
    return fg_switch_account_is_sleeping(thread) &&
           (thread->account.wait_stack || thread->inspection_time > 0);
}

uint64_t fg_switches_take_waking(struct fg_switch_tracker *tracker, pid_t tid)
{
    if (!fg_switches_awaits_waker(tracker, tid))
        return 0;
    struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    return thread->wake.waker = ++tracker->waker_count;
}

/* For a thread that appears at the event. Any switches that it made before `start` are missing. */
static struct fg_switch_account *add_new_thread(struct fg_switch_tracker *tracker,
                                                const struct fg_event *event,
                                                enum fg_switch_status status)
{
    struct fg_switch_account *thread =
        add_thread(tracker, event->pid, event->tid, FG_MAX(event->time, tracker->start), status);
    if (status != FG_STATUS_NOT_STARTED && event->time < tracker->gap_end)
        thread->lost = tracker->gap_end - event->time;
    return thread;
}

/* The stacks that are kept mean nothing in the new program, and the thread that executed it goes
 * on under the id of the main one. */
static void take_exec(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    bool is_recorded = tracker->threads.entries.count == 0;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        if (thread->account.pid != event->pid)
            continue;
        is_recorded |= fg_switch_account_is_live(thread);
        fg_switch_account_close(tracker, thread, event->time);
    }
    if (is_recorded)
        add_new_thread(tracker, event, FG_STATUS_PRESUMED)->state = FG_RUNNABLE;
}

/* The waits that have ended belong to the old name, and so does the last sample of the clock. */
static void take_name(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                      uint64_t time)
{
    fg_wakeups_catch_up(&thread->wakeups, time);
    if (thread->wakeups.sleeps.count > 0)
        fg_switch_account_settle_sleeps(tracker, thread, time);
    fg_wait_pools_retire(&thread->wakeups.blocked);
    fg_wait_pools_retire(&thread->wakeups.runnable);
    fg_wait_pools_retire(&thread->wakeups.brief_runnable);
    fg_wait_pools_retire(&thread->preemptions);
    free(thread->account.running_stack);
    thread->account.running_stack = NULL;
}

void fg_switches_take_side_band(struct fg_switch_tracker *tracker, const struct fg_event *event)
{
    struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)event->tid);
    if (event->kind == FG_EVENT_EXEC) {
        take_exec(tracker, event);
    } else if (event->kind == FG_EVENT_NAME && thread && fg_switch_account_is_live(thread)) {
        take_name(tracker, thread, event->time);
    } else if (event->kind == FG_EVENT_EXIT && thread) {
        if (fg_switch_account_is_live(thread))
            fg_switch_account_assume_running(thread);
        fg_switch_account_close(tracker, thread, event->time);
    } else if (event->kind == FG_EVENT_FORK && (!thread || thread->status == FG_STATUS_EXITED)) {
        /* Its first switch may be among those that were not recorded. */
        bool is_missed = (tracker->is_paused || event->time < tracker->start) &&
                         fg_map_find(&tracker->threads, (uint64_t)event->parent.tid);
        add_new_thread(tracker, event, is_missed ? FG_STATUS_UNKNOWN : FG_STATUS_NOT_STARTED);
    }
}

void fg_switches_skip(struct fg_switch_tracker *tracker, uint64_t from, uint64_t to)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        if (thread->status == FG_STATUS_EXITED)
            continue;
        fg_switch_account_settle_sleeps(tracker, thread, from);
        if (thread->status == FG_STATUS_KNOWN || thread->account.wait_stack)
            fg_switch_account_change_state(tracker, thread, FG_BLOCKED, from);
        thread->lost += fg_switch_account_advance(thread, to);
        fg_switch_account_forget_state(tracker, thread);
    }
    tracker->start = to;
    tracker->gap_end = to;
}

uint64_t fg_switches_end_interval(struct fg_switch_tracker *tracker, uint64_t time)
{
    uint64_t most_waits = 0;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        const struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        bool has_stopped =
            fg_switch_account_is_sleeping(thread) && time >= thread->state_start + FG_BRIEF_SLEEP;
        if (thread->interval == tracker->interval && !has_stopped)
            most_waits = FG_MAX(most_waits, thread->waits_in_interval);
    }
    tracker->interval++;
    return most_waits;
}

/* /proc shows the same state on a CPU and on a run queue, but only the first adds CPU time. */
static bool is_starved(const struct fg_switch_tracker *tracker,
                       const struct fg_switch_account *thread)
{
    struct fg_inspection found = {0};
    if (thread->cpu_time == 0 ||
        !tracker->reader.inspect(tracker->output.context, thread->account.pid, thread->account.tid,
                                 &found))
        return false;
    free(found.stack);
    return found.cpu_time == thread->cpu_time;
}

void fg_switches_pause(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        if (!fg_switch_account_is_live(thread))
            continue;
        fg_switch_account_settle_sleeps(tracker, thread, time);
        bool is_busy =
            thread->interval + 1 == tracker->interval && thread->waits_in_interval >= MANY_WAITS;
        fg_pauses_begin(&thread->pauses, is_busy ? fg_switch_account_read_totals(tracker, thread)
                                                 : (struct fg_totals_reading){0});
        thread->inspection_time = 0;
        if (thread->status == FG_STATUS_PRESUMED && thread->state == FG_RUNNABLE &&
            !is_starved(tracker, thread))
            fg_switch_account_assume_running(thread);
        if (thread->status != FG_STATUS_UNKNOWN)
            fg_switch_account_change_state(tracker, thread, FG_RUNNING, time);
        fg_switch_account_forget_state(tracker, thread);
    }
    tracker->is_paused = true;
}

void fg_switches_resume(struct fg_switch_tracker *tracker, uint64_t paused, uint64_t time,
                        uint64_t interval)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        if (!fg_switch_account_is_live(thread))
            continue;
        uint64_t length = fg_switch_account_advance(thread, time);
        fg_switch_account_forget_state(tracker, thread);
        struct fg_totals_reading reading = fg_switch_account_read_totals(tracker, thread);
        fg_wakeups_take_totals(&thread->wakeups, reading);
        if (thread->pauses.is_watched)
            fg_pauses_watch(&thread->pauses, reading);
        fg_pauses_end(&thread->pauses, length, &thread->account);
        fg_switch_account_note_resume(thread);
    }
    tracker->is_paused = false;
    tracker->start = time;
    tracker->pause_ratio = (double)(time - paused) / (double)interval;
}

static bool needs_inspection(const struct fg_switch_account *thread, uint64_t before)
{
    return thread->status == FG_STATUS_UNKNOWN ||
           (thread->status == FG_STATUS_KNOWN && thread->state == FG_BLOCKED &&
            !thread->account.wait_stack && thread->inspection_time == 0 &&
            thread->state_start <= before);
}

void fg_switches_inspect(struct fg_switch_tracker *tracker, uint64_t before)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        struct fg_time_account *account = &thread->account;
        struct fg_inspection found = {0};
        if (tracker->is_paused || !needs_inspection(thread, before))
            continue;
        if (!tracker->reader.inspect(tracker->output.context, account->pid, account->tid, &found))
            return;
        thread->inspection_time = found.time;
        if (found.stack)
            fg_time_account_set_wait_stack(account, found.stack);
        if (thread->status == FG_STATUS_UNKNOWN) {
            thread->status = found.is_gone ? FG_STATUS_NOT_STARTED : FG_STATUS_PRESUMED;
            thread->cpu_time = found.cpu_time;
            thread->state = found.is_blocked ? FG_BLOCKED : FG_RUNNABLE;
        }
    }
}

bool fg_switches_add_language_frames(struct fg_switch_tracker *tracker,
                                     const struct fg_plans *plans)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        struct fg_time_account *account = &thread->account;
        struct fg_inspection found = {0};
        if (!fg_switch_account_is_sleeping(thread) ||
            !fg_blocked_stack_lacks_language(account->wait_stack, plans, account->pid))
            continue;
        if (!tracker->reader.inspect(tracker->output.context, account->pid, account->tid, &found))
            return false;
        struct fg_sample *whole = fg_blocked_stack_add_language(account->wait_stack, found.stack);
        free(found.stack);
        if (whole) {
            fg_time_account_set_wait_stack(account, whole);
            thread->inspection_time = found.time;
        }
    }
    return true;
}

/* Returns whether the thread is to stay on the list. */
static bool update_totals(const struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                          uint64_t time)
{
    struct fg_wakeups *wakeups = &thread->wakeups;
    if (tracker->is_paused) {
        if (thread->pauses.is_watched)
            fg_pauses_watch(&thread->pauses, fg_switch_account_read_totals(tracker, thread));
        return thread->pauses.is_watched;
    }
    fg_wakeups_catch_up(wakeups, time);
    if (fg_wakeups_needs_totals(wakeups))
        fg_wakeups_take_totals(wakeups, fg_switch_account_read_totals(tracker, thread));
    return wakeups->reading.start > 0;
}

void fg_switches_read_totals(struct fg_switch_tracker *tracker, uint64_t time)
{
    size_t kept = 0;
    for (size_t index = 0; index < tracker->unread.count; index++) {
        pid_t tid = tracker->unread.items[index];
        struct fg_switch_account *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
        if (!thread || !thread->is_in_unread)
            continue;
        thread->is_in_unread =
            fg_switch_account_is_live(thread) && update_totals(tracker, thread, time);
        if (thread->is_in_unread)
            tracker->unread.items[kept++] = tid;
    }
    tracker->unread.count = kept;
}

uint64_t fg_switches_read_states(struct fg_switch_tracker *tracker, uint64_t time, bool reads_all)
{
    uint64_t parts = time < tracker->contended_until ? CONTENDED_STATE_PARTS : STATE_PARTS;
    uint64_t next = UINT64_MAX;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        struct fg_open_sleep *sleep = &thread->wakeups.open;
        if (!fg_switch_account_is_sleeping(thread))
            continue;
        fg_wakeups_confirm_state(&thread->wakeups, time);
        if (sleep->woken_by > 0)
            continue;
        uint64_t due = sleep->asleep_until + (sleep->asleep_until - thread->state_start) / parts;
        if (reads_all || due <= time)
            sleep->last = tracker->reader.read_state(tracker->output.context, thread->account.pid,
                                                     thread->account.tid);
        next = FG_MIN(next, due);
    }
    return next;
}

void fg_switches_flush(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = tracker->threads.entries.count; index-- > 0;) {
        struct fg_switch_account *thread = tracker->threads.entries.items[index].pointer;
        if (thread->status != FG_STATUS_EXITED) {
            fg_switch_account_flush(tracker, thread, time);
        } else if (time > thread->state_start + EXIT_RETENTION) {
            fg_map_remove(&tracker->threads, (uint64_t)thread->account.tid);
            free(thread);
        }
    }
}

void fg_switches_finish(struct fg_switch_tracker *tracker, uint64_t time)
{
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        fg_switch_account_close(tracker, tracker->threads.entries.items[index].pointer, time);
        free(tracker->threads.entries.items[index].pointer);
    }
    fg_map_deinit(&tracker->threads);
    FG_ARRAY_FREE(&tracker->unread);
}

void fg_switches_restart(struct fg_switch_tracker *tracker, uint64_t time)
{
    tracker->brief = (struct fg_brief_threads){tracker->brief.period};
    tracker->is_paused = false;
    tracker->start = time;
}
