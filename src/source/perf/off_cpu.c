/* Records context switches for --off-cpu and --wall, and limits what that costs the target.
 *
 * Switch records time every wait (see offcpu/switches.c), and a context-switches event copies the
 * stack as the thread leaves its CPU. Each stack wakes us, so that the thread's run delay is read
 * once for each wait. As switches get more frequent, there are two fallbacks:
 *
 * - Thinning. Only one stack in FG_THINNED_PERIOD is copied, and blocked threads that lack one are
 *   inspected through /proc. Every wait is still timed, and rounds come at fixed times.
 * - A duty cycle. The switch records are enabled only for short intervals, with pauses two to eight
 *   times as long between them. It ends with the first interval that has few enough switches.
 *   With --wakers there is none, since a wait that spans a pause could not be tied to its waker. */
#include "off_cpu.h"

#include <inttypes.h>

#include "fg/base/clock.h"
#include "fg/offcpu/blocked_stack.h"
#include "fg/offcpu/switches.h"
#include "fg/os/cpu_budget.h"
#include "fg/os/task_files.h"
#include "fg/os/thread.h"
#include "wakers.h"

/* A stack costs its thread some microseconds, and 64 KiB of the ring. Thinning starts as soon as a
 * window holds this many switches, and ends when none has held half as many for THINNING_HOLD. */
#define WINDOW (100 * FG_MILLISECOND)
#define MOST_IN_WINDOW 400
#define THINNING_HOLD FG_SECOND

/* Even the switch records cost too much for a thread that waits this often in a second. The duty
 * cycle starts when it has done so for BUSY_INTERVALS. */
#define BUSY_RATE 20000
#define BUSY_INTERVALS 12
#define SHORTEST_INTERVAL (8 * FG_MILLISECOND)
#define INTERVAL_PER_THREAD (200 * FG_MICROSECOND) /* all must be inspected after a pause */
#define LONGEST_INTERVAL (200 * FG_MILLISECOND)

/* In one round, since the rings are not read meanwhile. */
#define INSPECTION_BUDGET (2 * FG_MILLISECOND)

/* Reading whether sleeping threads have been woken: the shortest gap, and the share of a CPU. */
#define STATE_GAP (900 * FG_MICROSECOND)
#define STATE_PERCENT 3

/* For this long after a thread has exited, others are expected to. */
#define EXIT_HOLD FG_SECOND

/* While stacks are thinned and threads have to wait for CPUs, a wait that has a stack is followed
 * with rounds this close together, to read its own run delay. At most one begins in each period.
 * That can lengthen the wait, so a random half are left alone: see offcpu/wait_lengths.c. */
#define FOLLOWING_GAP (60 * FG_MICROSECOND)
#define FOLLOWING_PERIOD (4 * FG_MILLISECOND)

struct fg_perf_off_cpu {
    struct fg_switch_tracker tracker;
    struct fg_perf_wakers wakers;
    const struct fg_attachment *attachment;
    struct fg_event_set *events;
    struct fg_synthesizer *synthesizer;
    struct fg_feed *feed;
    const struct fg_log *log;
    struct fg_language_reader *language;
    unsigned plan_generation; /* that all the open waits have been read with */
    unsigned seed;
    struct fg_map files; /* by thread id: its struct fg_task_files */

    uint64_t time; /* of the last round */
    uint64_t next_flush;
    uint64_t next_publishing;
    bool has_overflowed;
    bool has_side_band; /* in this round */
    uint64_t next_inspection;
    uint64_t inspection_deadline;
    bool has_inspections_left;
    struct fg_cpu_budget state_budget;
    uint64_t next_state; /* when a thread's state is next due to be read */
    uint64_t exits_until;
    pid_t followed; /* the thread, or 0 */
    uint64_t following_start;
    bool skips_following; /* of the next stack */
    bool awaits_stacks;   /* since the last round */

    uint64_t window_start;
    uint64_t in_window;
    uint64_t thinning_end;
    bool has_logged_thinning;

    uint64_t interval_start; /* or that of the pause */
    uint64_t pause_end;
    unsigned busy_intervals;
    bool has_logged_duty_cycle;
};

static void push(void *context, const struct fg_event *event)
{
    struct fg_perf_off_cpu *off_cpu = context;
    struct fg_feed *feed = off_cpu->feed;
    if (event->kind == FG_EVENT_LOST)
        feed->totals.lost_at_origin += event->lost;
    /* Only a lost fork leaves a process unknown. Otherwise this would synthesize again one whose
     * main thread has exited, and so erase its other threads as they report their last waits. */
    else if (feed->totals.lost_changes > 0)
        fg_synthesizer_add_process(off_cpu->synthesizer, event->pid, feed->queue);
    fg_queue_push(feed->queue, event);
}

