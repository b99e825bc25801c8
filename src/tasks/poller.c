#include "fg/tasks/poller.h"

#include "fg/tasks/poller_events.h"
#include "members.h"

/* So few threads are all polled every time. */
#define FEW_THREADS 32

/* Of more, one that has not run for this long is left out until its process uses CPU time that the
 * others do not account for. */
#define IDLE_AFTER (2 * FG_SECOND)
#define NOTABLE_TIME ((int64_t)FG_MILLISECOND / 2)

/* The longest scheduler tick, and so the most by which a reading lags. */
#define LONGEST_TICK (10 * FG_MILLISECOND)

/* The shares of a CPU that the chores may take, and their least rests. */
#define SEARCH_PERCENT 4
#define CLOCK_PERCENT 4
#define OBSERVED_CLOCK_PERCENT 1 /* an observer has its own work to pay for */
#define OBSERVED_CLOCK_REST_PER_THREAD (75 * FG_MICROSECOND)
#define SWEEP_PERCENT 1
#define SWEEP_REST (50 * FG_MILLISECOND)
#define SWEEP_REST_PER_THREAD (200 * FG_MICROSECOND)

/* A thread that calls exec takes over the main thread's id, whose totals then jump. */
static uint64_t growth(uint64_t before, uint64_t after, uint64_t most)
{
    return after > before ? FG_MIN(after - before, most) : 0;
}

static void list_as_active(struct fg_poller *census, struct fg_polled_thread *thread)
{
    if (!thread->is_listed)
        FG_ARRAY_PUSH(&census->active, thread->files.tid);
    thread->is_listed = true;
}

static void note_activity(struct fg_poller *census, struct fg_polled_thread *thread, uint64_t now)
{
    thread->active_time = now;
    list_as_active(census, thread);
}

static void note_reading(struct fg_poller *census, struct fg_polled_thread *thread, uint64_t now)
{
    thread->read_time = now;
    if (census->observer.take_reading)
        census->observer.take_reading(census->observer.context, thread);
}

bool fg_poller_read_schedstat(struct fg_poller *census, struct fg_polled_thread *thread)
{
    struct fg_schedstat schedule;
    if (!fg_task_read_schedstat(&thread->files, &schedule))
        return false;
    uint64_t now = fg_now();
    uint64_t used =
        growth(thread->schedstat.running, schedule.running, now - thread->read_time + LONGEST_TICK);
    thread->used += used;
    thread->waited += growth(thread->schedstat.waiting, schedule.waiting, UINT64_MAX);
    thread->process->unexplained -= (int64_t)used;
    if (!thread->process->is_whole)
        census->seen_time += used;
    if (used > 0)
        note_activity(census, thread, now);
    thread->process->read_running += schedule.running - thread->schedstat.running;
    thread->schedstat = schedule;
    note_reading(census, thread, now);
    return true;
}

bool fg_poller_read_stat(struct fg_poller *census, struct fg_polled_thread *thread)
{
    struct fg_polled_process *process = thread->process;
    uint64_t faults = thread->stat.faults;
    if (!fg_task_read_stat(&thread->files, &thread->stat))
        return false;
    process->may_have_new_code |= thread->stat.faults != faults;
    if (thread->stat.state == 'R')
        note_activity(census, thread, fg_now());
    uint64_t reaped = growth(process->children_time, thread->stat.children_time, UINT64_MAX);
    process->children_time += reaped;
    if (process->is_root)
        census->family_time += (int64_t)reaped;
    return true;
}

static void read_clock(struct fg_poller *census, struct fg_polled_process *process)
{
    uint64_t used = growth(process->clock_time, fg_clock_read(process->clock), UINT64_MAX);
    process->clock_time += used;
    process->unexplained += (int64_t)used;
    if (process->is_whole)
        census->seen_time += used;
    if (process->is_root)
        census->family_time += (int64_t)used;
}

