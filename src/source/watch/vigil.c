#include "vigil.h"

#include <errno.h>

#include "../procfs.h"
#include "../system.h"
#include "herald.h"
#include "parked.h"
#include "timesheet.h"

/* The frame that stands in for a stack that nobody saw. */
#define UNSEEN_NAME "[unsampled]"

/* A sample may stand for this many gaps between rounds, which chance all but never exceeds. */
#define MOST_GAPS 12

/* How much time may wait for a running sample from one second to the next, besides some periods. */
#define PATIENCE (100 * FG_MILLISECOND)

/* Less queued time is not worth reading a thread's status for, nor less preemption a stop. */
#define NOTABLE_QUEUEING ((int64_t)(250 * FG_MICROSECOND))
#define NOTABLE_PREEMPTION ((int64_t)(10 * FG_MILLISECOND))

struct fg_vigil {
    struct fg_census *census;
    const struct fg_pace *pace;
    enum fg_mode mode;
    uint64_t held_image;
    const struct fg_log *log;
    uint64_t look_time;
    uint64_t settle_time;
    struct fg_parked spare;
    bool has_told_of_refusal;
};

/* What is kept for each thread. */
struct fg_watch {
    struct fg_timesheet sheet;
    bool is_counting;      /* not before the command is executed, nor once the thread is dead */
    struct fg_parked wait; /* the last that was seen */
    bool has_wait;
    uint64_t look_turn; /* its count of turns at the last look */
    uint64_t image;     /* of the program that `wait` is in */
};

static const enum fg_thread_state states[FG_DEBT_COUNT] = {
    [FG_DEBT_RUNNING] = FG_RUNNING, [FG_DEBT_PREEMPTED] = FG_RUNNABLE,
    [FG_DEBT_BLOCKED] = FG_BLOCKED, [FG_DEBT_WOKEN] = FG_RUNNABLE,
    [FG_DEBT_UNSEEN] = FG_BLOCKED,  [FG_DEBT_UNSEEN_WOKEN] = FG_RUNNABLE,
};

bool fg_vigil_check(pid_t pid, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_gauge_check(error))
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

/* With no `stack`, it is reported as unseen. */
static void report(struct fg_vigil *vigil, struct fg_watched_thread *thread, enum fg_debt debt,
                   const struct fg_sample *stack, uint64_t time)
{
    struct fg_sample sample = stack ? *stack : (struct fg_sample){.wait = UNSEEN_NAME};
    sample.state = states[debt];
    sample.weight = fg_timesheet_pay(&thread->watch->sheet, debt);
    if (sample.weight == 0 || (sample.state == FG_RUNNING && vigil->mode != FG_MODE_WALL))
        return;
    if (!thread->process->is_announced)
        fg_herald_survey(vigil->census, thread, time);
    fg_herald_sample(vigil->census, thread, time, &sample);
}

static void report_wait(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    const struct fg_watch *watch = thread->watch;
    bool is_valid = watch->has_wait && watch->image == thread->process->image;
    const struct fg_sample *stack = is_valid ? &watch->wait.sample : NULL;
    report(vigil, thread, FG_DEBT_BLOCKED, stack, watch->sheet.time);
    report(vigil, thread, FG_DEBT_WOKEN, stack, watch->sheet.time);
    report(vigil, thread, FG_DEBT_UNSEEN, NULL, watch->sheet.time);
    report(vigil, thread, FG_DEBT_UNSEEN_WOKEN, NULL, watch->sheet.time);
}

/* A sleep that has yet to end has led to no queueing. */
static void divide_queued(struct fg_watched_thread *thread, int64_t least, bool is_asleep)
{
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (sheet->queued < least)
        return;
    struct fg_switches switches = sheet->switches;
    if (fg_gauge_switches(&thread->gauge, &switches) && is_asleep && switches.sleeps > 0)
        switches.sleeps--;
    fg_timesheet_divide(sheet, switches);
}

static int64_t most_for_a_sample(const struct fg_vigil *vigil)
{
    return (int64_t)(MOST_GAPS * FG_MAX(vigil->pace->mean_gap, 2 * FG_VIGIL_GAP));
}