static bool inspect(void *context, pid_t pid, pid_t tid, struct fg_inspection *found)
{
    struct fg_perf_off_cpu *off_cpu = context;
    off_cpu->has_inspections_left = fg_now() > off_cpu->inspection_deadline;
    if (off_cpu->has_inspections_left)
        return false;
    struct fg_sample *stack;
    enum fg_blocked_stack_result result =
        fg_blocked_stack_read(pid, tid, NULL, off_cpu->language, &stack);
    if (result == FG_BLOCKED_STACK_READ) {
        *found = (struct fg_inspection){.is_blocked = true, .stack = stack};
    } else if (result == FG_BLOCKED_STACK_MISSED) {
        free(stack);
    } else if (result == FG_BLOCKED_STACK_FAILED) {
        struct fg_task_stat stat;
        found->is_gone = !fg_task_stat_read(pid, tid, &stat) || stat.state == 'Z';
        found->is_blocked = found->is_gone || stat.state != 'R';
    }
    struct fg_schedstat schedstat;
    if (!found->is_blocked && fg_schedstat_read(pid, tid, &schedstat))
        found->cpu_time = schedstat.running;
    found->time = fg_now();
    return true;
}

static struct fg_task_files *files_of(struct fg_perf_off_cpu *off_cpu, pid_t pid, pid_t tid)
{
    struct fg_task_files *files = fg_map_pointer(&off_cpu->files, (uint64_t)tid);
    if (!files) {
        fg_map_put(&off_cpu->files, (uint64_t)tid)->pointer = files = FG_NEW(struct fg_task_files);
        *files = fg_task_files_of(pid, tid);
    }
    return files;
}

static void close_files(struct fg_perf_off_cpu *off_cpu, pid_t tid)
{
    struct fg_task_files *files = fg_map_pointer(&off_cpu->files, (uint64_t)tid);
    if (!files)
        return;
    fg_map_remove(&off_cpu->files, (uint64_t)tid);
    fg_task_files_close(files);
    free(files);
}

static struct fg_state_reading read_state(void *context, pid_t pid, pid_t tid)
{
    uint64_t start = fg_now();
    struct fg_task_stat stat;
    if (!fg_task_read_stat(files_of(context, pid, tid), &stat)) {
        close_files(context, tid);
        return (struct fg_state_reading){0};
    }
    bool is_awake = stat.state == 'R' || fg_task_is_dead(&stat);
    return (struct fg_state_reading){is_awake ? fg_now() : start, is_awake};
}

static struct fg_totals_reading read_totals(void *context, pid_t pid, pid_t tid)
{
    struct fg_totals_reading reading = {fg_now()};
    /* A kernel that keeps no totals may show zeros. */
    if (!fg_task_read_schedstat(files_of(context, pid, tid), &reading.totals) ||
        reading.totals.timeslices == 0) {
        close_files(context, tid);
        return (struct fg_totals_reading){0};
    }
    reading.end = fg_now();
    return reading;
}

static void add_existing_threads(struct fg_perf_off_cpu *off_cpu)
{
    const struct fg_attachment *attachment = off_cpu->attachment;
    const struct fg_map *processes = &off_cpu->synthesizer->tasks.processes;
    struct fg_ids threads = {0};
    for (size_t index = 0; index < processes->entries.count; index++) {
        pid_t pid = (pid_t)processes->entries.items[index].key;
        if (!fg_list_threads(pid, &threads))
            continue;
        /* Where whole processes are followed, the newest threads have inherited their events. */
        bool is_whole = attachment->scope->threads.count == 0 &&
                        !fg_map_find(&attachment->refused, (uint64_t)pid);
        for (size_t place = 0; place < threads.count; place++)
            if (is_whole || fg_map_find(&attachment->attached, (uint64_t)threads.items[place]))
                fg_switches_add_thread(&off_cpu->tracker, pid, threads.items[place], off_cpu->time);
    }
    FG_ARRAY_FREE(&threads);
}

