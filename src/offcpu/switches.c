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

#include "pauses.h"
#include "wakeups.h"

/* The only frame of a new thread's wait for its first time slice. */
#define STARTING "[starting]"

/* A thread can still switch just after its exit record, so it is remembered for this long. */
#define EXIT_RETENTION FG_SECOND

/* The state of a sleeping thread is read whenever its sleep has grown by one part in this many. */
#define STATE_PARTS 4
#define CONTENDED_STATE_PARTS 32

/* With this many waits in an interval, a thread's totals lag little, and are watched in a pause.
 */
#define MANY_WAITS 16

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
    struct fg_wait_pools preemptions;
    struct fg_wakeups wakeups;
    bool is_in_unread;
    struct fg_pauses pauses;
    uint64_t interval;
    uint64_t waits_in_interval;
    uint64_t running; /* in all */
    uint64_t clock_samples;
};

static bool is_live(const struct thread *thread)
{
    return thread->status != EXITED && thread->status != NOT_STARTED;
}

static bool is_sleeping(const struct thread *thread)
{
    return (thread->status == KNOWN || thread->status == PRESUMED) && thread->state == FG_BLOCKED;
}

/* Moves the account on to `time`, and returns by how much. */
static uint64_t advance(struct thread *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->account.time);
    thread->account.time += length;
    return length;
}

static void add_running(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t length)
{
    tracker->cpu_time += length;
    thread->running += length;
    thread->account.unreported[FG_TIME_RUNNING] += (int64_t)length;
}

/* As advance, but the result includes the part of the time in pauses that this stands for. */
static uint64_t advance_scaled(struct fg_switch_tracker *tracker, struct thread *thread,
                               uint64_t time)
{
    struct fg_pauses *pauses = &thread->pauses;
    uint64_t length = advance(thread, time);
    uint64_t tail = thread->status == KNOWN ? 0 : pauses->tail;
    bool is_long_sleep = thread->state == FG_BLOCKED &&
                         thread->account.time + tail >= thread->state_start + FG_LONG_WAIT;
    if (!pauses->is_watched || !is_long_sleep)
        return length + fg_pauses_take(pauses, thread->state, length, tracker->pause_ratio);
    length += tail > 0 ? fg_pauses_take_tail(pauses) : 0;
    add_running(tracker, thread, fg_pauses_report_rest(pauses, &thread->account));
    return length;
}

static struct fg_sleep_part advance_part(struct fg_switch_tracker *tracker, struct thread *thread,
                                         uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->account.time);
    return (struct fg_sleep_part){length, advance_scaled(tracker, thread, time)};
}

static void add_to_unread(struct fg_switch_tracker *tracker, struct thread *thread)
{
    if (!thread->is_in_unread)
        FG_ARRAY_PUSH(&tracker->unread, thread->account.tid);
    thread->is_in_unread = true;
}

static struct fg_totals_reading read_totals(const struct fg_switch_tracker *tracker,
                                            const struct thread *thread)
{
    return tracker->reader.read_totals(tracker->output.context, thread->account.pid,
                                       thread->account.tid);
}

/* No switch after `time` will be taken. */
static void settle_sleeps(const struct fg_switch_tracker *tracker, struct thread *thread,
                          uint64_t time)
{
    fg_wakeups_catch_up(&thread->wakeups, time);
    if (thread->wakeups.sleeps.count > 0 && fg_wakeups_needs_totals(&thread->wakeups))
        fg_wakeups_take_totals(&thread->wakeups, read_totals(tracker, thread));
    fg_wakeups_settle(&thread->wakeups);
}

