/* The bounded queue between a backend and its one reader. Pushing never waits for the reader. */
#ifndef FG_EVENT_QUEUE_H
#define FG_EVENT_QUEUE_H

#include "fg/event/event.h"

struct fg_queue;

struct fg_queue_losses {
    uint64_t weight;  /* of samples */
    uint64_t changes; /* the number of other events */
};

/* Samples are dropped while more than `limit` bytes wait. Other events, without which later samples
 * would get wrong names, are dropped only at twice that, and a pause never is. */
struct fg_queue *fg_queue_create(size_t limit);

/* For events that go on to another process's queue: it pins no file. */
struct fg_queue *fg_queue_create_relay(size_t limit);
void fg_queue_destroy(struct fg_queue *queue);

/* Called on the thread that pushes, with each event but the samples, once it is in the queue. */
struct fg_queue_observer {
    void (*take)(void *context, const struct fg_event *event);
    void *context;
};

void fg_queue_observe(struct fg_queue *queue, struct fg_queue_observer observer);

/* Copies the event with all that it points to, and pins the file of a map event. One that is older
 * than the event before it is given that event's time. The weight of a dropped sample comes out as
 * a later FG_EVENT_LOST. */
void fg_queue_push(struct fg_queue *queue, const struct fg_event *event);

/* Wakes the reader if map events have been pushed, so that their files can be pinned before the
 * process exits, and a runtime is recognised at once. The reader may preempt the caller, which
 * should hold no lock. */
void fg_queue_send_maps(struct fg_queue *queue);

/* Adds a progress event, and wakes the reader. */
void fg_queue_publish(struct fg_queue *queue, uint64_t time);

/* As fg_queue_publish, and also says that every wait has been reported up to `time`. A source of
 * time off the CPU does so each second, and the stream's lines of totals follow these. */
void fg_queue_publish_waits(struct fg_queue *queue, uint64_t time);

/* Publishes for the last time. */
void fg_queue_end(struct fg_queue *queue, uint64_t time);

/* Waits for the next event, which lasts until the next call; NULL after the last. */
const struct fg_event *fg_queue_pop(struct fg_queue *queue);

/* Whether the reader is so far behind that samples should be kept small. */
bool fg_queue_is_half_full(struct fg_queue *queue);

struct fg_queue_losses fg_queue_losses(struct fg_queue *queue);

#endif
