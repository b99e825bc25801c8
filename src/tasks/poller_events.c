#include "fg/tasks/poller_events.h"

/* The share of a CPU that goes to reading one process's mappings on suspicion alone. */
#define SURVEY_PERCENT 3

/* Twice the usual limit of a stack. */
#define MOST_STACK_BYTES ((uint64_t)16 << 20)

/* For a stack with no known top, such as a coroutine's in the middle of a heap. */
#define MOST_UNBOUNDED_BYTES ((uint64_t)256 << 10)

bool fg_poller_has_mapped(const struct fg_polled_thread *thread,
                          const struct fg_registers *registers)
{
    const struct fg_polled_process *process = thread->process;
    const struct fg_region *code = fg_maps_snapshot_find(&process->maps, registers->values[FG_PC]);
    return process->is_announced && process->image == thread->stat.image && code &&
           code->is_executable && fg_maps_snapshot_find(&process->maps, registers->values[FG_SP]);
}

static void announce_program(struct fg_poller *census, const struct fg_polled_thread *thread,
                             uint64_t time)
{
    struct fg_polled_process *process = thread->process;
    fg_queue_push(census->queue, &(struct fg_event){FG_EVENT_EXEC, time, process->pid, process->pid,
                                                    .name = thread->stat.name});
    fg_maps_snapshot_deinit(&process->maps);
    process->is_announced = true;
    process->image = thread->stat.image;
    /* The reader now forgets every name, even of the new program's threads that it has met. */
    for (size_t index = 0; index < census->threads.entries.count; index++) {
        struct fg_polled_thread *member = census->threads.entries.items[index].pointer;
        if (member->process == process)
            member->is_announced = false;
    }
}

bool fg_poller_synthesize_maps(struct fg_poller *census, struct fg_polled_thread *thread,
                               uint64_t time)
{
    struct fg_polled_process *process = thread->process;
    if (!process->is_announced || process->image != thread->stat.image)
        announce_program(census, thread, time);
    process->may_have_new_code = false;
    return fg_maps_snapshot_refresh(&process->maps, process->pid, thread->files.tid, time,
                                    census->queue);
}

void fg_poller_refresh_maps(struct fg_poller *census, struct fg_polled_thread *thread,
                            uint64_t time)
{
    struct fg_polled_process *process = thread->process;
    if (process->may_have_new_code && fg_cpu_budget_begin(&process->surveying, fg_now())) {
        fg_poller_synthesize_maps(census, thread, time);
        fg_cpu_budget_end(&process->surveying, SURVEY_PERCENT, 0);
    }
}

void fg_poller_push_sample(struct fg_poller *census, struct fg_polled_thread *thread, uint64_t time,
                           const struct fg_sample *sample)
{
    struct fg_event event = {FG_EVENT_NAME, time, thread->process->pid, thread->files.tid,
                             .name = thread->stat.name};
    if (!thread->is_announced || strcmp(thread->announced_name, event.name) != 0) {
        memcpy(thread->announced_name, event.name, sizeof(thread->announced_name));
        thread->is_announced = true;
        fg_queue_push(census->queue, &event);
    }
    event.kind = FG_EVENT_SAMPLE;
    event.sample = *sample;
    fg_queue_push(census->queue, &event);
}

void fg_poller_delegate_events(struct fg_polled_thread *thread)
{
    struct fg_polled_process *process = thread->process;
    fg_maps_snapshot_deinit(&process->maps);
    process->is_announced = true;
    process->has_other_herald = true;
    process->image = thread->stat.image;
    thread->is_announced = false;
}

static void announce_exit(struct fg_poller *census, pid_t pid, pid_t tid)
{
    fg_queue_push(census->queue, &(struct fg_event){FG_EVENT_EXIT, fg_now(), pid, tid});
}

/* The reader forgets a process with its last known thread, so the main one is kept for the end. */
void fg_poller_thread_exit(struct fg_poller *census, const struct fg_polled_thread *thread)
{
    if (thread->is_announced && thread->files.tid != thread->process->pid)
        announce_exit(census, thread->process->pid, thread->files.tid);
}

void fg_poller_process_exit(struct fg_poller *census, const struct fg_polled_process *process)
{
    if (process->is_announced && !process->has_other_herald)
        announce_exit(census, process->pid, process->pid);
}

size_t fg_poller_stack_size(const struct fg_polled_thread *thread, uint64_t stack_pointer,
                            uint64_t thread_pointer)
{
    const struct fg_maps_snapshot *survey = &thread->process->maps;
    const struct fg_region *region = fg_maps_snapshot_find(survey, stack_pointer);
    if (!region)
        return 0;
    uint64_t size = region->end - stack_pointer;
    if (fg_maps_snapshot_find(survey, thread->stat.stack_start) == region)
        return FG_MIN(size, MOST_STACK_BYTES);
    /* glibc and musl put a guard below a thread's stack, and its control block above. */
    if (thread_pointer > stack_pointer && thread_pointer < region->end &&
        fg_maps_snapshot_find(survey, region->start - 1))
        return FG_MIN(thread_pointer - stack_pointer, MOST_STACK_BYTES);
    return FG_MIN(size, MOST_UNBOUNDED_BYTES);
}
