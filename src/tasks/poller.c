/* Follows threads through /proc, at a cost that stays low with thousands of idle ones.
 *
 * Each poll finds new threads (see new_ids.c), and reads the schedstat of the active threads only:
 * among more than FEW_THREADS, those that have run in the last IDLE_AFTER. An idle thread that
 * wakes is found in one of two ways:
 *
 *   search  When a process's CPU clock shows time that none of its active threads accounts for, its
 *           idle threads are read.
 *   sweep   Now and then all threads are read, which also finds those that have exited.
 *
 * Searches, sweeps, the reading of process clocks and the listing of /proc each have a budget of
 * CPU time. So with many threads they come less often, and a wakeup may be noticed some tenths of a
 * second late. A process that lives for less than the gap between polls may be missed. */
#include "fg/tasks/poller.h"

#include <unistd.h>

#define FEW_THREADS 32
#define IDLE_AFTER (2 * FG_SECOND)
#define SEARCH_THRESHOLD ((int64_t)FG_MILLISECOND / 2)

/* The longest scheduler tick, and so the most by which a reading lags. */
#define LONGEST_TICK (10 * FG_MILLISECOND)

/* The share of a CPU that each periodic job may take, and its shortest interval. */
#define LISTING_PERCENT 1
#define LISTING_INTERVAL FG_SECOND
#define SEARCH_PERCENT 4
#define CLOCK_PERCENT 4
#define OBSERVED_CLOCK_PERCENT 1 /* lower, since the off-CPU poller uses CPU too */
#define OBSERVED_CLOCK_INTERVAL_PER_THREAD (75 * FG_MICROSECOND)
#define SWEEP_PERCENT 1
#define SWEEP_INTERVAL (50 * FG_MILLISECOND)
#define SWEEP_INTERVAL_PER_THREAD (200 * FG_MICROSECOND)

/* A thread that calls exec takes over the leader's id, whose totals then jump. */
static uint64_t growth(uint64_t before, uint64_t after, uint64_t most)
{
    return after > before ? FG_MIN(after - before, most) : 0;
}

static void add_to_active_list(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    if (!thread->is_in_active_list)
        FG_ARRAY_PUSH(&poller->active, thread->files.tid);
    thread->is_in_active_list = true;
}

static void mark_active(struct fg_poller *poller, struct fg_polled_thread *thread, uint64_t now)
{
    thread->active_time = now;
    add_to_active_list(poller, thread);
}

static void finish_reading(struct fg_poller *poller, struct fg_polled_thread *thread, uint64_t now)
{
    thread->read_time = now;
    if (poller->observer.after_schedstat)
        poller->observer.after_schedstat(poller->observer.context, thread);
}

bool fg_poller_read_schedstat(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    struct fg_schedstat schedstat;
    if (!fg_task_read_schedstat(&thread->files, &schedstat))
        return false;
    uint64_t now = fg_now();
    uint64_t used = growth(thread->schedstat.running, schedstat.running,
                           now - thread->read_time + LONGEST_TICK);
    thread->cpu_time += used;
    thread->runqueue_time += growth(thread->schedstat.waiting, schedstat.waiting, UINT64_MAX);
    thread->process->unattributed_time -= (int64_t)used;
    if (!thread->process->is_whole)
        poller->polled_time += used;
    if (used > 0)
        mark_active(poller, thread, now);
    thread->process->threads_time += schedstat.running - thread->schedstat.running;
    thread->schedstat = schedstat;
    finish_reading(poller, thread, now);
    return true;
}

bool fg_poller_read_stat(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    struct fg_polled_process *process = thread->process;
    if (!fg_task_read_stat(&thread->files, &thread->stat))
        return false;
    if (thread->stat.state == 'R')
        mark_active(poller, thread, fg_now());
    uint64_t reaped = growth(process->children_time, thread->stat.children_time, UINT64_MAX);
    process->children_time += reaped;
    if (process->is_root)
        poller->roots_time += (int64_t)reaped;
    return true;
}