/* What was used before the recording began does not count, even once a parent inherits it. */
static void start_from_zero(struct fg_poller *census)
{
    for (size_t index = 0; index < census->threads.entries.count; index++) {
        struct fg_polled_thread *thread = census->threads.entries.items[index].pointer;
        fg_poller_read_schedstat(census, thread);
        thread->used = 0;
        thread->waited = 0;
        thread->active_time = 0;
        if (!fg_poller_read_stat(census, thread) || fg_task_is_dead(&thread->stat))
            continue;
        if (!thread->process->is_announced)
            fg_poller_synthesize_maps(census, thread, fg_now());
    }
    int64_t earlier_time = 0;
    for (size_t index = 0; index < census->processes.entries.count; index++) {
        struct fg_polled_process *process = census->processes.entries.items[index].pointer;
        const struct fg_polled_thread *leader = fg_poller_thread(census, process->pid);
        read_clock(census, process);
        process->unexplained = 0;
        process->is_root =
            process->is_whole && leader && !fg_members_process(census, leader->stat.parent);
        if (!process->is_root)
            earlier_time += (int64_t)(process->clock_time + process->children_time);
    }
    census->seen_time = 0;
    census->family_time = -earlier_time;
}

void fg_poller_init(struct fg_poller *census, const struct fg_scope *scope, struct fg_queue *queue)
{
    *census = (struct fg_poller){.queue = queue, .recorder = scope->recorder};
    fg_members_init(census, scope);
    start_from_zero(census);
}

void fg_poller_deinit(struct fg_poller *census)
{
    fg_members_deinit(census);
    FG_ARRAY_FREE(&census->active);
}

static bool is_active(const struct fg_poller *census, const struct fg_polled_thread *thread,
                      uint64_t now)
{
    return census->threads.entries.count <= FEW_THREADS ||
           (thread->active_time > 0 && thread->active_time + IDLE_AFTER > now);
}

/* A main thread that has exited is kept while others live, since one may exec and take its id. */
static bool has_ended(struct fg_poller *census, struct fg_polled_thread *thread)
{
    if (!fg_poller_read_stat(census, thread))
        return true;
    return fg_task_is_dead(&thread->stat) &&
           (thread->stat.thread_count <= 1 || !thread->process->is_whole);
}

static void poll_thread(struct fg_poller *census, struct fg_polled_thread *thread,
                        bool may_be_zombie)
{
    if (fg_poller_read_schedstat(census, thread) && !(may_be_zombie && has_ended(census, thread)))
        return;
    if (thread->files.lacks_resources)
        return;
    if (census->observer.take_departure)
        census->observer.take_departure(census->observer.context, thread);
    fg_poller_thread_exit(census, thread);
    fg_members_remove_thread(census, thread);
}

/* Takes the threads that have gone or become idle off the list. */
static void prune_active(struct fg_poller *census, uint64_t now)
{
    size_t kept = 0;
    for (size_t index = 0; index < census->active.count; index++) {
        struct fg_polled_thread *thread = fg_poller_thread(census, census->active.items[index]);
        if (!thread)
            continue;
        thread->is_listed = is_active(census, thread, now);
        if (thread->is_listed)
            census->active.items[kept++] = thread->files.tid;
    }
    census->active.count = kept;
    if (census->threads.entries.count <= FEW_THREADS)
        for (size_t index = 0; index < census->threads.entries.count; index++)
            list_as_active(census, census->threads.entries.items[index].pointer);
}

static bool is_leader(const struct fg_polled_thread *thread)
{
    return thread->files.tid == thread->process->pid;
}

static uint64_t excess_of(const struct fg_polled_process *process)
{
    return process->sweep_clock_time - process->read_running;
}

/* A process's clock is the sum of its threads' totals. If it has moved by exactly as much as those
 * that were read, none of the others has run. */