struct fg_perf_off_cpu *fg_perf_off_cpu_start(const struct fg_source_options *options,
                                              const struct fg_attachment *attachment,
                                              struct fg_synthesizer *synthesizer,
                                              struct fg_feed *feed)
{
    struct fg_perf_off_cpu *off_cpu = FG_NEW(struct fg_perf_off_cpu);
    uint64_t now = fg_now();
    const struct fg_event_spec *spec = attachment->events->spec;
    *off_cpu = (struct fg_perf_off_cpu){
        .tracker = {{options->mode, push, off_cpu},
                    {inspect, read_state, read_totals},
                    {spec->least_period > 0 ? spec->period : 0},
                    .start = options->launch ? 0 : now,
                    .has_wakers = spec->has_wakers},
        .wakers = {attachment->events, &off_cpu->tracker, &synthesizer->tasks, options->log, now},
        .attachment = attachment,
        .events = attachment->events,
        .synthesizer = synthesizer,
        .feed = feed,
        .log = options->log,
        .language = options->language,
        .time = now,
        .interval_start = now,
        .next_flush = now + FG_SECOND,
    };
    fg_raise_priority();
    if (!feed->is_paused)
        add_existing_threads(off_cpu);
    return off_cpu;
}

void fg_perf_off_cpu_pause(struct fg_perf_off_cpu *off_cpu)
{
    off_cpu->inspection_deadline = UINT64_MAX;
    fg_switches_inspect(&off_cpu->tracker, off_cpu->time - FG_LONG_WAIT);
    fg_switches_finish(&off_cpu->tracker, off_cpu->time);
    off_cpu->followed = 0;
    while (off_cpu->files.entries.count > 0)
        close_files(off_cpu, (pid_t)FG_ARRAY_LAST(&off_cpu->files.entries).key);
}

void fg_perf_off_cpu_resume(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    /* The duty cycle may have left them off. */
    fg_event_set_enable(off_cpu->events, FG_PERF_SWITCHES, true);
    fg_switches_restart(&off_cpu->tracker, fg_now());
    off_cpu->time = off_cpu->interval_start = off_cpu->wakers.time = time;
    off_cpu->next_flush = time + FG_SECOND;
    off_cpu->next_inspection = off_cpu->busy_intervals = 0;
    add_existing_threads(off_cpu);
}

void fg_perf_off_cpu_finish(struct fg_perf_off_cpu *off_cpu)
{
    fg_perf_off_cpu_pause(off_cpu);
    off_cpu->feed->totals.cpu_time = off_cpu->tracker.cpu_time;
    fg_map_deinit(&off_cpu->files);
    fg_perf_wakers_deinit(&off_cpu->wakers);
    free(off_cpu);
}

static bool is_thinned(const struct fg_perf_off_cpu *off_cpu)
{
    return off_cpu->events->is_disabled[FG_PERF_DENSE_STACKS];
}

static void count_switch(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    if (time >= off_cpu->window_start + WINDOW) {
        off_cpu->window_start = time;
        off_cpu->in_window = 0;
    }
    off_cpu->next_state = 0;
    if (++off_cpu->in_window > MOST_IN_WINDOW / 2)
        off_cpu->thinning_end = time + THINNING_HOLD;
    if (off_cpu->in_window <= MOST_IN_WINDOW || is_thinned(off_cpu))
        return;
    fg_event_set_enable(off_cpu->events, FG_PERF_DENSE_STACKS, false);
    if (!off_cpu->has_logged_thinning)
        fg_log(off_cpu->log,
               "over %" PRIu64 " switches a second: copying 1 stack in %d, and those of long waits",
               (uint64_t)(MOST_IN_WINDOW * FG_SECOND / WINDOW), FG_THINNED_PERIOD);
    off_cpu->has_logged_thinning = true;
}

static bool is_contended(const struct fg_perf_off_cpu *off_cpu)
{
    return off_cpu->time < off_cpu->tracker.contended_until && !off_cpu->tracker.is_paused;
}

static bool may_follow(const struct fg_perf_off_cpu *off_cpu)
{
    return is_contended(off_cpu) && !off_cpu->skips_following &&
           off_cpu->time >= off_cpu->following_start + FOLLOWING_PERIOD;
}

static void take_switch(struct fg_perf_off_cpu *off_cpu, const struct fg_event *event)
{
    if (event->sample.state != FG_RUNNING)
        count_switch(off_cpu, event->time);
    if (event->tid == off_cpu->followed && event->sample.state != FG_BLOCKED)
        off_cpu->followed = 0;
    fg_switches_take_switch(&off_cpu->tracker, event);
}

static void take_stack(struct fg_perf_off_cpu *off_cpu, const struct fg_event *event)
{
    if (!fg_perf_wakers_cover(&off_cpu->wakers, event))
        return;
    bool is_followed = is_thinned(off_cpu) && off_cpu->awaits_stacks;
    if (is_followed && may_follow(off_cpu)) {
        off_cpu->followed = event->tid;
        off_cpu->following_start = event->time;
    }
    off_cpu->skips_following = rand_r(&off_cpu->seed) % 2;
    fg_switches_take_stack(&off_cpu->tracker, event, is_followed);
}

