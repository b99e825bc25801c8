/* Adds up the weights of samples by what became of their stacks, and by the module at fault. */
#include "statistics.h"

#include <gelf.h>

#include "fg/base/number.h"

#define SCHEDSTAT_INTERVAL (FG_SECOND / 10)

static void deinit_weights(struct fg_module_weights *weights)
{
    fg_strings_deinit(&weights->paths);
    FG_ARRAY_FREE(&weights->modules);
}

void fg_statistics_deinit(struct fg_statistics *statistics)
{
    deinit_weights(&statistics->unwind_failures);
    deinit_weights(&statistics->unnamed);
    fg_map_deinit(&statistics->children);
}

/* `frame` is NULL for a stack that has none. */
static struct fg_module_weight *add_weight(struct fg_module_weights *weights,
                                           const struct fg_stack *stack,
                                           const struct fg_stack_frame *frame, uint64_t weight)
{
    const char *path = frame ? frame->location->module : "[unknown]";
    if (path != weights->last_path)
        weights->last_id = fg_strings_intern(&weights->paths, fg_span_of(path));
    weights->last_path = frame && frame->location->id != FG_LOCATION_TEMPORARY ? path : NULL;
    uint32_t id = weights->last_id;
    FG_ARRAY_EXTEND(&weights->modules, (size_t)id + 1);
    struct fg_module_weight *entry = &weights->modules.items[id];
    entry->path = fg_strings_get(&weights->paths, id).bytes;
    entry->module = frame ? frame->module : NULL;
    entry->weight += weight;
    entry->in_read_runtime += stack->has_read_runtime ? weight : 0;
    weights->weight += weight;
    return entry;
}

/* An interpreter's frames may go on beyond it. NULL if the stack has no frames. */
static const struct fg_stack_frame *last_unwound_frame(const struct fg_stack *stack)
{
    for (size_t index = stack->frames.count; index-- > 0;)
        if (stack->frames.items[index].module || stack->frames.items[index].sp != 0)
            return &stack->frames.items[index];
    return stack->frames.count > 0 ? &FG_ARRAY_LAST(&stack->frames) : NULL;
}

static void count_unwind_failure(struct fg_statistics *statistics, const struct fg_stack *stack,
                                 uint64_t weight)
{
    const struct fg_stack_frame *frame = last_unwound_frame(stack);
    struct fg_module_weight *failure =
        add_weight(&statistics->unwind_failures, stack, frame, weight);
    struct fg_unwind_entry entry;
    Elf *elf = frame && frame->module ? fg_module_elf(frame->module) : NULL;
    if (elf && gelf_getclass(elf) == ELFCLASS64 &&
        fg_module_unwind_entry(frame->module, frame->location->address, &entry))
        failure->with_entry += weight;
}

void fg_count_sample(struct fg_statistics *statistics, const struct fg_sample *sample,
                     const struct fg_stack *stack)
{
    uint64_t weight = sample->weight;
    if (fg_is_waker(sample))
        return;
    if (stack->is_idle) {
        statistics->idle += weight;
        return;
    }
    statistics->samples++;
    statistics->by_state[sample->state] += weight;
    statistics->weight += weight;
    if (stack->is_goroutine)
        statistics->goroutines += weight;
    if (stack->has_gap)
        statistics->with_gap += weight;
    if (stack->is_kernel_only)
        statistics->kernel_only += weight;
    if (sample->wait && stack->frames.count == 0)
        statistics->stackless += weight;

    for (size_t index = 0; index < stack->frames.count; index++) {
        const struct fg_stack_frame *frame = &stack->frames.items[index];
        statistics->frame_weight += weight;
        if (!frame->location->is_named)
            add_weight(&statistics->unnamed, stack, frame, weight);
        else if (index < sample->kernel_frame_count)
            statistics->has_kernel_names = true;
    }
    if (stack->stop != FG_UNWIND_COMPLETE)
        statistics->truncated += weight;
    if (stack->stop != FG_UNWIND_COMPLETE && stack->is_goroutine)
        statistics->cut_goroutines += weight;
    else if (stack->stop == FG_UNWIND_COPY_EXHAUSTED)
        statistics->too_deep += weight;
    else if (stack->stop == FG_UNWIND_OTHER_STACK)
        statistics->other_stack += weight;
    else if (stack->stop == FG_UNWIND_NO_LANGUAGE_FRAMES)
        statistics->unread_language += weight;
    else if (stack->stop != FG_UNWIND_COMPLETE)
        count_unwind_failure(statistics, stack, weight);
}

void fg_count_event(struct fg_statistics *statistics, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_LOST)
        statistics->lost += event->lost;
    else if (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid)
        fg_map_put(&statistics->children, (uint64_t)event->pid);
    else if (event->kind == FG_EVENT_EXIT)
        fg_map_remove(&statistics->children, (uint64_t)event->tid);
}

void fg_count_run_queue_time(struct fg_statistics *statistics, struct fg_target *target,
                             const struct fg_event *event)
{
    if (event->is_unverified || event->time < statistics->next_schedstat_time)
        return;
    statistics->next_schedstat_time = event->time + SCHEDSTAT_INTERVAL;
    struct fg_schedstat schedstat = fg_target_schedstat(target, event);
    if (schedstat.running > 0) {
        statistics->wait_ratios += (double)schedstat.waiting / (double)schedstat.running;
        statistics->schedstat_count++;
    }
}

uint64_t fg_run_queue_time(const struct fg_statistics *statistics, uint64_t cpu_time)
{
    if (statistics->schedstat_count == 0)
        return 0;
    return (uint64_t)((double)cpu_time * statistics->wait_ratios /
                      (double)statistics->schedstat_count);
}

static int compare_weights(const void *left, const void *right)
{
    const struct fg_module_weight *a = left;
    const struct fg_module_weight *b = right;
    return a->weight != b->weight ? FG_COMPARE(b->weight, a->weight) : strcmp(a->path, b->path);
}

void fg_module_weights_rank(struct fg_module_weights *weights)
{
    FG_ARRAY_SORT(&weights->modules, compare_weights);
}