static void end_wait(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    /* The inspection came too late, and saw some later wait. */
    if (thread->inspection_time > time)
        fg_time_account_set_wait_stack(account, NULL);
    struct fg_sleep_part rest = advance_part(tracker, thread, time);
    /* The timer or peer that ends the wait keeps running during the copy, before the switch. */
    uint64_t length =
        account->time - (thread->copy_start ? thread->copy_start : thread->state_start);
    if (thread->state == FG_BLOCKED) {
        /* Every thread of unknown state is inspected, so this one stands for no others. */
        bool is_alone = thread->status == PRESUMED && account->wait_stack;
        fg_wakeups_end_sleep(&thread->wakeups, is_alone ? UINT64_MAX : length, rest);
        return;
    }
    uint64_t switching = fg_wakeups_take_excess(&thread->wakeups, rest);
    add_running(tracker, thread, switching);
    fg_wait_pools_add(&thread->preemptions,
                      (struct fg_pooled_wait){account->wait_stack, length, rest.time - switching,
                                              (double)length * FG_THINNED_PERIOD});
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
    thread->wakeups.open = (struct fg_open_sleep){.asleep_until = thread->state_start};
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

static void forget_state(struct fg_switch_tracker *tracker, struct thread *thread)
{
    fg_wakeups_settle(&thread->wakeups);
    add_to_unread(tracker, thread);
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

static void close_thread(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    if (thread->status == EXITED)
        return;
    settle_sleeps(tracker, thread, time);
    /* No switch has ended this wait, so a later inspection saw the same one. */
    thread->inspection_time = 0;
    if (thread->status == PRESUMED && thread->state == FG_RUNNABLE)
        assume_running(thread);
    if (is_live(thread) && tracker->is_paused)
        fg_pauses_end(&thread->pauses, advance(thread, time), &thread->account);
    else if (is_live(thread))
        change_state(tracker, thread, FG_RUNNING, time);
    add_running(tracker, thread, fg_pauses_report_rest(&thread->pauses, &thread->account));
    fg_wakeups_close(&thread->wakeups);
    fg_wait_pools_close(&thread->preemptions);
    fg_brief_threads_close(&tracker->brief, &thread->account, thread->running,
                           thread->clock_samples);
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
                              .preemptions = {&thread->account, FG_RUNNABLE},
                              .wakeups = fg_wakeups_of(&thread->account, &tracker->contended_until,
                                                       status == NOT_STARTED)};
    tracker->brief.open_count++;
    begin_state(thread, status, FG_BLOCKED);
    if (status != NOT_STARTED)
        add_to_unread(tracker, thread);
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

static void switch_in(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->state_start);
    bool is_first = thread->status == NOT_STARTED;
    if (is_first)
        fg_wakeups_note_delay(&thread->wakeups, length);
    fg_wakeups_count_turn(&thread->wakeups, time,
                          is_first || thread->state == FG_RUNNABLE ? length : 0);
    add_to_unread(tracker, thread);
    change_state(tracker, thread, FG_RUNNING, time);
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
    }
    if (state != FG_RUNNING && thread->state == FG_RUNNING)
        change_state(tracker, thread, state, event->time);
    else if (state == FG_RUNNING && thread->state != FG_RUNNING)
        switch_in(tracker, thread, event->time);
}

void fg_switches_discount(struct fg_switch_tracker *tracker, pid_t tid, uint64_t length)
{
    struct thread *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
    /* Nothing of the wait may have been reported yet. */
    if (thread && thread->status == KNOWN && thread->state == FG_RUNNABLE &&
        thread->account.time == thread->state_start)
        thread->account.time += length;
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
    thread->clock_samples++;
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
        settle_sleeps(tracker, thread, from);
        if (thread->status == KNOWN || thread->account.wait_stack)
            change_state(tracker, thread, FG_BLOCKED, from);
        lost += advance(thread, to);
        forget_state(tracker, thread);
    }
    tracker->start = to;
    struct fg_event event = {FG_EVENT_LOST,
                             .lost = fg_time_weight(tracker->output.mode, FG_BLOCKED, lost)};
    tracker->output.push(tracker->output.context, &event);
}

uint64_t fg_switches_end_interval(struct fg_switch_tracker *tracker, uint64_t time)
{
    uint64_t most_waits = 0;
    for (size_t index = 0; index < tracker->threads.entries.count; index++) {
        const struct thread *thread = tracker->threads.entries.items[index].pointer;
        bool has_stopped = is_sleeping(thread) && time >= thread->state_start + FG_BRIEF_SLEEP;
        if (thread->interval == tracker->interval && !has_stopped)
            most_waits = FG_MAX(most_waits, thread->waits_in_interval);
    }
    tracker->interval++;
    return most_waits;
}