static void take_side_band(struct fg_perf_off_cpu *off_cpu, const struct fg_event *event)
{
    off_cpu->has_side_band = true;
    fg_switches_take_side_band(&off_cpu->tracker, event);
    if (event->kind == FG_EVENT_EXIT) {
        close_files(off_cpu, event->tid);
        off_cpu->exits_until = event->time + EXIT_HOLD;
    }
}

void fg_perf_off_cpu_take(struct fg_perf_off_cpu *off_cpu, enum fg_perf_role role,
                          enum fg_perf_record_kind kind, const struct fg_event *event)
{
    if (off_cpu->feed->is_paused)
        return;
    if (kind == FG_PERF_SWITCH)
        take_switch(off_cpu, event);
    else if (event->kind != FG_EVENT_SAMPLE)
        take_side_band(off_cpu, event);
    else if (role == FG_PERF_STACKS)
        take_stack(off_cpu, event);
    else
        fg_switches_take_clock(&off_cpu->tracker, event);
}

bool fg_perf_off_cpu_take_waking(struct fg_perf_off_cpu *off_cpu, struct fg_perf_words record,
                                 struct fg_event *event)
{
    return fg_perf_wakers_take(&off_cpu->wakers, record, event);
}

void fg_perf_off_cpu_discount(struct fg_perf_off_cpu *off_cpu, pid_t tid, uint64_t length)
{
    if (length > 0)
        fg_switches_discount(&off_cpu->tracker, tid, length);
}

void fg_perf_off_cpu_overflow(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    if (!off_cpu->has_overflowed)
        fg_switches_skip(&off_cpu->tracker, time, fg_now());
    off_cpu->has_overflowed = true;
}

static uint64_t interval_length(const struct fg_perf_off_cpu *off_cpu)
{
    return FG_MIN(SHORTEST_INTERVAL + off_cpu->tracker.threads.entries.count * INTERVAL_PER_THREAD,
                  LONGEST_INTERVAL);
}

static void end_interval(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    uint64_t rate = fg_switches_end_interval(&off_cpu->tracker, time) * FG_SECOND /
                    (time - off_cpu->interval_start);
    off_cpu->interval_start = time;
    if (rate < BUSY_RATE) {
        off_cpu->busy_intervals -= off_cpu->busy_intervals > 0;
        return;
    }
    off_cpu->busy_intervals = FG_MIN(off_cpu->busy_intervals + 1, 2 * BUSY_INTERVALS);
    if (off_cpu->busy_intervals < BUSY_INTERVALS || !is_thinned(off_cpu))
        return;
    fg_event_set_enable(off_cpu->events, FG_PERF_SWITCHES, false);
    off_cpu->inspection_deadline = UINT64_MAX;
    fg_switches_pause(&off_cpu->tracker, time);
    /* Pause for 2 to 4 intervals, or up to 8 under sustained load, at random to avoid aliasing. */
    uint64_t percent =
        (200 + (uint64_t)rand_r(&off_cpu->seed) % 200) * off_cpu->busy_intervals / BUSY_INTERVALS;
    off_cpu->pause_end = time + interval_length(off_cpu) * percent / 100;
    if (!off_cpu->has_logged_duty_cycle)
        fg_log(off_cpu->log,
               "a thread waits over %d times a second: while that lasts, switches are recorded "
               "only part of the time, and the results are scaled to each thread's whole time",
               BUSY_RATE);
    off_cpu->has_logged_duty_cycle = true;
}

static void run_duty_cycle(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    struct fg_switch_tracker *tracker = &off_cpu->tracker;
    if (tracker->is_paused && time >= off_cpu->pause_end) {
        fg_event_set_enable(off_cpu->events, FG_PERF_SWITCHES, true);
        uint64_t now = fg_now();
        fg_switches_resume(tracker, off_cpu->interval_start, now, interval_length(off_cpu));
        off_cpu->interval_start = now;
    } else if (!tracker->is_paused && time >= off_cpu->interval_start + interval_length(off_cpu)) {
        end_interval(off_cpu, time);
    }
}

static void read_states(struct fg_perf_off_cpu *off_cpu, uint64_t time, bool reads_all)
{
    if (!reads_all && time < off_cpu->next_state)
        return;
    if (!fg_cpu_budget_begin(&off_cpu->state_budget, reads_all ? UINT64_MAX : time))
        return;
    off_cpu->next_state = fg_switches_read_states(&off_cpu->tracker, time, reads_all);
    fg_cpu_budget_end(&off_cpu->state_budget, STATE_PERCENT, STATE_GAP);
}

