/* A first-in, first-out list of samples, of which the oldest is written once its names are final.
 */
#include "pending.h"

#include <sys/queue.h>

/* What a temporary location takes, with a name of the usual length. */
#define TEMPORARY_SIZE 192

struct item {
    STAILQ_ENTRY(item) link;
    size_t size;
    struct fg_event event; /* a sample without its stack copy; or for a line of totals, the cause */
    uint64_t lost;         /* for that line */
    char *thread_name;
    char *wait;
    char *arguments;
    struct fg_stack stack;
    struct fg_jit_process *process; /* NULL once the names are final */
};

struct fg_pending {
    struct fg_writer *writer;
    struct fg_statistics *statistics;
    STAILQ_HEAD(, item) items;
    size_t size;
    size_t size_limit;
};

static bool is_temporary(const struct fg_stack_frame *frame)
{
    return frame->location->id == FG_LOCATION_TEMPORARY;
}

static void free_locations(struct fg_stack *stack)
{
    for (size_t index = 0; index < stack->frames.count; index++)
        fg_stack_frame_release(&stack->frames.items[index]);
    stack->frames.count = 0;
}

static void drop_oldest(struct fg_pending *pending)
{
    struct item *item = STAILQ_FIRST(&pending->items);
    STAILQ_REMOVE_HEAD(&pending->items, link);
    pending->size -= item->size;
    free_locations(&item->stack);
    FG_ARRAY_FREE(&item->stack.frames);
    fg_jit_release(item->process);
    free(item->thread_name);
    free(item->wait);
    free(item->arguments);
    free(item);
}

struct fg_pending *fg_pending_create(struct fg_writer *writer, struct fg_statistics *statistics,
                                     size_t size_limit)
{
    struct fg_pending *pending = FG_NEW(struct fg_pending);
    *pending =
        (struct fg_pending){.writer = writer, .statistics = statistics, .size_limit = size_limit};
    STAILQ_INIT(&pending->items);
    return pending;
}

void fg_pending_destroy(struct fg_pending *pending)
{
    while (!STAILQ_EMPTY(&pending->items))
        drop_oldest(pending);
    free(pending);
}

/* False if some name is still to come. */
static bool name_frames(struct fg_stack *stack, struct fg_jit_process *process,
                        const struct fg_event *event, bool may_wait)
{
    uint64_t time = process ? event->time - event->sample.delay : 0;
    bool is_final = true;
    for (size_t index = 0; process && index < stack->frames.count; index++) {
        struct fg_stack_frame *frame = &stack->frames.items[index];
        if (!is_temporary(frame) || frame->location->is_named)
            continue;
        struct fg_location *found =
            fg_jit_locate(process, frame->location->address, time, may_wait);
        if (!found) {
            is_final = false;
        } else if (found->is_named) {
            free((void *)frame->location);
            frame->location = found;
        } else {
            /* A runtime may have said what kind of code it is. */
            free(found);
        }
    }
    return is_final;
}

static void write_sample(struct fg_pending *pending, const struct fg_event *event,
                         const char *thread_name, struct fg_stack *stack)
{
    if (!stack->is_idle)
        fg_write_sample(pending->writer, event, thread_name, stack);
    fg_count_sample(pending->statistics, &event->sample, stack);
    free_locations(stack);
}

static struct item *add_item(struct fg_pending *pending, const struct fg_event *event,
                             size_t extra_size)
{
    struct item *item = FG_NEW(struct item);
    item->event = *event;
    item->size = sizeof(*item) + extra_size;
    pending->size += item->size;
    STAILQ_INSERT_TAIL(&pending->items, item, link);
    return item;
}

void fg_pending_sample(struct fg_pending *pending, const struct fg_event *event,
                       const char *thread_name, struct fg_stack *stack,
                       struct fg_jit_process *process)
{
    bool is_final = name_frames(stack, process, event, true);
    if (is_final && STAILQ_EMPTY(&pending->items)) {
        write_sample(pending, event, thread_name, stack);
        return;
    }
    size_t size = stack->frames.capacity * FG_ITEM_SIZE(&stack->frames);
    for (size_t index = 0; index < stack->frames.count; index++)
        size += is_temporary(&stack->frames.items[index]) ? TEMPORARY_SIZE : 0;
    struct item *item = add_item(pending, event, size);
    item->event.sample.stack = NULL;
    item->event.sample.language = NULL;
    item->event.sample.kernel_frames = NULL;
    item->event.sample.chain = (struct fg_chain){0};
    item->wait = event->sample.wait ? fg_duplicate(event->sample.wait) : NULL;
    item->event.sample.wait = item->wait;
    item->thread_name = fg_duplicate(thread_name);
    item->process = is_final ? NULL : fg_jit_retain(process);
    item->arguments = stack->arguments ? fg_duplicate(stack->arguments) : NULL;
    item->stack = *stack;
    item->stack.arguments = item->arguments;
    memset(&stack->frames, 0, sizeof(stack->frames));

    while (pending->size > pending->size_limit)
        fg_pending_release(pending, false);
}

static void write_totals(struct fg_pending *pending, const struct fg_event *event, uint64_t lost)
{
    if (event->kind == FG_EVENT_PAUSE)
        fg_write_pause(pending->writer, event->time, lost, event->is_paused);
    else
        fg_write_totals(pending->writer, event->time, lost, false);
}

static void add_totals(struct fg_pending *pending, const struct fg_event *event, uint64_t lost)
{
    if (STAILQ_EMPTY(&pending->items))
        write_totals(pending, event, lost);
    else
        add_item(pending, event, 0)->lost = lost;
}

void fg_pending_totals(struct fg_pending *pending, uint64_t time, uint64_t lost)
{
    add_totals(pending, &(struct fg_event){FG_EVENT_PROGRESS, time}, lost);
}

void fg_pending_pause(struct fg_pending *pending, uint64_t time, uint64_t lost, bool is_paused)
{
    add_totals(pending, &(struct fg_event){FG_EVENT_PAUSE, time, .is_paused = is_paused}, lost);
}

bool fg_pending_release(struct fg_pending *pending, bool may_wait)
{
    struct item *item = STAILQ_FIRST(&pending->items);
    if (!item || !name_frames(&item->stack, item->process, &item->event, may_wait))
        return false;
    if (item->event.kind == FG_EVENT_SAMPLE)
        write_sample(pending, &item->event, item->thread_name, &item->stack);
    else
        write_totals(pending, &item->event, item->lost);
    drop_oldest(pending);
    return true;
}