static void read_clock(struct fg_poller *poller, struct fg_polled_process *process)
{
    uint64_t used = growth(process->clock_time, fg_clock_read(process->clock), UINT64_MAX);
    process->clock_time += used;
    process->clock_read_time = fg_now();
    process->unattributed_time = FG_MAX(process->unattributed_time + (int64_t)used, 0);
    if (process->is_whole)
        poller->polled_time += used;
    if (process->is_root)
        poller->roots_time += (int64_t)used;
}

bool fg_poller_has_unread_time(struct fg_poller *poller, struct fg_polled_process *process,
                               uint64_t time)
{
    if (process->clock_read_time < time)
        read_clock(poller, process);
    return process->unattributed_time > 0;
}

void fg_poller_clear_unread_time(struct fg_poller *poller, uint64_t time)
{
    for (size_t index = 0; index < poller->tasks.processes.entries.count; index++) {
        struct fg_polled_process *process = poller->tasks.processes.entries.items[index].pointer;
        if (process->clock_read_time >= time)
            process->unattributed_time = FG_MIN(process->unattributed_time, 0);
    }
}

static struct fg_polled_process *add_process(struct fg_poller *poller, pid_t pid, bool is_whole)
{
    struct fg_polled_process *process = fg_poller_process(poller, pid);
    clockid_t clock = 0;
    if (process || pid <= 0 || pid == getpid() || pid == poller->recorder ||
        clock_getcpuclockid(pid, &clock) != 0)
        return process;
    process = (struct fg_polled_process *)fg_tasks_add(&poller->tasks, pid);
    process->is_whole = is_whole;
    process->clock = clock;
    return process;
}

static void detect_leak_checker(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    if (!fg_poller_read_stat(poller, thread) || !thread->stat.has_no_exit_signal)
        return;
    struct fg_polled_process *parent = fg_poller_process(poller, thread->stat.parent);
    /* A leader that has exited shows no image. */
    if (parent && (parent->image == thread->stat.exec_fingerprint ||
                   fg_exec_fingerprint(parent->task.pid) == thread->stat.exec_fingerprint))
        parent->leak_checker = thread->process->task.pid;
}

static void add_thread(struct fg_poller *poller, struct fg_polled_process *process, pid_t tid)
{
    if (!process || fg_poller_thread(poller, tid))
        return;
    struct fg_polled_thread *thread =
        (struct fg_polled_thread *)fg_tasks_add_thread(&poller->tasks, &process->task, tid);
    thread->process = process;
    thread->files = fg_task_files_of(process->task.pid, tid);
    mark_active(poller, thread, fg_now());
    fg_map_put(&poller->threads, (uint64_t)tid)->pointer = thread;
    if (tid == process->task.pid)
        detect_leak_checker(poller, thread);
}

static void remove_thread(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    fg_map_remove(&poller->threads, (uint64_t)thread->task.tid);
    fg_task_files_close(&thread->files);
    free(thread->source_data);
    fg_process_remove_thread(&thread->process->task, &thread->task);
}

/* Adds the processes, their descendants, and all their threads. */
static void add_process_trees(struct fg_poller *poller, struct fg_ids *pids)
{
    struct fg_ids tids = {0};
    if (pids->count > 0)
        fg_add_descendants(pids);
    for (size_t index = 0; index < pids->count; index++) {
        struct fg_polled_process *process = add_process(poller, pids->items[index], true);
        fg_list_threads(pids->items[index], &tids);
        for (size_t position = 0; position < tids.count; position++)
            add_thread(poller, process, tids.items[position]);
    }
    FG_ARRAY_FREE(&tids);
}

static void list_process_trees(struct fg_poller *poller)
{
    struct fg_ids pids = {0};
    for (size_t index = 0; index < poller->tasks.processes.entries.count; index++) {
        const struct fg_polled_process *process =
            poller->tasks.processes.entries.items[index].pointer;
        if (process->is_whole)
            FG_ARRAY_PUSH(&pids, process->task.pid);
    }
    if (poller->launch)
        fg_launch_add_orphans(poller->launch, &pids);
    add_process_trees(poller, &pids);
    FG_ARRAY_FREE(&pids);
}

