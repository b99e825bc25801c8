/* --off-cpu and --wall under the timer and ptrace sources.
 *
 * Every reading of a thread's schedstat goes to its time account (see schedstat_account.c). At
 * random instants, each thread that has run since its last sampled wait is polled, and if it is
 * blocked its stack is read. So a stack is read once for each wait, and a sleeping thread costs
 * only its schedstat. Running and preempted time wait for the source's next sample of the running
 * thread, which at a low rate may be seconds later. */
#include "fg/offcpu/poller.h"

#include <errno.h>

#include "fg/offcpu/blocked_stack.h"
#include "fg/os/system.h"
#include "schedstat_account.h"

/* A sample may stand for this many mean gaps between rounds; a longer gap is very unlikely. */
#define MOST_GAPS 12

/* How much running or preempted time a flush leaves for the next sample, besides some periods. */
#define FLUSH_ALLOWANCE (100 * FG_MILLISECOND)

/* The longest mean gap between rounds, whatever the rate: each end of a wait or of a thread's life
 * is known only to within a gap. */
#define LONGEST_GAP (10 * FG_MILLISECOND / 3)

/* After this much run delay that has no stack, rounds are more frequent for a while. */
#define NOTABLE_DELAY ((int64_t)(250 * FG_MICROSECOND))
#define CONTENTION_HOLD FG_SECOND

/* Each poll reads whether a thread has been woken until its wait has lasted this many gaps. After
 * that only a flush does, since taking a gap for blocked time changes little. */
#define WATCHED_GAPS 50

/* Less is not worth a ptrace stop. */
#define NOTABLE_PREEMPTION ((int64_t)(10 * FG_MILLISECOND))

struct fg_offcpu_poller {
    struct fg_poller *poller;
    struct fg_poll_timing *timing;
    enum fg_mode mode;
    uint64_t held_image;
    const struct fg_log *log;
    uint64_t poll_time;
    struct fg_language_reader *language;
    unsigned plan_generation;
    uint64_t next_flush;
    uint64_t search_time; /* threads that are new started after this */
    uint64_t usual_gap;
    uint64_t contended_until;
    bool has_logged_refusal;
    bool is_paused;
};

struct fg_offcpu_thread {
    struct fg_offcpu_poller *owner;
    struct fg_schedstat_tracker tracker;
    bool is_counting;    /* not before the command is executed, nor once the thread is dead */
    bool was_wait_read;  /* the last one that was found */
    uint64_t wait_start; /* when it was found */
    uint64_t wait_image; /* of the program that the account's wait stack is in */
    uint64_t poll_turn;  /* `schedstat.timeslices` at the last poll */

    char wait_name[FG_THREAD_NAME_SIZE]; /* the thread's, when the wait stack was read */
};

bool fg_offcpu_poller_check(pid_t pid, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_schedstat_check(error))
        return false;
    if (fg_proc_read(pid, pid, "syscall", &text))
        return true;
    int cause = errno;
    long yama = 0;
    if (cause != ENOENT && fg_kernel_setting("yama/ptrace_scope", &yama) && yama > 0)
        return fg_fail(error,
                       "waiting threads cannot be seen: kernel.yama.ptrace_scope is %ld, which "
                       "forbids reading /proc/%d/syscall; use the perf source, as root",
                       yama, pid);
    return fg_fail_errno(error, cause, "waiting threads cannot be seen without /proc/%d/syscall",
                         pid);
}

/* NULL unless the thread's time is being counted. */
static struct fg_schedstat_tracker *tracker_of(const struct fg_polled_thread *thread)
{
    return thread && thread->offcpu && thread->offcpu->is_counting ? &thread->offcpu->tracker
                                                                   : NULL;
}

static struct fg_schedstat totals_of(const struct fg_polled_thread *thread)
{
    return (struct fg_schedstat){thread->cpu_time, thread->runqueue_time,
                                 thread->schedstat.timeslices};
}

