/* A binary heap. */
#include "order.h"

/* An entry of the heap, and the allocator's share of an event. */
#define OVERHEAD (sizeof(struct fg_waiting_event) + 16)

void fg_order_deinit(struct fg_order *order)
{
    for (size_t index = 0; index < order->heap.count; index++)
        free(order->heap.items[index].event);
    FG_ARRAY_FREE(&order->heap);
}

static bool is_before(struct fg_waiting_event a, struct fg_waiting_event b)
{
    return a.time != b.time ? a.time < b.time : a.number < b.number;
}

struct fg_event *fg_order_add(struct fg_order *order, const struct fg_event *event, uint64_t cookie)
{
    size_t size = fg_event_packed_size(event);
    struct fg_waiting_event added = {event->time, order->count++, cookie,
                                     fg_event_pack(event, fg_reallocate(NULL, size, 1))};
    order->size += size + OVERHEAD;
    FG_ARRAY_PUSH(&order->heap, added);
    struct fg_waiting_event *heap = order->heap.items;
    size_t place = order->heap.count - 1;
    for (; place > 0 && is_before(added, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = added;
    return added.event;
}

struct fg_waiting_event fg_order_take(struct fg_order *order)
{
    struct fg_waiting_event *heap = order->heap.items;
    struct fg_waiting_event oldest = heap[0];
    struct fg_waiting_event last = heap[--order->heap.count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < order->heap.count; place = child) {
        child += child + 1 < order->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    order->size -= fg_event_packed_size(oldest.event) + OVERHEAD;
    return oldest;
}