static void run_inspections(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    struct fg_switch_tracker *tracker = &off_cpu->tracker;
    off_cpu->inspection_deadline = fg_now() + INSPECTION_BUDGET;
    off_cpu->has_inspections_left = false;
    fg_switches_inspect(tracker, time - FG_INSPECTION_AGE);
    unsigned generation = fg_plans_generation(off_cpu->language->plans);
    if (generation != off_cpu->plan_generation &&
        fg_switches_add_language_frames(tracker, off_cpu->language->plans))
        off_cpu->plan_generation = generation;
    off_cpu->next_inspection =
        fg_now() + (off_cpu->has_inspections_left ? FG_MILLISECOND : FG_INSPECTION_PERIOD);
    if (!tracker->has_wakers)
        run_duty_cycle(off_cpu, time);
    /* A fixed period would alias with a cycle of as many waits, so it skips random rounds. */
    bool skips = tracker->is_paused || (is_thinned(off_cpu) && rand_r(&off_cpu->seed) % 4 == 0);
    fg_event_set_enable(off_cpu->events, FG_PERF_STACKS, !skips);
}

void fg_perf_off_cpu_end_round(struct fg_perf_off_cpu *off_cpu, uint64_t time)
{
    struct fg_switch_tracker *tracker = &off_cpu->tracker;
    off_cpu->time = time;
    if (off_cpu->feed->is_paused) {
        fg_queue_publish(off_cpu->feed->queue, time);
        return;
    }
    /* The ring has had room again only since it was released. */
    if (off_cpu->has_overflowed)
        fg_switches_skip(tracker, tracker->start, fg_now());
    off_cpu->has_overflowed = false;
    if (!tracker->is_paused && time > off_cpu->thinning_end)
        fg_event_set_enable(off_cpu->events, FG_PERF_DENSE_STACKS, true);

    fg_switches_read_totals(tracker, time);
    bool flushes = fg_time_flush_is_due(&off_cpu->next_flush, time);
    read_states(off_cpu, time, flushes);
    if (flushes) {
        fg_switches_flush(tracker, time);
        fg_queue_publish_waits(off_cpu->feed->queue, time);
    } else if (off_cpu->has_side_band || time >= off_cpu->next_publishing) {
        fg_queue_publish(off_cpu->feed->queue, time);
        off_cpu->next_publishing =
            time + (uint64_t)fg_publish_milliseconds(off_cpu->language, FG_PUBLISH_MILLISECONDS) *
                       FG_MILLISECOND / 2;
    }
    off_cpu->has_side_band = false;
    if (time >= off_cpu->next_inspection)
        run_inspections(off_cpu, time);
    if (tracker->has_wakers)
        fg_perf_wakers_end_round(&off_cpu->wakers, time);
    if (time > off_cpu->following_start + FG_BRIEF_SLEEP)
        off_cpu->followed = 0;
    off_cpu->awaits_stacks = may_follow(off_cpu);
    if (off_cpu->followed)
        nanosleep(&(struct timespec){.tv_nsec = FOLLOWING_GAP}, NULL);
}

bool fg_perf_off_cpu_awaits_stacks(const struct fg_perf_off_cpu *off_cpu)
{
    return !is_thinned(off_cpu) || off_cpu->awaits_stacks;
}

int fg_perf_off_cpu_timeout(const struct fg_perf_off_cpu *off_cpu)
{
    if (off_cpu->feed->is_paused)
        return FG_PUBLISH_MILLISECONDS;
    uint64_t due = off_cpu->followed ? 0 : off_cpu->next_flush;
    if (off_cpu->has_inspections_left || is_thinned(off_cpu) ||
        off_cpu->plan_generation != fg_plans_generation(off_cpu->language->plans))
        due = FG_MIN(due, off_cpu->next_inspection);
    /* Each of our own wakeups on a busy CPU lets the scheduler choose again, which shortens the
     * very waits that are measured. So states get rounds of their own only where totals fall short.
     */
    if (is_contended(off_cpu) && (is_thinned(off_cpu) || off_cpu->time < off_cpu->exits_until))
        due = FG_MIN(due, FG_MAX(off_cpu->next_state, off_cpu->state_budget.due_time));
    uint64_t now = fg_now();
    return due > now ? (int)((due - now - 1) / FG_MILLISECOND + 1) : 0;
}