static void push_sample(void *context, const struct fg_event *event)
{
    struct fg_polled_thread *thread = context;
    if (!thread->process->has_exec_event)
        fg_poller_synthesize_maps(thread->offcpu->owner->poller, thread, event->time);
    const struct fg_sample *wait = thread->offcpu->tracker.account.wait_stack;
    bool is_wait = wait && wait->stack && wait->stack == event->sample.stack;
    fg_poller_push_named_sample(thread->offcpu->owner->poller, thread, event->time, &event->sample,
                                is_wait ? thread->offcpu->wait_name : thread->stat.name);
}

static struct fg_schedstat_tracker *open_account(struct fg_offcpu_poller *offcpu,
                                                 struct fg_polled_thread *thread, uint64_t time)
{
    if (!thread->offcpu)
        thread->offcpu = FG_NEW(struct fg_offcpu_thread);
    thread->offcpu->owner = offcpu;
    thread->offcpu->is_counting = true;
    thread->offcpu->tracker = (struct fg_schedstat_tracker){
        {{offcpu->mode, push_sample, thread}, thread->files.pid, thread->files.tid, time}};
    return &thread->offcpu->tracker;
}

/* For a thread that existed before `time`. */
static void start_counting(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread,
                           uint64_t time)
{
    struct fg_schedstat_tracker *tracker = open_account(offcpu, thread, time);
    fg_task_read_switches(&thread->files, &tracker->switches);
    tracker->open_cause = thread->stat.state == 'R' ? 0 : FG_WAIT_SLEEP;
    tracker->totals = totals_of(thread);
    tracker->divided_turn = tracker->totals.timeslices;
    tracker->change_time = time;
    tracker->wait_time = time;
    tracker->wait_turn = tracker->totals.timeslices;
}

/* The thread's account, without a wait stack from before an exec. */
static struct fg_time_account *current_account(struct fg_polled_thread *thread)
{
    struct fg_time_account *account = &thread->offcpu->tracker.account;
    if (thread->offcpu->wait_image != thread->process->image)
        fg_time_account_set_wait_stack(account, NULL);
    return account;
}

static void divide_delay(struct fg_polled_thread *thread, bool is_asleep)
{
    struct fg_schedstat_tracker *tracker = &thread->offcpu->tracker;
    struct fg_switch_counts switches = tracker->switches;
    /* Of a thread that has gone, assume what leaves the delay unsampled if it may have slept. */
    if (!fg_task_read_switches(&thread->files, &switches))
        switches.sleeps += tracker->has_slept;
    if (fg_schedstat_divide_delay(tracker, switches, is_asleep) >= NOTABLE_DELAY)
        thread->offcpu->owner->contended_until = tracker->account.time + CONTENTION_HOLD;
}

/* For a thread that is awake. Its counts are slow to read, and only a new time slice needs them. */
static void divide_new_delay(struct fg_polled_thread *thread)
{
    const struct fg_schedstat_tracker *tracker = &thread->offcpu->tracker;
    if (tracker->totals.timeslices != tracker->divided_turn)
        divide_delay(thread, false);
}

static void stop_counting(const struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    struct fg_schedstat_tracker *tracker = tracker_of(thread);
    if (!tracker)
        return;
    thread->offcpu->is_counting = false;
    int64_t *unreported = tracker->account.unreported;
    bool is_dead = fg_task_is_dead(&thread->stat);
    if (tracker->is_in_wait) {
        fg_schedstat_assign_open_delay(tracker, 0);
        unreported[FG_TIME_BLOCKED] += tracker->residual;
    } else {
        divide_delay(thread, is_dead);
        tracker->has_slept |= thread->offcpu->was_wait_read;
        /* The scheduler has yet to count up to a tick of a running thread's time. */
        int64_t most_lag = tracker->open_cause == 0 ? (int64_t)offcpu->timing->tick : 0;
        if (is_dead)
            fg_schedstat_see_dead(tracker);
        else
            fg_schedstat_assign_open_delay(tracker, most_lag);
        int64_t lag =
            FG_MIN(FG_MAX(tracker->residual, 0), tracker->has_slept ? most_lag / 2 : most_lag);
        unreported[FG_TIME_RUNNING] += lag;
        fg_schedstat_assign_residual(tracker, lag);
    }
    fg_schedstat_assign_brief(tracker);
    fg_time_account_close(current_account(thread));
}

