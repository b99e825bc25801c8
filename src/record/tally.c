#include "tally.h"

#include <gelf.h>

static void deinit_blames(struct fg_blames *blames)
{
    fg_strings_deinit(&blames->paths);
    FG_ARRAY_FREE(&blames->modules);
}

void fg_tally_deinit(struct fg_tally *tally)
{
    deinit_blames(&tally->dead_ends);
    deinit_blames(&tally->unnamed);
    fg_map_deinit(&tally->children);
}

/* `frame` is NULL for a stack that has none. */
static struct fg_blame *blame(struct fg_blames *blames, const struct fg_named_frame *frame,
                              uint64_t weight)
{
    const char *path = frame ? frame->location->module : "[unknown]";
    uint32_t id = fg_strings_intern(&blames->paths, fg_span_of(path));
    FG_ARRAY_EXTEND(&blames->modules, (size_t)id + 1);
    struct fg_blame *entry = &blames->modules.items[id];
    entry->path = fg_strings_get(&blames->paths, id).bytes;
    entry->module = frame ? frame->module : NULL;
    entry->weight += weight;
    blames->weight += weight;
    return entry;
}

static void blame_dead_end(struct fg_tally *tally, const struct fg_named_frame *frame,
                           uint64_t weight)
{
    struct fg_blame *dead_end = blame(&tally->dead_ends, frame, weight);
    struct fg_unwind_entry entry;
    Elf *elf = frame && frame->module ? fg_module_elf(frame->module) : NULL;
    if (elf && gelf_getclass(elf) == ELFCLASS64 &&
        fg_module_unwind_entry(frame->module, frame->location->address, &entry))
        dead_end->with_entry += weight;
}

void fg_tally_sample(struct fg_tally *tally, const struct fg_sample *sample,
                     const struct fg_stack *stack)
{
    uint64_t weight = sample->weight;
    tally->samples++;
    tally->by_state[sample->state] += weight;
    tally->weight += weight;
    if (stack->is_kernel_only)
        tally->kernel_only += weight;
    if (sample->wait && stack->frames.count == 0)
        tally->stackless += weight;

    const struct fg_named_frame *frame = NULL;
    for (size_t index = 0; index < stack->frames.count; index++) {
        frame = &stack->frames.items[index];
        tally->frame_weight += weight;
        if (!frame->location->is_named)
            blame(&tally->unnamed, frame, weight);
        else if (index < sample->kernel_frame_count)
            tally->has_kernel_names = true;
    }
    if (stack->stop != FG_UNWIND_COMPLETE)
        tally->truncated += weight;
    if (stack->stop == FG_UNWIND_COPY_EXHAUSTED || stack->stitch == FG_STITCH_JOINED)
        tally->too_deep[stack->stitch] += weight;
    else if (stack->stop == FG_UNWIND_OTHER_STACK)
        tally->other_stack += weight;
    else if (stack->stop != FG_UNWIND_COMPLETE)
        blame_dead_end(tally, frame, weight);
}

void fg_tally_event(struct fg_tally *tally, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_LOST)
        tally->lost += event->lost;
    else if (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid)
        fg_map_put(&tally->children, (uint64_t)event->pid);
    else if (event->kind == FG_EVENT_EXIT)
        fg_map_remove(&tally->children, (uint64_t)event->tid);
}

static int compare_blames(const void *left, const void *right)
{
    const struct fg_blame *a = left;
    const struct fg_blame *b = right;
    return a->weight != b->weight ? FG_COMPARE(b->weight, a->weight) : strcmp(a->path, b->path);
}

void fg_blames_rank(struct fg_blames *blames)
{
    FG_ARRAY_SORT(&blames->modules, compare_blames);
}