/* /proc shows the same state on a CPU and on a run queue, but only the first adds CPU time. */
static bool is_starved(const struct fg_switch_tracker *tracker, const struct thread *thread)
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
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        if (!is_live(thread))
            continue;
        settle_sleeps(tracker, thread, time);
        bool is_busy =
            thread->interval + 1 == tracker->interval && thread->waits_in_interval >= MANY_WAITS;
        fg_pauses_begin(&thread->pauses,
                        is_busy ? read_totals(tracker, thread) : (struct fg_totals_reading){0});
        thread->inspection_time = 0;
        if (thread->status == PRESUMED && thread->state == FG_RUNNABLE &&
            !is_starved(tracker, thread))
            assume_running(thread);
        if (thread->status != UNKNOWN)
            change_state(tracker, thread, FG_RUNNING, time);
        forget_state(tracker, thread);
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
        uint64_t length = advance(thread, time);
        forget_state(tracker, thread);
        struct fg_totals_reading reading = read_totals(tracker, thread);
        fg_wakeups_take_totals(&thread->wakeups, reading);
        if (thread->pauses.is_watched)
            fg_pauses_watch(&thread->pauses, reading);
        fg_pauses_end(&thread->pauses, length, &thread->account);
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
        if (!tracker->reader.inspect(tracker->output.context, account->pid, account->tid, &found))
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

/* Returns whether the thread is to stay on the list. */
static bool update_totals(const struct fg_switch_tracker *tracker, struct thread *thread,
                          uint64_t time)
{
    struct fg_wakeups *wakeups = &thread->wakeups;
    if (tracker->is_paused) {
        if (thread->pauses.is_watched)
            fg_pauses_watch(&thread->pauses, read_totals(tracker, thread));
        return thread->pauses.is_watched;
    }
    fg_wakeups_catch_up(wakeups, time);
    if (fg_wakeups_needs_totals(wakeups))
        fg_wakeups_take_totals(wakeups, read_totals(tracker, thread));
    return wakeups->reading.start > 0;
}

void fg_switches_read_totals(struct fg_switch_tracker *tracker, uint64_t time)
{
    size_t kept = 0;
    for (size_t index = 0; index < tracker->unread.count; index++) {
        pid_t tid = tracker->unread.items[index];
        struct thread *thread = fg_map_pointer(&tracker->threads, (uint64_t)tid);
        if (!thread || !thread->is_in_unread)
            continue;
        thread->is_in_unread = is_live(thread) && update_totals(tracker, thread, time);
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
        struct thread *thread = tracker->threads.entries.items[index].pointer;
        struct fg_open_sleep *sleep = &thread->wakeups.open;
        if (!is_sleeping(thread))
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

/* The part in which it may have been woken is held until the totals tell when that was. */
static void flush_sleep(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    struct fg_open_sleep *sleep = &thread->wakeups.open;
    int64_t *unreported = thread->account.unreported;
    if (!sleep->last.is_awake)
        sleep->asleep_until = FG_MAX(sleep->asleep_until, time);
    unreported[FG_TIME_BLOCKED] +=
        (int64_t)advance_scaled(tracker, thread, FG_MIN(sleep->asleep_until, time));
    if (sleep->woken_by == 0)
        return;
    struct fg_sleep_part held = advance_part(tracker, thread, sleep->woken_by);
    sleep->held.length += held.length;
    sleep->held.time += held.time;
    struct fg_sleep_part delay = advance_part(tracker, thread, time);
    sleep->reported_delay += delay.length;
    unreported[FG_TIME_RUNNABLE] += (int64_t)delay.time;
}

static void flush_thread(struct fg_switch_tracker *tracker, struct thread *thread, uint64_t time)
{
    struct fg_time_account *account = &thread->account;
    bool gets_no_stack = thread->inspection_time > 0 && time >= thread->state_start + FG_LONG_WAIT;
    bool is_ready = thread->inspection_time <= time && (account->wait_stack || gets_no_stack);
    if (is_ready && is_sleeping(thread))
        flush_sleep(tracker, thread, time);
    else if (thread->status == KNOWN && thread->state == FG_RUNNABLE && account->wait_stack)
        account->unreported[FG_TIME_RUNNABLE] += (int64_t)advance_scaled(tracker, thread, time);
    /* No limit: a thread that runs gets a clock sample sooner or later. */
    fg_time_account_flush(account, INT64_MAX);
    fg_wakeups_flush(&thread->wakeups);
    fg_wait_pools_flush(&thread->preemptions);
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
    FG_ARRAY_FREE(&tracker->unread);
}