static void release_thread(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    stop_counting(offcpu, thread);
    free(thread->offcpu);
    thread->offcpu = NULL;
}

/* A new thread has lived for at least the time that the scheduler has counted. If it sleeps, it
 * started on average halfway between the last search and then. */
static void add_new_thread(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    uint64_t start = thread->read_time - thread->cpu_time - thread->runqueue_time;
    if (fg_poller_read_stat(offcpu->poller, thread) && thread->stat.state != 'R' &&
        !fg_task_is_dead(&thread->stat) && start > offcpu->search_time)
        start -= (start - offcpu->search_time) / 2;
    struct fg_schedstat_tracker *tracker = open_account(offcpu, thread, start);
    tracker->open_cause = FG_WAIT_SLEEP; /* its wait for a first time slice has no stack either */
    tracker->change_time = start;
}

static void after_schedstat(void *context, struct fg_polled_thread *thread)
{
    if (!thread->offcpu)
        add_new_thread(context, thread);
    if (thread->offcpu->is_counting)
        fg_schedstat_advance(&thread->offcpu->tracker, thread->read_time, totals_of(thread));
}

static int64_t sample_limit(const struct fg_offcpu_poller *offcpu)
{
    return (int64_t)(MOST_GAPS * FG_MAX(offcpu->timing->mean_gap, 2 * FG_OFFCPU_POLL_GAP));
}

static void before_removal(void *context, struct fg_polled_thread *thread)
{
    /* On average, it exited halfway between the last reading and now. */
    struct fg_schedstat_tracker *tracker = tracker_of(thread);
    if (tracker && !fg_task_is_dead(&thread->stat)) {
        uint64_t length = (fg_now() - tracker->account.time) / 2;
        fg_schedstat_extend(tracker, tracker->is_in_wait
                                         ? length
                                         : FG_MIN(length, (uint64_t)sample_limit(context)));
    }
    release_thread(context, thread);
}

static void log_refusal(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    /* The files of a thread that is exiting are root's too, but that one is not asleep. */
    struct fg_task_stat stat;
    if (offcpu->has_logged_refusal || !fg_task_read_stat(&thread->files, &stat) ||
        stat.state != 'S')
        return;
    offcpu->has_logged_refusal = true;
    fg_log(offcpu->log,
           "the waits of %s (process %d) may not be read, and are shown as " FG_UNSAMPLED
           "; run as root to see them",
           stat.name, thread->process->task.pid);
}

/* Returns whether the thread was blocked. */
static bool sample_wait(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    struct fg_schedstat_tracker *tracker = &thread->offcpu->tracker;
    const struct fg_process *process = &thread->process->task;
    struct fg_sample *stack;
    enum fg_blocked_stack_result result = fg_blocked_stack_read(
        process->pid, thread->files.tid, &process->maps, offcpu->language, &stack);
    if (result == FG_BLOCKED_STACK_FAILED && (errno == EPERM || errno == EACCES))
        log_refusal(offcpu, thread);
    uint64_t turns = thread->schedstat.timeslices;
    if (result == FG_BLOCKED_STACK_RUNNING ||
        (result == FG_BLOCKED_STACK_FAILED && thread->stat.state == 'R') ||
        !fg_poller_read_schedstat(offcpu->poller, thread)) {
        free(stack);
        return false;
    }
    bool is_in_wait = result != FG_BLOCKED_STACK_MISSED && thread->schedstat.timeslices == turns;
    divide_delay(thread, true);
    int64_t share = fg_schedstat_end_wait(tracker, sample_limit(offcpu));
    fg_time_account_report_wait(current_account(thread));

    if (result == FG_BLOCKED_STACK_READ && !fg_poller_has_mapped(thread, &stack->registers))
        fg_poller_synthesize_maps(offcpu->poller, thread, tracker->account.time);
    fg_poller_refresh_maps(offcpu->poller, thread, tracker->account.time);
    if (stack && thread->is_in_injected_call && thread->interrupted_call[0] != '\0')
        stack->wait = thread->interrupted_call;
    fg_time_account_set_wait_stack(&tracker->account, stack);
    /* It may have renamed itself if it has run since its stat was read. */
    struct fg_task_stat stat;
    if (!stack || (is_in_wait && thread->stat.state != 'R') ||
        !fg_task_read_stat(&thread->files, &stat))
        stat = thread->stat;
    memcpy(thread->offcpu->wait_name, stat.name, sizeof(stat.name));
    thread->offcpu->was_wait_read = stack != NULL;
    thread->offcpu->wait_start = tracker->account.time;
    thread->offcpu->wait_image = thread->process->image;
    fg_schedstat_begin_wait(tracker, share, is_in_wait);
    return true;
}