static struct fg_schedule totals_of(const struct fg_watched_thread *thread)
{
    return (struct fg_schedule){thread->used, thread->waited, thread->schedule.turns};
}

static void start_counting(struct fg_watched_thread *thread, uint64_t time)
{
    struct fg_switches switches = {0};
    fg_gauge_switches(&thread->gauge, &switches);
    switches.sleeps -= thread->condition.state != 'R' && switches.sleeps > 0;
    if (!thread->watch)
        thread->watch = FG_NEW(struct fg_watch);
    thread->watch->sheet = fg_timesheet_open(time, totals_of(thread), switches);
    thread->watch->is_counting = true;
}

static void stop_counting(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (!thread->watch->is_counting)
        return;
    thread->watch->is_counting = false;
    if (!sheet->is_parked || sheet->queued > 0)
        divide_queued(thread, 0, sheet->is_parked);
    if (!sheet->is_parked) {
        /* On average, the scheduler has yet to count half a tick of a running thread's time. */
        int64_t lag = FG_MIN(sheet->remainder, (int64_t)vigil->pace->tick / 2);
        sheet->debts[FG_DEBT_RUNNING] += FG_MAX(lag, 0);
        sheet->has_slept |= thread->watch->has_wait;
        fg_timesheet_clear_remainder(sheet, FG_MAX(lag, 0));
    }
    fg_timesheet_clear_brief(sheet);
    report_wait(vigil, thread);
    report(vigil, thread, FG_DEBT_PREEMPTED, NULL, sheet->time);
    report(vigil, thread, FG_DEBT_RUNNING, NULL, sheet->time);
}

static void take_reading(void *context, struct fg_watched_thread *thread)
{
    const struct fg_vigil *vigil = context;
    if (!thread->watch) {
        /* It is new, and has lived for at least the time that the scheduler has counted. */
        thread->watch = FG_NEW(struct fg_watch);
        thread->watch->sheet.time = thread->read_time - thread->used - thread->waited;
        thread->watch->is_counting = true;
        fg_census_read_condition(vigil->census, thread);
    }
    if (thread->watch->is_counting)
        fg_timesheet_advance(&thread->watch->sheet, thread->read_time, totals_of(thread));
}

static void release_watch(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    if (!thread->watch)
        return;
    stop_counting(vigil, thread);
    fg_parked_deinit(&thread->watch->wait);
    free(thread->watch);
    thread->watch = NULL;
}

static void take_departure(void *context, struct fg_watched_thread *thread)
{
    /* It ended at some time since the last reading. */
    if (thread->watch && thread->watch->is_counting && thread->watch->sheet.is_parked) {
        struct fg_timesheet *sheet = &thread->watch->sheet;
        fg_timesheet_advance(sheet, sheet->time + (fg_now() - sheet->time) / 2, sheet->totals);
    }
    release_watch(context, thread);
}

static enum fg_parked_result read_wait(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    const struct fg_watched_process *process = thread->process;
    enum fg_parked_result result =
        fg_parked_read(&vigil->spare, process->pid, thread->gauge.tid, &process->survey);
    if (result != FG_PARKED_FAILED || (errno != EPERM && errno != EACCES))
        return result;
    /* The files of a thread that is exiting are root's too. */
    struct fg_gauge *gauge = &thread->gauge;
    struct fg_condition condition;
    if (!vigil->has_told_of_refusal && fg_gauge_condition(gauge, &condition) &&
        condition.state == 'S') {
        vigil->has_told_of_refusal = true;
        fg_log(vigil->log,
               "the waits of %s (process %d) may not be read, and are shown as " UNSEEN_NAME
               "; run as root to see them",
               condition.name, process->pid);
    }
    return result;
}