void fg_poller_follow_orphans(struct fg_poller *poller, const struct fg_launch *launch)
{
    poller->launch = launch;
    list_process_trees(poller);
}

void fg_poller_add_new_threads(struct fg_poller *poller)
{
    bool is_complete = fg_new_ids_poll(&poller->new_ids);
    for (size_t index = 0; index < poller->new_ids.found.count; index++) {
        struct fg_new_thread found = poller->new_ids.found.items[index];
        const struct fg_polled_process *relative = fg_poller_process(poller, found.pid);
        if (!relative)
            relative = fg_poller_process(poller, found.parent);
        bool is_orphan = !relative && poller->launch &&
                         fg_launch_is_orphan(poller->launch, found.pid, found.parent);
        if (is_orphan || (relative && relative->is_whole))
            add_thread(poller, add_process(poller, found.pid, true), found.tid);
    }
    /* List even if no id was missed, in case a thread took long to appear in /proc. */
    poller->has_missed_ids |= !is_complete;
    uint64_t advance = poller->has_missed_ids ? LISTING_INTERVAL : 0;
    if (fg_cpu_budget_begin(&poller->listing_budget, fg_now() + advance)) {
        list_process_trees(poller);
        poller->has_missed_ids = false;
        fg_cpu_budget_end(&poller->listing_budget, LISTING_PERCENT, 0);
        poller->listing_budget.due_time += LISTING_INTERVAL;
    }
}

/* CPU time used before the recording began does not count, even once a parent inherits it. */
static void start_from_zero(struct fg_poller *poller)
{
    for (size_t index = 0; index < poller->threads.entries.count; index++) {
        struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        fg_poller_read_schedstat(poller, thread);
        thread->cpu_time = 0;
        thread->runqueue_time = 0;
        thread->active_time = 0;
        if (!fg_poller_read_stat(poller, thread) || fg_task_is_dead(&thread->stat))
            continue;
        if (!thread->process->has_exec_event)
            fg_poller_synthesize_maps(poller, thread, fg_now());
    }
    int64_t earlier_time = 0;
    for (size_t index = 0; index < poller->tasks.processes.entries.count; index++) {
        struct fg_polled_process *process = poller->tasks.processes.entries.items[index].pointer;
        const struct fg_polled_thread *leader = fg_poller_thread(poller, process->task.pid);
        read_clock(poller, process);
        process->unattributed_time = 0;
        process->is_root =
            process->is_whole && leader && !fg_poller_process(poller, leader->stat.parent);
        if (!process->is_root)
            earlier_time += (int64_t)(process->clock_time + process->children_time);
    }
    poller->polled_time = 0;
    poller->roots_time = -earlier_time;
}

void fg_poller_init(struct fg_poller *poller, const struct fg_scope *scope, struct fg_queue *queue)
{
    *poller = (struct fg_poller){
        .queue = queue,
        .tasks = {sizeof(struct fg_polled_process), sizeof(struct fg_polled_thread)},
        .recorder = scope->recorder,
        .listing_budget.due_time = fg_now() + LISTING_INTERVAL,
    };
    fg_new_ids_init(&poller->new_ids);
    for (size_t index = 0; index < scope->processes.count; index++)
        add_process(poller, scope->processes.items[index], true);
    list_process_trees(poller);
    for (size_t index = 0; index < scope->threads.count; index++) {
        pid_t tid = scope->threads.items[index];
        add_thread(poller, add_process(poller, fg_process_of(tid), false), tid);
    }
    start_from_zero(poller);
}