static void check_woken(struct fg_polled_thread *thread)
{
    struct fg_schedstat_tracker *tracker = &thread->offcpu->tracker;
    struct fg_task_stat stat;
    if (tracker->woken_time == 0 && fg_task_read_stat(&thread->files, &stat) && stat.state == 'R')
        fg_schedstat_see_woken(tracker);
}

static void poll_thread(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    if (!thread->offcpu)
        return;
    if (fg_offcpu_poller_is_blocked(thread)) {
        if (thread->read_time < thread->offcpu->wait_start + WATCHED_GAPS * offcpu->usual_gap)
            check_woken(thread);
        return;
    }
    /* A wait is reported as soon as it is known to have ended. */
    if (thread->offcpu->tracker.account.unreported[FG_TIME_BLOCKED] >= (int64_t)FG_MICROSECOND)
        fg_time_account_report_wait(current_account(thread));
    if (!fg_poller_read_stat(offcpu->poller, thread))
        return;
    const struct fg_task_stat *stat = &thread->stat;
    if (tracker_of(thread) && stat->state == 'R' && !thread->is_being_stopped)
        divide_new_delay(thread);
    if (fg_task_is_dead(stat))
        stop_counting(offcpu, thread);
    else if (!tracker_of(thread) && stat->exec_fingerprint != offcpu->held_image)
        start_counting(offcpu, thread, thread->read_time);
    if (!tracker_of(thread))
        return;
    /* Requiring both stat and the syscall file to show it blocked would miss its brief waits. */
    bool is_switching = thread->schedstat.timeslices != thread->offcpu->poll_turn;
    thread->offcpu->poll_turn = thread->schedstat.timeslices;
    bool is_stopped_by_us = stat->state == 't' && thread->is_being_stopped;
    bool may_wait =
        stat->state == 'R' ? is_switching && !thread->is_being_stopped : !is_stopped_by_us;
    if (!may_wait || !sample_wait(offcpu, thread))
        fg_schedstat_miss(&thread->offcpu->tracker);
}

static void flush_thread(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    struct fg_schedstat_tracker *tracker = tracker_of(thread);
    if (!tracker)
        return;
    int64_t *blocked = &tracker->account.unreported[FG_TIME_BLOCKED];
    int64_t held = 0;
    if (tracker->is_in_wait) {
        check_woken(thread);
        fg_schedstat_assign_open_delay(tracker, 0);
        /* The totals will tell how much of this came after the wakeup. */
        held = tracker->woken_time > 0 ? *blocked : 0;
    } else {
        divide_delay(thread, false);
        fg_schedstat_assign_open_delay(tracker, (int64_t)offcpu->timing->tick);
        fg_schedstat_assign_residual(tracker, sample_limit(offcpu) + (int64_t)offcpu->timing->tick);
    }
    fg_schedstat_assign_brief(tracker);
    *blocked -= held;
    fg_time_account_flush(current_account(thread),
                          (int64_t)(FLUSH_ALLOWANCE + MOST_GAPS * offcpu->timing->period));
    *blocked += held;
}