static void sweep_idle_threads(struct fg_poller *census, uint64_t now)
{
    const struct fg_map *processes = &census->processes;
    for (size_t index = 0; index < processes->entries.count; index++) {
        struct fg_polled_process *process = processes->entries.items[index].pointer;
        process->sweep_clock_time =
            process->thread_count > FEW_THREADS ? fg_clock_read(process->clock) : 0;
        process->is_still =
            process->sweep_clock_time != 0 && excess_of(process) == process->swept_excess;
    }
    for (size_t index = census->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = census->threads.entries.items[index].pointer;
        if (thread->is_listed || is_leader(thread))
            continue;
        if (thread->process->is_still)
            note_reading(census, thread, now);
        else
            poll_thread(census, thread, false);
    }
    for (size_t index = 0; index < processes->entries.count; index++) {
        struct fg_polled_process *process = processes->entries.items[index].pointer;
        process->swept_excess = excess_of(process);
    }
}

void fg_poller_sweep(struct fg_poller *census)
{
    fg_cpu_budget_begin(&census->sweeping, UINT64_MAX);
    uint64_t now = fg_now();
    for (size_t index = census->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = census->threads.entries.items[index].pointer;
        if (thread->is_listed || is_leader(thread))
            poll_thread(census, thread, is_leader(thread));
    }
    sweep_idle_threads(census, now);
    prune_active(census, now);
    uint64_t rest = SWEEP_REST + census->threads.entries.count * SWEEP_REST_PER_THREAD;
    fg_cpu_budget_end(&census->sweeping, SWEEP_PERCENT, rest);
}

/* Returns whether some process's idle threads should be searched. */
static bool poll_processes(struct fg_poller *census)
{
    bool is_any_searched = false;
    for (size_t index = census->processes.entries.count; index-- > 0;) {
        struct fg_polled_process *process = census->processes.entries.items[index].pointer;
        read_clock(census, process);
        if (process->inspector && !fg_members_process(census, process->inspector))
            process->inspector = 0;
        process->is_searched = process->unexplained >= NOTABLE_TIME;
        is_any_searched |= process->is_searched;
        if (process->thread_count == 0) {
            fg_poller_process_exit(census, process);
            fg_members_remove_process(census, process);
        }
    }
    return is_any_searched;
}

static void search_idle_threads(struct fg_poller *census)
{
    for (size_t index = census->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = census->threads.entries.items[index].pointer;
        if (!thread->is_listed && thread->process->is_searched)
            poll_thread(census, thread, false);
    }
    /* What is left was used by threads that have gone. */
    for (size_t index = 0; index < census->processes.entries.count; index++) {
        struct fg_polled_process *process = census->processes.entries.items[index].pointer;
        process->unexplained = FG_MIN(process->unexplained, 0);
    }
}

/* To read a process's clock, the kernel goes through all its threads. */
static bool poll_processes_if_due(struct fg_poller *census, uint64_t now)
{
    if (census->threads.entries.count <= FEW_THREADS)
        return poll_processes(census);
    if (!fg_cpu_budget_begin(&census->clocking, now))
        return false;
    bool is_any_searched = poll_processes(census);
    if (census->observer.take_reading)
        fg_cpu_budget_end(&census->clocking, OBSERVED_CLOCK_PERCENT,
                          census->threads.entries.count * OBSERVED_CLOCK_REST_PER_THREAD);
    else
        fg_cpu_budget_end(&census->clocking, CLOCK_PERCENT, 0);
    return is_any_searched;
}

void fg_poller_poll(struct fg_poller *census)
{
    uint64_t now = fg_now();
    if (now >= census->sweeping.due_time)
        fg_poller_sweep(census);
    fg_poller_add_new_threads(census);
    for (size_t index = 0; index < census->active.count; index++) {
        struct fg_polled_thread *thread = fg_poller_thread(census, census->active.items[index]);
        if (thread)
            poll_thread(census, thread, false);
    }
    if (poll_processes_if_due(census, now) && fg_cpu_budget_begin(&census->searching, now)) {
        search_idle_threads(census);
        fg_cpu_budget_end(&census->searching, SEARCH_PERCENT, 0);
    }
    prune_active(census, now);
}

uint64_t fg_poller_cpu_time(struct fg_poller *census)
{
    fg_poller_sweep(census);
    poll_processes(census);
    /* The first misses brief processes, and the second those that nobody has waited for. */
    return (uint64_t)FG_MAX((int64_t)census->seen_time, census->family_time);
}