void fg_poller_deinit(struct fg_poller *poller)
{
    while (poller->threads.entries.count > 0)
        remove_thread(poller, FG_ARRAY_LAST(&poller->threads.entries).pointer);
    fg_map_deinit(&poller->threads);
    fg_tasks_deinit(&poller->tasks);
    fg_new_ids_deinit(&poller->new_ids);
    FG_ARRAY_FREE(&poller->active);
}

static bool is_active(const struct fg_poller *poller, const struct fg_polled_thread *thread,
                      uint64_t now)
{
    return poller->threads.entries.count <= FEW_THREADS ||
           (thread->active_time > 0 && thread->active_time + IDLE_AFTER > now);
}

/* A leader that has exited is kept while others live, since one may exec and take its id. */
static bool has_exited(struct fg_poller *poller, struct fg_polled_thread *thread)
{
    if (!fg_poller_read_stat(poller, thread))
        return true;
    return fg_task_is_dead(&thread->stat) &&
           (thread->stat.thread_count <= 1 || !thread->process->is_whole);
}

static bool is_leader(const struct fg_polled_thread *thread)
{
    return thread->files.tid == thread->process->task.pid;
}

static void push_exit(struct fg_poller *poller, pid_t pid, pid_t tid)
{
    fg_queue_push(poller->queue, &(struct fg_event){FG_EVENT_EXIT, fg_now(), pid, tid});
}

static void poll_thread(struct fg_poller *poller, struct fg_polled_thread *thread,
                        bool may_be_zombie)
{
    if (fg_poller_read_schedstat(poller, thread) && !(may_be_zombie && has_exited(poller, thread)))
        return;
    if (thread->files.lacks_resources)
        return;
    if (poller->observer.before_removal)
        poller->observer.before_removal(poller->observer.context, thread);
    /* The record loop drops a process with the last thread that has had an event, so the leader's
     * exit waits for the end of the process. */
    if (thread->task.name && !is_leader(thread))
        push_exit(poller, thread->files.pid, thread->files.tid);
    remove_thread(poller, thread);
}

/* Takes the threads that have exited or become idle off the list. */
static void prune_active(struct fg_poller *poller, uint64_t now)
{
    size_t kept = 0;
    for (size_t index = 0; index < poller->active.count; index++) {
        struct fg_polled_thread *thread = fg_poller_thread(poller, poller->active.items[index]);
        if (!thread)
            continue;
        thread->is_in_active_list = is_active(poller, thread, now);
        if (thread->is_in_active_list)
            poller->active.items[kept++] = thread->files.tid;
    }
    poller->active.count = kept;
    if (poller->threads.entries.count <= FEW_THREADS)
        for (size_t index = 0; index < poller->threads.entries.count; index++)
            add_to_active_list(poller, poller->threads.entries.items[index].pointer);
}

static uint64_t excess_of(const struct fg_polled_process *process)
{
    return process->sweep_clock_time - process->threads_time;
}

/* A process's clock is the sum of its threads' totals. If it has moved by exactly as much as those
 * that were read, none of the others has run. */
static void sweep_idle_threads(struct fg_poller *poller, uint64_t now)
{
    const struct fg_map *processes = &poller->tasks.processes;
    for (size_t index = 0; index < processes->entries.count; index++) {
        struct fg_polled_process *process = processes->entries.items[index].pointer;
        process->sweep_clock_time =
            process->task.threads.entries.count > FEW_THREADS ? fg_clock_read(process->clock) : 0;
        process->skips_idle_threads =
            process->sweep_clock_time != 0 && excess_of(process) == process->sweep_excess;
    }
    for (size_t index = poller->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        if (thread->is_in_active_list || is_leader(thread))
            continue;
        if (thread->process->skips_idle_threads)
            finish_reading(poller, thread, now);
        else
            poll_thread(poller, thread, false);
    }
    for (size_t index = 0; index < processes->entries.count; index++) {
        struct fg_polled_process *process = processes->entries.items[index].pointer;
        process->sweep_excess = excess_of(process);
    }
}

