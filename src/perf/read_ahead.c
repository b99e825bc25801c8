/* The batches go round in a ring, with a semaphore for the full ones and one for the empty. The
 * thread frees the events of a batch before it fills it again, so one thread does all allocating.
 */
#include "read_ahead.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fg/base/memory.h"
#include "fg/base/pages.h"
#include "fg/os/thread.h"

/* With perf's usual copies of stacks, all batches together fit in a processor's cache. */
#define BATCH_COUNT 4
#define BATCH_EVENTS 128

/* An event, and the innermost part of its stack. */
#define PREFETCHED_BYTES 3072
#define CACHE_LINE 64

/* The first NULL ends the events. */
struct batch {
    struct fg_event *events[BATCH_EVENTS];
};

struct fg_read_ahead {
    fg_event_maker *make;
    void *context;
    pthread_t thread;
    sem_t full;
    sem_t empty;
    atomic_bool should_stop;
    struct batch batches[BATCH_COUNT];
    uint64_t taken; /* events */
};

static void *fill_batches(void *context)
{
    struct fg_read_ahead *ahead = context;
    bool has_more = true;
    for (size_t number = 0; has_more; number++) {
        TEMP_FAILURE_RETRY(sem_wait(&ahead->empty));
        has_more = !ahead->should_stop;
        struct fg_event **events = ahead->batches[number % BATCH_COUNT].events;
        for (size_t index = 0; has_more && index < BATCH_EVENTS; index++) {
            free(events[index]);
            events[index] = ahead->make(ahead->context);
            has_more = events[index] != NULL;
        }
        sem_post(&ahead->full);
    }
    return NULL;
}

struct fg_read_ahead *fg_read_ahead_start(fg_event_maker *make, void *context,
                                          struct fg_error *error)
{
    struct fg_read_ahead *ahead = FG_NEW(struct fg_read_ahead);
    ahead->make = make;
    ahead->context = context;
    sem_init(&ahead->full, 0, 0);
    sem_init(&ahead->empty, 0, BATCH_COUNT);
    if (fg_thread_start(fill_batches, ahead, &ahead->thread, error))
        return ahead;
    free(ahead);
    return NULL;
}

void fg_read_ahead_destroy(struct fg_read_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->should_stop = true;
    sem_post(&ahead->empty);
    pthread_join(ahead->thread, NULL);
    for (size_t number = 0; number < BATCH_COUNT; number++)
        for (size_t index = 0; index < BATCH_EVENTS; index++)
            free(ahead->batches[number].events[index]);
    sem_destroy(&ahead->full);
    sem_destroy(&ahead->empty);
    free(ahead);
}

struct fg_event *fg_read_ahead_next(struct fg_read_ahead *ahead)
{
    uint64_t number = ahead->taken / BATCH_EVENTS;
    size_t index = ahead->taken++ % BATCH_EVENTS;
    if (index == 0 && number > 0)
        sem_post(&ahead->empty);
    if (index == 0)
        TEMP_FAILURE_RETRY(sem_wait(&ahead->full));
    struct fg_event *const *events = ahead->batches[number % BATCH_COUNT].events;
    /* The next is in another processor's cache, and would be fetched a line at a time. */
    const char *next = events[index] && index + 1 < BATCH_EVENTS ? (char *)events[index + 1] : NULL;
    for (size_t offset = 0; next && offset < PREFETCHED_BYTES; offset += CACHE_LINE)
        fg_prefetch((const void *)((uintptr_t)next + offset));
    return events[index];
}
