/* A linked list of packed events under one mutex, limited by its size in bytes. */
#include "fg/event/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "fg/base/memory.h"
#include "fg/event/mapped_file.h"

struct node {
    struct node *next;
    size_t size;
    struct fg_event event; /* packed, so what it points to follows */
};

struct fg_queue {
    pthread_mutex_t lock;
    pthread_cond_t published;
    struct node *first;
    struct node *last;
    struct node *popped; /* the reader's own */
    size_t size;
    size_t limit;
    uint64_t time; /* of the newest event */
    atomic_bool has_unsent_maps;
    bool has_ended;
    bool has_unreported_loss;
    uint64_t unreported_weight;
    struct fg_queue_losses losses;
    struct fg_pins *pins; /* NULL in a relay */
    struct fg_queue_observer observer;
};

struct fg_queue *fg_queue_create_relay(size_t limit)
{
    struct fg_queue *queue = FG_NEW(struct fg_queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->published, NULL);
    queue->limit = limit;
    return queue;
}

struct fg_queue *fg_queue_create(size_t limit)
{
    struct fg_queue *queue = fg_queue_create_relay(limit);
    queue->pins = fg_pins_create();
    return queue;
}

void fg_queue_observe(struct fg_queue *queue, struct fg_queue_observer observer)
{
    queue->observer = observer;
}

static void release_file(struct fg_queue *queue, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_MAP)
        fg_pins_release(queue->pins, event->map.pin);
}

static void free_node(struct fg_queue *queue, struct node *node)
{
    if (node)
        release_file(queue, &node->event);
    free(node);
}

void fg_queue_destroy(struct fg_queue *queue)
{
    while (queue->first) {
        struct node *node = queue->first;
        queue->first = node->next;
        free_node(queue, node);
    }
    free_node(queue, queue->popped);
    if (queue->pins)
        fg_pins_destroy(queue->pins);
    pthread_cond_destroy(&queue->published);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static void append(struct fg_queue *queue, const struct fg_event *event)
{
    size_t size = offsetof(struct node, event) + fg_event_packed_size(event);
    struct node *node = fg_reallocate(NULL, 1, size);
    *node = (struct node){.size = size};
    fg_event_pack(event, &node->event);
    queue->time = FG_MAX(queue->time, event->time);
    node->event.time = queue->time;
    if (event->kind == FG_EVENT_SAMPLE && event->time != 0)
        node->event.sample.delay += queue->time - event->time;
    if (queue->last)
        queue->last->next = node;
    else
        queue->first = node;
    queue->last = node;
    queue->size += node->size;
}

static void drop(struct fg_queue *queue, const struct fg_event *event)
{
    queue->has_unreported_loss = true;
    if (event->kind == FG_EVENT_LOST) {
        queue->unreported_weight += event->lost;
    } else if (event->kind == FG_EVENT_SAMPLE) {
        queue->unreported_weight += event->sample.weight;
        queue->losses.weight += event->sample.weight;
    } else {
        queue->losses.changes++;
    }
}

static void report_loss(struct fg_queue *queue)
{
    if (!queue->has_unreported_loss)
        return;
    append(queue, &(struct fg_event){.kind = FG_EVENT_LOST, .lost = queue->unreported_weight});
    queue->has_unreported_loss = false;
    queue->unreported_weight = 0;
}

void fg_queue_push(struct fg_queue *queue, const struct fg_event *event)
{
    size_t limit = event->kind == FG_EVENT_SAMPLE ? queue->limit : 2 * queue->limit;
    struct fg_event pinned;
    if (event->kind == FG_EVENT_MAP && queue->pins) {
        pinned = *event;
        pinned.map.pin = fg_pins_take(queue->pins, event);
        event = &pinned;
    }
    pthread_mutex_lock(&queue->lock);
    bool is_full = queue->size > limit && event->kind != FG_EVENT_PAUSE;
    if (event->kind == FG_EVENT_PAUSE)
        report_loss(queue);
    if (is_full)
        drop(queue, event);
    else
        append(queue, event);
    uint64_t time = queue->time;
    pthread_mutex_unlock(&queue->lock);
    if (!is_full && event->kind != FG_EVENT_SAMPLE && queue->observer.take) {
        struct fg_event queued = *event;
        queued.time = time;
        queue->observer.take(queue->observer.context, &queued);
    }
    if (event->kind == FG_EVENT_MAP)
        queue->has_unsent_maps = true;
    if (is_full)
        release_file(queue, event);
}

void fg_queue_send_maps(struct fg_queue *queue)
{
    if (atomic_exchange(&queue->has_unsent_maps, false))
        pthread_cond_signal(&queue->published);
}

static void add_progress(struct fg_queue *queue, uint64_t time, bool has_all_waits)
{
    report_loss(queue);
    append(queue, &(struct fg_event){FG_EVENT_PROGRESS, time, .has_all_waits = has_all_waits});
}

static void publish(struct fg_queue *queue, uint64_t time, bool has_all_waits)
{
    pthread_mutex_lock(&queue->lock);
    /* A reader that is this far behind has no use for more, and may never come back. */
    if (queue->size <= queue->limit)
        add_progress(queue, time, has_all_waits);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->published);
}

void fg_queue_publish(struct fg_queue *queue, uint64_t time)
{
    publish(queue, time, false);
}

void fg_queue_publish_waits(struct fg_queue *queue, uint64_t time)
{
    publish(queue, time, true);
}

void fg_queue_end(struct fg_queue *queue, uint64_t time)
{
    pthread_mutex_lock(&queue->lock);
    add_progress(queue, time, false);
    queue->has_ended = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->published);
}

const struct fg_event *fg_queue_pop(struct fg_queue *queue)
{
    free_node(queue, queue->popped);
    pthread_mutex_lock(&queue->lock);
    while (!queue->first && !queue->has_ended)
        pthread_cond_wait(&queue->published, &queue->lock);
    struct node *node = queue->first;
    if (node) {
        queue->first = node->next;
        queue->size -= node->size;
    }
    if (!queue->first)
        queue->last = NULL;
    pthread_mutex_unlock(&queue->lock);
    queue->popped = node;
    return node ? &node->event : NULL;
}

bool fg_queue_is_half_full(struct fg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool is_half_full = queue->size > queue->limit / 2;
    pthread_mutex_unlock(&queue->lock);
    return is_half_full;
}

struct fg_queue_losses fg_queue_losses(struct fg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct fg_queue_losses losses = queue->losses;
    pthread_mutex_unlock(&queue->lock);
    return losses;
}
