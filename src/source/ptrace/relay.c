#include "relay.h"

#include "fg/base/descriptor.h"

#define BATCH_SIZE ((size_t)64 << 10)

/* The parts of an event follow it in this order, and are padded together to a multiple of 8. */
struct record {
    uint64_t size; /* with its parts */
    bool is_ending;
    struct fg_event event;
    uint64_t parts[]; /* a sample's chain, its stack, and any event's text */
};

static void add_record(struct fg_buffer *batch, struct record record, const struct fg_span *parts,
                       size_t count)
{
    size_t start = batch->count;
    fg_buffer_add(batch, (struct fg_span){(const char *)&record, sizeof(record)});
    for (size_t index = 0; index < count; index++)
        fg_buffer_add(batch, parts[index]);
    while (batch->count % sizeof(uint64_t) != 0)
        fg_buffer_add_byte(batch, 0);
    record.size = batch->count - start;
    memcpy(batch->items + start, &record.size, sizeof(record.size));
}

static void add_event(struct fg_buffer *batch, struct fg_event event)
{
    const struct fg_sample *sample = &event.sample;
    struct fg_span parts[3] = {0};
    if (event.kind == FG_EVENT_SAMPLE) {
        parts[0] = (struct fg_span){(const char *)sample->chain.returns,
                                    sample->chain.count * sizeof(uint64_t)};
        parts[1] = (struct fg_span){(const char *)sample->stack, sample->stack_size};
    }
    const char **text = fg_event_text(&event);
    if (text)
        parts[2] = (struct fg_span){*text, strlen(*text) + 1};
    add_record(batch, (struct record){.event = event}, parts, FG_COUNT(parts));
}

bool fg_relay_send_events(int link, struct fg_queue *queue)
{
    FG_AUTO_BUFFER struct fg_buffer batch = {0};
    for (const struct fg_event *event; (event = fg_queue_pop(queue));) {
        add_event(&batch, *event);
        /* The recorder must open a mapped file before its process goes. */
        if (batch.count < BATCH_SIZE && event->kind != FG_EVENT_PROGRESS &&
            event->kind != FG_EVENT_MAP)
            continue;
        if (!fg_write_all(link, fg_buffer_span(&batch)))
            return false;
        batch.count = 0;
    }
    return true;
}

void fg_relay_send_ending(int link, const struct fg_relay_ending *ending)
{
    FG_AUTO_BUFFER struct fg_buffer batch = {0};
    add_record(&batch, (struct record){.is_ending = true},
               &(struct fg_span){(const char *)ending, sizeof(*ending)}, 1);
    fg_write_all(link, fg_buffer_span(&batch));
}

void fg_relay_deinit(struct fg_relay *relay)
{
    fg_buffer_deinit(&relay->unread);
}

static void take_event(const struct record *record, struct fg_queue *queue)
{
    struct fg_event event = record->event;
    const char *rest = (const char *)record->parts;
    if (event.kind == FG_EVENT_SAMPLE) {
        event.sample.chain.returns = record->parts;
        event.sample.stack = (const unsigned char *)(record->parts + event.sample.chain.count);
        rest = (const char *)event.sample.stack + event.sample.stack_size;
    }
    const char **text = fg_event_text(&event);
    if (text)
        *text = rest;
    if (event.kind != FG_EVENT_PROGRESS)
        fg_queue_push(queue, &event);
    else if (event.is_settled)
        fg_queue_settle(queue, event.time);
    else
        fg_queue_publish(queue, event.time);
}

bool fg_relay_receive(struct fg_relay *relay, int link, struct fg_queue *queue)
{
    struct fg_buffer *unread = &relay->unread;
    FG_ARRAY_RESERVE(unread, unread->count + 2 * BATCH_SIZE);
    ssize_t count =
        fg_read_some(link, unread->items + unread->count, unread->capacity - unread->count);
    if (count <= 0)
        return false;
    unread->count += (size_t)count;
    size_t used = 0;
    while (unread->count - used >= sizeof(struct record)) {
        const struct record *record = (const struct record *)(unread->items + used);
        if (unread->count - used < record->size)
            break;
        if (record->is_ending)
            memcpy(&relay->ending, record->parts, sizeof(relay->ending));
        else
            take_event(record, queue);
        relay->has_ended = record->is_ending;
        used += record->size;
    }
    unread->count -= used;
    if (used > 0)
        memmove(unread->items, unread->items + used, unread->count);
    return true;
}