/* Returns whether it was blocked. */
static bool take_wait(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    struct fg_watch *watch = thread->watch;
    enum fg_parked_result result = read_wait(vigil, thread);
    uint64_t turns = thread->schedule.turns;
    if (result == FG_PARKED_RUNNING ||
        (result == FG_PARKED_FAILED && thread->condition.state == 'R') ||
        !fg_census_read_schedule(vigil->census, thread))
        return false;
    bool is_read = result != FG_PARKED_FAILED;
    bool is_parked = result != FG_PARKED_GLIMPSED && thread->schedule.turns == turns;
    divide_queued(thread, NOTABLE_QUEUEING, true);
    int64_t share = fg_timesheet_leave_wait(&watch->sheet, most_for_a_sample(vigil));
    report_wait(vigil, thread);
    if (result == FG_PARKED_READ && !fg_herald_knows(thread, &vigil->spare.sample.registers))
        fg_herald_survey(vigil->census, thread, watch->sheet.time);
    fg_herald_refresh(vigil->census, thread, watch->sheet.time);
    struct fg_parked previous = watch->wait;
    watch->wait = vigil->spare;
    vigil->spare = previous;
    watch->has_wait = is_read;
    watch->image = thread->process->image;
    fg_timesheet_enter_wait(&watch->sheet, share, is_parked);
    return true;
}

static void look(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    struct fg_watch *watch = thread->watch;
    if (!watch || (watch->is_counting && watch->sheet.is_parked))
        return;
    /* A wait is reported as soon as it is known to have ended. */
    if (watch->sheet.debts[FG_DEBT_BLOCKED] >= (int64_t)FG_MICROSECOND)
        report_wait(vigil, thread);
    if (!fg_census_read_condition(vigil->census, thread))
        return;
    const struct fg_condition *condition = &thread->condition;
    if (watch->is_counting && condition->state == 'R')
        divide_queued(thread, NOTABLE_QUEUEING, false);
    if (fg_condition_is_dead(condition))
        stop_counting(vigil, thread);
    else if (!watch->is_counting && condition->image != vigil->held_image)
        start_counting(thread, thread->read_time);
    if (!watch->is_counting)
        return;
    /* To ask that a thread be blocked in two readings would pass over its brief waits. */
    bool is_switching = thread->schedule.turns != watch->look_turn;
    watch->look_turn = thread->schedule.turns;
    bool is_held_by_us = condition->state == 't' && thread->is_being_stopped;
    bool may_wait =
        condition->state == 'R' ? is_switching && !thread->is_being_stopped : !is_held_by_us;
    if (!may_wait || !take_wait(vigil, thread))
        fg_timesheet_miss(&watch->sheet);
}

static void settle_thread(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    if (!thread->watch || !thread->watch->is_counting)
        return;
    struct fg_timesheet *sheet = &thread->watch->sheet;
    if (!sheet->is_parked) {
        divide_queued(thread, 0, sheet->is_parked);
        fg_timesheet_clear_remainder(sheet, most_for_a_sample(vigil) + (int64_t)vigil->pace->tick);
    }
    fg_timesheet_clear_brief(sheet);
    report_wait(vigil, thread);
    int64_t patience = (int64_t)(PATIENCE + MOST_GAPS * vigil->pace->period);
    for (enum fg_debt debt = FG_DEBT_RUNNING; debt <= FG_DEBT_PREEMPTED; debt++)
        if (sheet->debts[debt] > patience)
            report(vigil, thread, debt, NULL, sheet->time);
}

typedef void thread_visitor(struct fg_vigil *vigil, struct fg_watched_thread *thread);

static void visit_all(struct fg_vigil *vigil, thread_visitor *visit)
{
    const struct fg_map *threads = &vigil->census->threads;
    for (size_t index = 0; index < threads->entries.count; index++)
        visit(vigil, threads->entries.items[index].pointer);
}

static void begin_watch(struct fg_vigil *vigil, struct fg_watched_thread *thread)
{
    start_counting(thread, vigil->look_time);
    thread->watch->is_counting = vigil->held_image == 0;
}

struct fg_vigil *fg_vigil_start(struct fg_census *census, const struct fg_pace *pace,
                                enum fg_mode mode, uint64_t held_image, const struct fg_log *log)
{
    struct fg_vigil *vigil = FG_NEW(struct fg_vigil);
    *vigil = (struct fg_vigil){census, pace, mode, held_image, log, pace->round_time};
    vigil->settle_time = vigil->look_time + FG_SECOND;
    visit_all(vigil, begin_watch);
    census->observer = (struct fg_census_observer){take_reading, take_departure, vigil};
    visit_all(vigil, look);
    return vigil;
}

