/* The events of a poller's threads. They are synthesized lazily: a thread, or a process that starts
 * later, gets none unless it is sampled. An exec is recognized by a change of the fingerprint in
 * the thread's stat. */
#include "fg/tasks/poller.h"
#include "fg/tasks/synthesize.h"

/* Twice the usual limit of a stack. */
#define MOST_STACK_BYTES ((uint64_t)16 << 20)

/* For a stack with no known top, such as a coroutine's in the middle of a heap. */
#define USUAL_UNBOUNDED_BYTES ((uint64_t)256 << 10)

bool fg_poller_has_mapped(const struct fg_polled_thread *thread,
                          const struct fg_registers *registers)
{
    const struct fg_polled_process *process = thread->process;
    const struct fg_region *code =
        fg_maps_snapshot_find(&process->task.maps, registers->values[FG_PC]);
    return process->has_exec_event && process->image == thread->stat.exec_fingerprint && code &&
           code->is_executable &&
           fg_maps_snapshot_find(&process->task.maps, registers->values[FG_SP]);
}

void fg_poller_synthesize_exec(struct fg_poller *poller, struct fg_polled_thread *thread,
                               uint64_t time)
{
    struct fg_polled_process *process = thread->process;
    if (!process->has_exec_event || process->image != thread->stat.exec_fingerprint)
        fg_synthesize_exec(&process->task, thread->stat.name, time, poller->queue);
    process->has_exec_event = true;
    process->image = thread->stat.exec_fingerprint;
}

bool fg_poller_synthesize_maps(struct fg_poller *poller, struct fg_polled_thread *thread,
                               uint64_t time)
{
    fg_poller_synthesize_exec(poller, thread, time);
    return fg_synthesize_maps(&thread->process->task, thread->files.tid, time, poller->queue);
}

/* Code cannot run in a new mapping before a page fault, which any thread may have taken. */
void fg_poller_refresh_maps(struct fg_poller *poller, struct fg_polled_thread *thread,
                            uint64_t time)
{
    struct fg_polled_process *process = thread->process;
    process->has_had_threads |= thread->stat.thread_count > 1;
    uint64_t faults =
        process->has_had_threads ? fg_process_faults(process->task.pid) : thread->stat.faults;
    if (faults != process->checked_faults &&
        fg_may_have_new_code(&process->task, thread->files.tid))
        fg_poller_synthesize_maps(poller, thread, time);
    process->checked_faults = faults;
}

void fg_poller_push_sample(struct fg_poller *poller, struct fg_polled_thread *thread, uint64_t time,
                           const struct fg_sample *sample)
{
    fg_poller_push_named_sample(poller, thread, time, sample, thread->stat.name);
}

void fg_poller_push_named_sample(struct fg_poller *poller, struct fg_polled_thread *thread,
                                 uint64_t time, const struct fg_sample *sample, const char *name)
{
    struct fg_event event = {FG_EVENT_NAME, time, thread->process->task.pid, thread->files.tid,
                             .name = name};
    if (fg_thread_set_name(&thread->task, event.name))
        fg_queue_push(poller->queue, &event);
    event.kind = FG_EVENT_SAMPLE;
    event.sample = *sample;
    fg_queue_push(poller->queue, &event);
}

void fg_poller_delegate_events(struct fg_polled_thread *thread)
{
    struct fg_polled_process *process = thread->process;
    fg_maps_snapshot_deinit(&process->task.maps);
    process->has_exec_event = true;
    process->is_delegated = true;
    process->image = thread->stat.exec_fingerprint;
    /* The event may come late, and undo the names of threads that have started since. */
    for (size_t index = 0; index < process->task.threads.entries.count; index++)
        fg_thread_set_name(process->task.threads.entries.items[index].pointer, NULL);
}

size_t fg_poller_stack_size(const struct fg_polled_thread *thread, uint64_t stack_pointer,
                            uint64_t thread_pointer)
{
    const struct fg_maps_snapshot *maps = &thread->process->task.maps;
    const struct fg_region *region = fg_maps_snapshot_find(maps, stack_pointer);
    if (!region)
        return 0;
    uint64_t size = region->end - stack_pointer;
    if (fg_maps_snapshot_find(maps, thread->stat.stack_start) == region)
        return FG_MIN(size, MOST_STACK_BYTES);
    /* glibc and musl put a guard below a thread's stack, and its control block above. */
    if (thread_pointer > stack_pointer && thread_pointer < region->end &&
        fg_maps_snapshot_find(maps, region->start - 1))
        return FG_MIN(thread_pointer - stack_pointer, MOST_STACK_BYTES);
    uint64_t wanted = fg_now() < thread->process->wanted_until ? thread->process->wanted_stack : 0;
    return FG_MIN(size, FG_MIN(FG_MAX(wanted, USUAL_UNBOUNDED_BYTES), MOST_STACK_BYTES));
}
