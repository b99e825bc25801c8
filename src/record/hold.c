#include "hold.h"

#include <sys/queue.h>

/* What a passing location takes, with a name of the usual length. */
#define PASSING_SIZE 192

struct item {
    STAILQ_ENTRY(item) link;
    size_t size;
    struct fg_event event; /* a sample without its bytes, or for totals, a loss */
    char *thread_name;
    char *wait;
    struct fg_stack stack;
    struct fg_jit_process *process; /* NULL once the names are final */
};

struct fg_hold {
    struct fg_writer *writer;
    struct fg_tally *tally;
    STAILQ_HEAD(, item) items;
    size_t size;
    size_t size_limit;
};

static bool is_passing(const struct fg_named_frame *frame)
{
    return frame->location->id == FG_LOCATION_PASSING;
}

static void free_locations(struct fg_stack *stack)
{
    for (size_t index = 0; index < stack->frames.count; index++)
        if (is_passing(&stack->frames.items[index]))
            free((void *)stack->frames.items[index].location);
    stack->frames.count = 0;
}

static void drop_oldest(struct fg_hold *hold)
{
    struct item *item = STAILQ_FIRST(&hold->items);
    STAILQ_REMOVE_HEAD(&hold->items, link);
    hold->size -= item->size;
    free_locations(&item->stack);
    FG_ARRAY_FREE(&item->stack.frames);
    fg_jit_release(item->process);
    free(item->thread_name);
    free(item->wait);
    free(item);
}

struct fg_hold *fg_hold_create(struct fg_writer *writer, struct fg_tally *tally, size_t size_limit)
{
    struct fg_hold *hold = FG_NEW(struct fg_hold);
    *hold = (struct fg_hold){.writer = writer, .tally = tally, .size_limit = size_limit};
    STAILQ_INIT(&hold->items);
    return hold;
}

void fg_hold_destroy(struct fg_hold *hold)
{
    while (!STAILQ_EMPTY(&hold->items))
        drop_oldest(hold);
    free(hold);
}

/* False if some name is still to come. */
static bool name_frames(struct fg_stack *stack, struct fg_jit_process *process, uint64_t time,
                        bool may_wait)
{
    bool is_final = true;
    for (size_t index = 0; process && index < stack->frames.count; index++) {
        struct fg_named_frame *frame = &stack->frames.items[index];
        if (!is_passing(frame) || frame->location->is_named)
            continue;
        struct fg_location *found =
            fg_jit_locate(process, frame->location->address, time, may_wait);
        if (found) {
            free((void *)frame->location);
            frame->location = found;
        } else {
            is_final = false;
        }
    }
    return is_final;
}

static void write_sample(struct fg_hold *hold, const struct fg_event *event,
                         const char *thread_name, struct fg_stack *stack)
{
    fg_write_sample(hold->writer, event, thread_name, stack);
    fg_tally_sample(hold->tally, &event->sample, stack);
    free_locations(stack);
}

static struct item *add_item(struct fg_hold *hold, const struct fg_event *event, size_t extra_size)
{
    struct item *item = FG_NEW(struct item);
    item->event = *event;
    item->size = sizeof(*item) + extra_size;
    hold->size += item->size;
    STAILQ_INSERT_TAIL(&hold->items, item, link);
    return item;
}

void fg_hold_sample(struct fg_hold *hold, const struct fg_event *event, const char *thread_name,
                    struct fg_stack *stack, struct fg_jit_process *process)
{
    bool is_final = name_frames(stack, process, event->time, true);
    if (is_final && STAILQ_EMPTY(&hold->items)) {
        write_sample(hold, event, thread_name, stack);
        return;
    }
    size_t size = stack->frames.capacity * FG_ITEM_SIZE(&stack->frames);
    for (size_t index = 0; index < stack->frames.count; index++)
        size += is_passing(&stack->frames.items[index]) ? PASSING_SIZE : 0;
    struct item *item = add_item(hold, event, size);
    item->event.sample.stack = NULL;
    item->event.sample.kernel_frames = NULL;
    item->event.sample.chain = (struct fg_chain){0};
    item->wait = event->sample.wait ? fg_duplicate(event->sample.wait) : NULL;
    item->event.sample.wait = item->wait;
    item->thread_name = fg_duplicate(thread_name);
    item->process = is_final ? NULL : fg_jit_retain(process);
    item->stack = *stack;
    memset(&stack->frames, 0, sizeof(stack->frames));

    while (hold->size > hold->size_limit)
        fg_hold_release(hold, false);
}

void fg_hold_totals(struct fg_hold *hold, uint64_t time, uint64_t lost)
{
    if (STAILQ_EMPTY(&hold->items))
        fg_write_totals(hold->writer, time, lost, false);
    else
        add_item(hold, &(struct fg_event){.kind = FG_EVENT_LOST, .time = time, .lost = lost}, 0);
}

bool fg_hold_release(struct fg_hold *hold, bool may_wait)
{
    struct item *item = STAILQ_FIRST(&hold->items);
    if (!item || !name_frames(&item->stack, item->process, item->event.time, may_wait))
        return false;
    if (item->event.kind == FG_EVENT_SAMPLE)
        write_sample(hold, &item->event, item->thread_name, &item->stack);
    else
        fg_write_totals(hold->writer, item->event.time, item->event.lost, false);
    drop_oldest(hold);
    return true;
}
