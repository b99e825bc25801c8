#include "relay.h"

#include "fg/base/descriptor.h"

#define BATCH_SIZE ((size_t)64 << 10)

struct record {
    uint64_t size; /* with its body; a multiple of 8 */
    uint64_t is_ending;
    uint64_t body[]; /* a packed event, or a struct fg_relay_ending */
};

/* Returns the record's body, zeroed. */
static void *add_record(struct fg_buffer *batch, bool is_ending, size_t body_size)
{
    size_t start = batch->count;
    FG_ARRAY_EXTEND(batch, start + sizeof(struct record) + body_size);
    struct record *record = (struct record *)(batch->items + start);
    *record = (struct record){batch->count - start, is_ending};
    return record->body;
}

bool fg_relay_send_events(int link, struct fg_queue *queue)
{
    FG_AUTO_BUFFER struct fg_buffer batch = {0};
    for (const struct fg_event *event; (event = fg_queue_pop(queue));) {
        fg_event_pack(event, add_record(&batch, false, fg_event_packed_size(event)));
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
    memcpy(add_record(&batch, true, sizeof(*ending)), ending, sizeof(*ending));
    fg_write_all(link, fg_buffer_span(&batch));
}

void fg_relay_deinit(struct fg_relay *relay)
{
    fg_buffer_deinit(&relay->unread);
}

static void take_event(const struct fg_event *event, struct fg_queue *queue)
{
    if (event->kind != FG_EVENT_PROGRESS)
        fg_queue_push(queue, event);
    else if (event->is_settled)
        fg_queue_settle(queue, event->time);
    else
        fg_queue_publish(queue, event->time);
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
        struct record *record = (struct record *)(unread->items + used);
        if (unread->count - used < record->size)
            break;
        if (record->is_ending)
            memcpy(&relay->ending, record->body, sizeof(relay->ending));
        else
            take_event(fg_event_relocate(record->body), queue);
        relay->has_ended = record->is_ending;
        used += record->size;
    }
    unread->count -= used;
    if (used > 0)
        memmove(unread->items, unread->items + used, unread->count);
    return true;
}