void fg_vigil_finish(struct fg_vigil *vigil)
{
    fg_census_sweep(vigil->census);
    visit_all(vigil, look);
    visit_all(vigil, release_watch);
    vigil->census->observer = (struct fg_census_observer){0};
    fg_parked_deinit(&vigil->spare);
    free(vigil);
}

void fg_vigil_poll(struct fg_vigil *vigil)
{
    struct fg_census *census = vigil->census;
    uint64_t now = fg_now();
    fg_census_poll(census);
    if (now >= vigil->settle_time) {
        vigil->settle_time = now + FG_SECOND - (now - vigil->settle_time) % FG_SECOND;
        fg_census_sweep(census);
        visit_all(vigil, look);
        visit_all(vigil, settle_thread);
        fg_queue_settle(census->queue, fg_now());
    } else if (now - vigil->look_time >= FG_VIGIL_GAP / 2) {
        vigil->look_time = now;
        for (size_t index = 0; index < census->active.count; index++)
            look(vigil, fg_census_thread(census, census->active.items[index]));
    }
}

bool fg_vigil_wants_stack(const struct fg_watched_thread *thread)
{
    return thread->watch && thread->watch->is_counting &&
           thread->watch->sheet.debts[FG_DEBT_PREEMPTED] >= NOTABLE_PREEMPTION;
}

void fg_vigil_excuse(struct fg_watched_thread *thread, uint64_t duration)
{
    if (thread->watch)
        fg_timesheet_excuse(&thread->watch->sheet, duration);
}

void fg_vigil_take_running(struct fg_vigil *vigil, struct fg_watched_thread *thread, uint64_t time,
                           const struct fg_sample *sample)
{
    if (!thread->watch || !thread->watch->is_counting)
        return;
    divide_queued(thread, NOTABLE_QUEUEING, false);
    report(vigil, thread, FG_DEBT_PREEMPTED, sample, time);
    report(vigil, thread, FG_DEBT_RUNNING, sample, time);
}

static void relay_sample(struct fg_vigil *vigil, struct fg_watched_thread *thread,
                         struct fg_event event)
{
    int64_t worth = (int64_t)(event.sample.weight * vigil->pace->period);
    if (thread && thread->watch && thread->watch->is_counting) {
        /* A first sample comes after only part of a period, and the totals lag by up to a tick.
         * Later samples may be on their way, for the rest of what it has used by now. */
        int64_t *running = &thread->watch->sheet.debts[FG_DEBT_RUNNING];
        int64_t tick = (int64_t)vigil->pace->tick;
        if (*running + tick < worth)
            fg_census_read_schedule(vigil->census, thread);
        int64_t paid = FG_MIN(worth, *running + tick);
        int64_t rest = *running - paid;
        *running = paid;
        fg_vigil_take_running(vigil, thread, event.time, &event.sample);
        *running += rest;
    } else if (vigil->mode == FG_MODE_WALL) {
        event.sample.weight = (uint64_t)worth / FG_MICROSECOND;
        fg_queue_push(vigil->census->queue, &event);
    }
}

void fg_vigil_relay(struct fg_vigil *vigil, const struct fg_event *event)
{
    struct fg_census *census = vigil->census;
    if (!fg_census_thread(census, event->tid) && event->kind != FG_EVENT_EXIT)
        fg_census_add_newcomers(census);
    struct fg_watched_thread *thread = fg_census_thread(census, event->tid);
    if (thread && !thread->watch)
        fg_census_read_schedule(census, thread);
    if (event->kind == FG_EVENT_SAMPLE) {
        relay_sample(vigil, thread, *event);
        return;
    }
    bool is_new_program = event->kind == FG_EVENT_EXEC || event->kind == FG_EVENT_FORK;
    if (thread && is_new_program) {
        if (thread->watch)
            report_wait(vigil, thread);
        fg_census_read_condition(census, thread);
        if (thread->watch && !thread->watch->is_counting)
            start_counting(thread, thread->read_time);
        fg_herald_yield(thread);
    }
    /* What the thread is still owed follows its exit. */
    if (thread && event->kind == FG_EVENT_EXIT)
        thread->is_announced = false;
    fg_queue_push(census->queue, event);
}