static void add_language_frames(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    const struct fg_process *process = &thread->process->task;
    struct fg_time_account *account =
        fg_offcpu_poller_is_blocked(thread) ? current_account(thread) : NULL;
    if (!account || !fg_blocked_stack_lacks_language(account->wait_stack, offcpu->language->plans,
                                                     process->pid))
        return;
    FG_AUTO_FREE struct fg_sample *later = NULL;
    struct fg_schedstat after;
    fg_blocked_stack_read(process->pid, thread->files.tid, &process->maps, offcpu->language,
                          &later);
    if (!fg_task_read_schedstat(&thread->files, &after) ||
        after.timeslices != thread->schedstat.timeslices)
        return;
    struct fg_sample *whole = fg_blocked_stack_add_language(account->wait_stack, later);
    if (whole)
        fg_time_account_set_wait_stack(account, whole);
}

static void for_each_thread(struct fg_offcpu_poller *offcpu,
                            void (*visit)(struct fg_offcpu_poller *, struct fg_polled_thread *))
{
    const struct fg_map *threads = &offcpu->poller->threads;
    for (size_t index = 0; index < threads->entries.count; index++)
        visit(offcpu, threads->entries.items[index].pointer);
}

static void add_first_thread(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    start_counting(offcpu, thread, offcpu->poll_time);
    thread->offcpu->is_counting = offcpu->held_image == 0;
}

static void start(struct fg_offcpu_poller *offcpu)
{
    offcpu->next_flush = offcpu->poll_time + FG_SECOND;
    offcpu->search_time = offcpu->poll_time;
    for_each_thread(offcpu, add_first_thread);
    offcpu->poller->observer = (struct fg_poller_observer){after_schedstat, before_removal, offcpu};
    for_each_thread(offcpu, poll_thread);
}

struct fg_offcpu_poller *fg_offcpu_poller_start(struct fg_poller *poller,
                                                struct fg_poll_timing *timing, enum fg_mode mode,
                                                uint64_t held_image, const struct fg_log *log,
                                                struct fg_language_reader *language)
{
    struct fg_offcpu_poller *offcpu = FG_NEW(struct fg_offcpu_poller);
    *offcpu = (struct fg_offcpu_poller){poller,  timing, mode, held_image, log, timing->round_time,
                                        language};
    offcpu->usual_gap = timing->wanted_gap = FG_MIN(timing->wanted_gap, LONGEST_GAP);
    start(offcpu);
    return offcpu;
}

void fg_offcpu_poller_pause(struct fg_offcpu_poller *offcpu)
{
    if (offcpu->is_paused)
        return;
    offcpu->is_paused = true;
    fg_poller_sweep(offcpu->poller);
    for_each_thread(offcpu, poll_thread);
    for_each_thread(offcpu, release_thread);
    offcpu->poller->observer = (struct fg_poller_observer){0};
}

static void read_state(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread)
{
    fg_poller_read_stat(offcpu->poller, thread);
}

void fg_offcpu_poller_resume(struct fg_offcpu_poller *offcpu)
{
    offcpu->is_paused = false;
    offcpu->held_image = 0;
    fg_poller_add_new_threads(offcpu->poller);
    offcpu->poll_time = fg_now();
    fg_poller_sweep(offcpu->poller);
    for_each_thread(offcpu, read_state);
    start(offcpu);
}

void fg_offcpu_poller_finish(struct fg_offcpu_poller *offcpu)
{
    fg_offcpu_poller_pause(offcpu);
    free(offcpu);
}

void fg_offcpu_poller_poll(struct fg_offcpu_poller *offcpu)
{
    struct fg_poller *poller = offcpu->poller;
    uint64_t now = fg_now();
    fg_poller_poll(poller);
    if (offcpu->is_paused)
        return;
    offcpu->search_time = now;
    unsigned generation = fg_plans_generation(fg_language_plans(offcpu->language));
    if (generation != offcpu->plan_generation)
        for_each_thread(offcpu, add_language_frames);
    offcpu->plan_generation = generation;
    offcpu->timing->wanted_gap = now < offcpu->contended_until
                                     ? FG_MIN(offcpu->usual_gap, FG_OFFCPU_POLL_GAP)
                                     : offcpu->usual_gap;
    if (fg_time_flush_is_due(&offcpu->next_flush, now)) {
        fg_poller_sweep(poller);
        for_each_thread(offcpu, poll_thread);
        for_each_thread(offcpu, flush_thread);
        fg_queue_publish_waits(poller->queue, fg_now());
    } else if (now - offcpu->poll_time >= FG_OFFCPU_POLL_GAP / 2) {
        offcpu->poll_time = now;
        for (size_t index = 0; index < poller->active.count; index++)
            poll_thread(offcpu, fg_poller_thread(poller, poller->active.items[index]));
    }
}

