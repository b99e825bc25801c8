/* Events that wait to be put in time order. Those of equal times keep the order that they came in.
 */
#ifndef FG_PERF_ORDER_H
#define FG_PERF_ORDER_H

#include "fg/base/array.h"
#include "fg/event/event.h"

struct fg_waiting_event {
    uint64_t time;
    uint64_t number;
    uint64_t cookie; /* of a deferred call chain; or 0 */
    struct fg_event *event;
};

/* Zeroed is empty. */
struct fg_order {
    FG_ARRAY(struct fg_waiting_event) heap; /* the first is the oldest */
    uint64_t count;                         /* of all that were added */
    size_t size;                            /* of the events, in bytes */
};

void fg_order_deinit(struct fg_order *order);

/* Copies the event with all that it points to, and returns the copy. */
struct fg_event *fg_order_add(struct fg_order *order, const struct fg_event *event,
                              uint64_t cookie);

/* Removes the oldest, whose event the caller then has to free(). There must be one. */
struct fg_waiting_event fg_order_take(struct fg_order *order);

#endif