void fg_poller_sweep(struct fg_poller *poller)
{
    fg_cpu_budget_begin(&poller->sweep_budget, UINT64_MAX);
    uint64_t now = fg_now();
    for (size_t index = poller->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        if (thread->is_in_active_list || is_leader(thread))
            poll_thread(poller, thread, is_leader(thread));
    }
    sweep_idle_threads(poller, now);
    prune_active(poller, now);
    uint64_t interval = SWEEP_INTERVAL + poller->threads.entries.count * SWEEP_INTERVAL_PER_THREAD;
    fg_cpu_budget_end(&poller->sweep_budget, SWEEP_PERCENT, interval);
}

/* Returns whether some process's idle threads should be searched. */
static bool poll_processes(struct fg_poller *poller)
{
    bool needs_search = false;
    for (size_t index = poller->tasks.processes.entries.count; index-- > 0;) {
        struct fg_polled_process *process = poller->tasks.processes.entries.items[index].pointer;
        read_clock(poller, process);
        if (process->leak_checker && !fg_poller_process(poller, process->leak_checker))
            process->leak_checker = 0;
        process->needs_search = process->unattributed_time >= SEARCH_THRESHOLD;
        needs_search |= process->needs_search;
        if (process->task.threads.entries.count == 0) {
            if (process->has_exec_event && !process->is_delegated)
                push_exit(poller, process->task.pid, process->task.pid);
            fg_tasks_remove(&poller->tasks, &process->task);
        }
    }
    return needs_search;
}

static void search_idle_threads(struct fg_poller *poller)
{
    for (size_t index = poller->threads.entries.count; index-- > 0;) {
        struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        if (!thread->is_in_active_list && thread->process->needs_search)
            poll_thread(poller, thread, false);
    }
    fg_poller_clear_unread_time(poller, 0);
}

/* To read a process's clock, the kernel goes through all its threads. */
static bool poll_processes_if_due(struct fg_poller *poller, uint64_t now)
{
    if (poller->threads.entries.count <= FEW_THREADS)
        return poll_processes(poller);
    if (!fg_cpu_budget_begin(&poller->clock_budget, now))
        return false;
    bool needs_search = poll_processes(poller);
    if (poller->observer.after_schedstat)
        fg_cpu_budget_end(&poller->clock_budget, OBSERVED_CLOCK_PERCENT,
                          poller->threads.entries.count * OBSERVED_CLOCK_INTERVAL_PER_THREAD);
    else
        fg_cpu_budget_end(&poller->clock_budget, CLOCK_PERCENT, 0);
    return needs_search;
}

void fg_poller_poll(struct fg_poller *poller)
{
    uint64_t now = fg_now();
    if (now >= poller->sweep_budget.due_time)
        fg_poller_sweep(poller);
    fg_poller_add_new_threads(poller);
    for (size_t index = 0; index < poller->active.count; index++) {
        struct fg_polled_thread *thread = fg_poller_thread(poller, poller->active.items[index]);
        if (thread)
            poll_thread(poller, thread, false);
    }
    if (poll_processes_if_due(poller, now) && fg_cpu_budget_begin(&poller->search_budget, now)) {
        search_idle_threads(poller);
        fg_cpu_budget_end(&poller->search_budget, SEARCH_PERCENT, 0);
    }
    prune_active(poller, now);
}

uint64_t fg_poller_cpu_time(struct fg_poller *poller)
{
    fg_poller_sweep(poller);
    poll_processes(poller);
    /* `polled_time` misses brief processes, and `roots_time` those that have not been reaped. */
    return (uint64_t)FG_MAX((int64_t)poller->polled_time, poller->roots_time);
}

uint64_t fg_poller_family_time(const struct fg_poller *poller)
{
    uint64_t total = 0;
    for (size_t index = 0; index < poller->tasks.processes.entries.count; index++) {
        const struct fg_polled_process *process =
            poller->tasks.processes.entries.items[index].pointer;
        total += process->is_whole ? process->clock_time + process->children_time : 0;
    }
    return total;
}