bool fg_offcpu_poller_is_blocked(const struct fg_polled_thread *thread)
{
    const struct fg_schedstat_tracker *tracker = tracker_of(thread);
    return tracker && tracker->is_in_wait;
}

bool fg_offcpu_poller_wants_stack(const struct fg_polled_thread *thread)
{
    const struct fg_schedstat_tracker *tracker = tracker_of(thread);
    return tracker && tracker->account.unreported[FG_TIME_PREEMPTED] >= NOTABLE_PREEMPTION;
}

void fg_offcpu_poller_discount_stop(struct fg_polled_thread *thread, uint64_t duration)
{
    if (thread->offcpu)
        fg_schedstat_discount_stop(&thread->offcpu->tracker, duration);
}

void fg_offcpu_poller_take_running(struct fg_polled_thread *thread, uint64_t time,
                                   const struct fg_sample *sample)
{
    if (!tracker_of(thread))
        return;
    divide_new_delay(thread);
    fg_time_account_report_running(&thread->offcpu->tracker.account, sample, time);
}

static void relay_sample(struct fg_offcpu_poller *offcpu, struct fg_polled_thread *thread,
                         struct fg_event event)
{
    int64_t cpu_time = (int64_t)(event.sample.weight * offcpu->timing->period);
    if (!tracker_of(thread)) {
        event.sample.weight = fg_time_weight(offcpu->mode, FG_RUNNING, (uint64_t)cpu_time);
        if (event.sample.weight > 0)
            fg_queue_push(offcpu->poller->queue, &event);
        return;
    }
    /* A first sample comes after only part of a period, and the totals lag by up to a tick. Any
     * running time beyond this sample's is kept for later ones, which may be queued already. */
    int64_t *running = &thread->offcpu->tracker.account.unreported[FG_TIME_RUNNING];
    int64_t tick = (int64_t)offcpu->timing->tick;
    if (*running + tick < cpu_time)
        fg_poller_read_schedstat(offcpu->poller, thread);
    int64_t kept = *running - FG_MIN(cpu_time, *running + tick);
    *running -= kept;
    fg_offcpu_poller_take_running(thread, event.time, &event.sample);
    *running += kept;
}

void fg_offcpu_poller_relay(struct fg_offcpu_poller *offcpu, const struct fg_event *event)
{
    struct fg_poller *poller = offcpu->poller;
    if (!fg_poller_thread(poller, event->tid) && event->kind != FG_EVENT_EXIT)
        fg_poller_add_new_threads(poller);
    struct fg_polled_thread *thread = fg_poller_thread(poller, event->tid);
    if (thread && !thread->offcpu)
        fg_poller_read_schedstat(poller, thread);
    if (event->kind == FG_EVENT_SAMPLE) {
        relay_sample(offcpu, thread, *event);
        return;
    }
    if (thread && (event->kind == FG_EVENT_EXEC || event->kind == FG_EVENT_FORK)) {
        if (thread->offcpu)
            fg_time_account_report_wait(current_account(thread));
        fg_poller_read_stat(poller, thread);
        if (thread->offcpu && !thread->offcpu->is_counting)
            start_counting(offcpu, thread, thread->read_time);
        fg_poller_delegate_events(thread);
    }
    if (thread && event->kind == FG_EVENT_NAME)
        fg_thread_set_name(&thread->task, event->name);
    /* Its unreported time comes after this exit event, so its name must be sent again. */
    if (thread && event->kind == FG_EVENT_EXIT)
        fg_thread_set_name(&thread->task, NULL);
    fg_queue_push(poller->queue, event);
}
