#include "members.h"

#include <unistd.h>

#include "fg/os/procfs.h"

/* The share of a CPU that listing every process may take, and its least rest. */
#define LISTING_PERCENT 1
#define LISTING_REST FG_SECOND

struct fg_polled_thread *fg_poller_thread(const struct fg_poller *census, pid_t tid)
{
    return fg_map_pointer(&census->threads, (uint64_t)tid);
}

struct fg_polled_process *fg_members_process(const struct fg_poller *census, pid_t pid)
{
    return fg_map_pointer(&census->processes, (uint64_t)pid);
}

static struct fg_polled_process *add_process(struct fg_poller *census, pid_t pid, bool is_whole)
{
    struct fg_polled_process *process = fg_members_process(census, pid);
    clockid_t clock = 0;
    if (process || pid <= 0 || pid == getpid() || pid == census->recorder ||
        clock_getcpuclockid(pid, &clock) != 0)
        return process;
    process = FG_NEW(struct fg_polled_process);
    *process = (struct fg_polled_process){.pid = pid, .is_whole = is_whole, .clock = clock};
    fg_map_put(&census->processes, (uint64_t)pid)->pointer = process;
    return process;
}

static void note_inspector(struct fg_poller *census, struct fg_polled_thread *thread)
{
    if (!fg_poller_read_stat(census, thread) || !thread->stat.has_no_exit_signal)
        return;
    struct fg_polled_process *parent = fg_members_process(census, thread->stat.parent);
    /* A main thread that has exited shows no image. */
    if (parent && (parent->image == thread->stat.image ||
                   fg_process_image(parent->pid) == thread->stat.image))
        parent->inspector = thread->process->pid;
}

static void add_thread(struct fg_poller *census, struct fg_polled_process *process, pid_t tid)
{
    if (!process || fg_poller_thread(census, tid))
        return;
    struct fg_polled_thread *thread = FG_NEW(struct fg_polled_thread);
    thread->process = process;
    thread->files = fg_task_files_of(process->pid, tid);
    thread->active_time = fg_now();
    thread->is_listed = true;
    FG_ARRAY_PUSH(&census->active, tid);
    process->thread_count++;
    fg_map_put(&census->threads, (uint64_t)tid)->pointer = thread;
    if (tid == process->pid)
        note_inspector(census, thread);
}

void fg_members_remove_thread(struct fg_poller *census, struct fg_polled_thread *thread)
{
    thread->process->thread_count--;
    fg_map_remove(&census->threads, (uint64_t)thread->files.tid);
    fg_task_files_close(&thread->files);
    free(thread->note);
    free(thread);
}

void fg_members_remove_process(struct fg_poller *census, struct fg_polled_process *process)
{
    fg_map_remove(&census->processes, (uint64_t)process->pid);
    fg_maps_snapshot_deinit(&process->maps);
    free(process);
}

/* Adds the processes, their descendants, and all their threads. */
static void add_families(struct fg_poller *census, struct fg_ids *pids)
{
    struct fg_ids tids = {0};
    if (pids->count > 0)
        fg_add_descendants(pids);
    for (size_t index = 0; index < pids->count; index++) {
        struct fg_polled_process *process = add_process(census, pids->items[index], true);
        fg_list_threads(pids->items[index], &tids);
        for (size_t position = 0; position < tids.count; position++)
            add_thread(census, process, tids.items[position]);
    }
    FG_ARRAY_FREE(&tids);
}

static void list_families(struct fg_poller *census)
{
    struct fg_ids pids = {0};
    for (size_t index = 0; index < census->processes.entries.count; index++) {
        const struct fg_polled_process *process = census->processes.entries.items[index].pointer;
        if (process->is_whole)
            FG_ARRAY_PUSH(&pids, process->pid);
    }
    if (census->launch)
        fg_launch_add_orphans(census->launch, &pids);
    add_families(census, &pids);
    FG_ARRAY_FREE(&pids);
}

void fg_poller_follow_orphans(struct fg_poller *census, const struct fg_launch *launch)
{
    census->launch = launch;
    list_families(census);
}

void fg_poller_add_new_threads(struct fg_poller *census)
{
    bool is_complete = fg_births_poll(&census->births);
    for (size_t index = 0; index < census->births.found.count; index++) {
        struct fg_birth birth = census->births.found.items[index];
        const struct fg_polled_process *kin = fg_members_process(census, birth.pid);
        if (!kin)
            kin = fg_members_process(census, birth.parent);
        if (kin ? kin->is_whole
                : census->launch && fg_launch_is_orphan(census->launch, birth.pid, birth.parent))
            add_thread(census, add_process(census, birth.pid, true), birth.tid);
    }
    /* Now and then even so, for a thread that took long to be made. */
    census->has_missed_births |= !is_complete;
    uint64_t haste = census->has_missed_births ? LISTING_REST : 0;
    if (fg_cpu_budget_begin(&census->listing, fg_now() + haste)) {
        list_families(census);
        census->has_missed_births = false;
        fg_cpu_budget_end(&census->listing, LISTING_PERCENT, 0);
        census->listing.due_time += LISTING_REST;
    }
}

void fg_members_init(struct fg_poller *census, const struct fg_scope *scope)
{
    census->listing.due_time = fg_now() + LISTING_REST;
    fg_births_init(&census->births);
    for (size_t index = 0; index < scope->processes.count; index++)
        add_process(census, scope->processes.items[index], true);
    list_families(census);
    for (size_t index = 0; index < scope->threads.count; index++) {
        pid_t tid = scope->threads.items[index];
        add_thread(census, add_process(census, fg_process_of(tid), false), tid);
    }
}

void fg_members_deinit(struct fg_poller *census)
{
    while (census->threads.entries.count > 0)
        fg_members_remove_thread(census, FG_ARRAY_LAST(&census->threads.entries).pointer);
    while (census->processes.entries.count > 0)
        fg_members_remove_process(census, FG_ARRAY_LAST(&census->processes.entries).pointer);
    fg_map_deinit(&census->threads);
    fg_map_deinit(&census->processes);
    fg_births_deinit(&census->births);
}
