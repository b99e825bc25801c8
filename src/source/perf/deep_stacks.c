/* Makes whole the stacks that the kernel's copy cuts short: at 64 KiB, or at a page that is not in
 * memory. The rest comes from sample_memory.c, and so is as it was at the sample. This file decides
 * which samples have a rest, and how long it is.
 *
 * That a copy is full says little, since other memory often follows a stack. So the top of the
 * thread's stack is looked up. Of other stacks (goroutines, fibers, musl's threads) only the
 * unwinder can tell, and it asks for more through the feed.
 *
 * The readers interrupt every sampled thread, so they are enabled only for a while after each
 * sample that was cut short, and while a process has a plan for reading its language's frames. */
#include "deep_stacks.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"

/* A read starts this far within the copy, so that it serves another sample of the same moment too:
 * the copy is shorter by the size of the record's call chain. */
#define OVERLAP 2048

/* A smaller stack is cut short only at a page that is not in memory. That happens now and then in
 * any program, so it takes two such samples to enable the readers. */
#define DEEP_STACK ((size_t)48 << 10)

/* The readers are disabled when this many samples in a row have not needed them, for at least this
 * many periods; or when none has for LONGEST_HOLD. */
#define MOST_NEEDLESS 64
#define LEAST_HOLD_PERIODS 16
#define LONGEST_HOLD (10 * FG_SECOND)

/* A program that has had deep stacks is likely to have more: see fg_deep_stacks_prepare_poll. */
#define RECURRENCE_DIVISOR 64

/* How long the unwinder's request counts, and after how long a smaller one replaces it. */
#define REQUEST_LIFETIME (10 * FG_SECOND)
#define REQUEST_RENEWAL (2 * FG_SECOND)

struct request {
    pid_t pid;
    size_t size;
    uint64_t time;
};

struct fg_deep_stacks {
    const struct fg_source_options *options;
    struct fg_feed *feed;
    struct fg_sample_memory *memory;
    pid_t own_pid;
    uint64_t start_time; /* of the recording, of the command, or of the time without readers */
    bool has_seen_exec;
    bool is_reading;
    uint64_t need_time;      /* of the last sample that was cut short, by its clock; or 0 */
    uint64_t needless_count; /* samples since */
    uint64_t hole_time;      /* of the last that was cut short though it was below DEEP_STACK */
    struct fg_buffer stack;
    bool has_logged_refusal;

    pthread_mutex_t lock; /* for the rest, which the readers use too */
    struct fg_map tops;   /* of main threads, by pid, since a stat file is slow to read */
    FG_ARRAY(struct request) requests;
};

/* A reader may come to a sample before the exec that precedes it has been drained, and then uses
 * the old top. That only costs the read. */
static uint64_t find_top(struct fg_deep_stacks *deep, struct fg_task_files *thread)
{
    if (thread->tid != thread->pid)
        return fg_task_read_stack_top(thread);
    pthread_mutex_lock(&deep->lock);
    const struct fg_map_entry *known = fg_map_find(&deep->tops, (uint64_t)thread->pid);
    uint64_t top = known ? known->number : 0;
    pthread_mutex_unlock(&deep->lock);
    if (top != 0)
        return top;
    top = fg_task_read_stack_top(thread);
    if (top != 0) {
        pthread_mutex_lock(&deep->lock);
        fg_map_put(&deep->tops, (uint64_t)thread->pid)->number = top;
        pthread_mutex_unlock(&deep->lock);
    }
    return top;
}

/* NULL if there is none. */
static struct request *find_request(const struct fg_deep_stacks *deep, pid_t pid)
{
    for (size_t index = 0; index < deep->requests.count; index++)
        if (deep->requests.items[index].pid == pid)
            return &deep->requests.items[index];
    return NULL;
}

/* The part of the stack that follows the copy. */
static struct fg_memory_range rest_of_stack(struct fg_deep_stacks *deep,
                                            const struct fg_sample *sample,
                                            struct fg_task_files *thread)
{
    if (!deep->options->reads_deep_stacks || !fg_register_is_known(&sample->registers, FG_SP) ||
        sample->is_foreign)
        return (struct fg_memory_range){0};
    uint64_t top = find_top(deep, thread);
    uint64_t start = sample->registers.values[FG_SP];
    uint64_t size = top - start;
    if (top < start || size > FG_LARGEST_STACK) {
        pthread_mutex_lock(&deep->lock);
        const struct request *request = find_request(deep, thread->pid);
        size = request ? request->size : 0;
        pthread_mutex_unlock(&deep->lock);
    }
    size = fg_language_stack_size(deep->options->language, thread->tid, start, size);
    if (size <= sample->stack_size)
        return (struct fg_memory_range){0};
    return (struct fg_memory_range){start + sample->stack_size, size - sample->stack_size};
}

static struct fg_memory_range choose_range(void *context, const struct fg_sample *sample,
                                           struct fg_task_files *thread)
{
    struct fg_memory_range rest = rest_of_stack(context, sample, thread);
    size_t overlap = rest.size > 0 ? FG_MIN(sample->stack_size, OVERLAP) : 0;
    return (struct fg_memory_range){rest.address - overlap, rest.size + overlap};
}

struct fg_deep_stacks *fg_deep_stacks_create(const struct fg_source_options *options,
                                             struct fg_event_set *events, struct fg_clocks *clocks,
                                             struct fg_feed *feed)
{
    struct fg_deep_stacks *deep = FG_NEW(struct fg_deep_stacks);
    *deep = (struct fg_deep_stacks){options, feed, .own_pid = getpid(), .start_time = fg_now()};
    deep->memory = fg_sample_memory_create(events, clocks, choose_range, deep, options->language);
    pthread_mutex_init(&deep->lock, NULL);
    return deep;
}

void fg_deep_stacks_destroy(struct fg_deep_stacks *deep)
{
    fg_sample_memory_destroy(deep->memory);
    pthread_mutex_destroy(&deep->lock);
    FG_ARRAY_FREE(&deep->requests);
    fg_buffer_deinit(&deep->stack);
    fg_map_deinit(&deep->tops);
    free(deep);
}

/* Sampling takes less permission than reading memory does. */
static bool is_readable(struct fg_deep_stacks *deep, const struct fg_event *event, uint64_t address)
{
    char byte;
    if (fg_read_remote(event->tid, address, &byte, 1) == 1)
        return true;
    if (errno == EPERM && !deep->has_logged_refusal) {
        fg_log(deep->options->log,
               "the memory of process %d may not be read, so its deep stacks are truncated; run as "
               "root, or see kernel.yama.ptrace_scope",
               event->pid);
        deep->has_logged_refusal = true;
    }
    return false;
}

static void hold_readers(struct fg_deep_stacks *deep, uint64_t time)
{
    deep->need_time = time;
    deep->needless_count = 0;
    deep->is_reading = true;
    fg_sample_memory_enable(deep->memory, true);
}

static uint64_t period_of(const struct fg_deep_stacks *deep)
{
    return FG_SECOND / deep->options->rate;
}

static void release_readers(struct fg_deep_stacks *deep, uint64_t now)
{
    uint64_t hold =
        deep->needless_count < MOST_NEEDLESS ? LONGEST_HOLD : LEAST_HOLD_PERIODS * period_of(deep);
    if (!deep->is_reading || now < deep->need_time + hold)
        return;
    deep->is_reading = false;
    deep->start_time = fg_now();
}

static bool calls_for_readers(struct fg_deep_stacks *deep, const struct fg_sample *sample,
                              struct fg_memory_range rest, uint64_t time)
{
    if (deep->is_reading || sample->stack_size + rest.size >= DEEP_STACK)
        return true;
    uint64_t previous = deep->hole_time;
    deep->hole_time = time;
    return previous > 0 && time >= previous + period_of(deep) / 2 &&
           time <= previous + MOST_NEEDLESS * period_of(deep);
}

static void take_sample(struct fg_deep_stacks *deep, const struct fg_perf_buffer *buffer,
                        struct fg_ring_place place, struct fg_event *event)
{
    struct fg_sample *sample = &event->sample;
    if (event->pid <= 0 || event->pid == deep->own_pid)
        return;
    struct fg_task_files thread = fg_task_files_of(event->pid, event->tid);
    struct fg_memory_range rest = rest_of_stack(deep, sample, &thread);
    fg_task_files_close(&thread);
    deep->needless_count++;
    if (rest.size == 0 && !fg_plans_find(deep->options->language->plans, event->pid))
        return;
    struct fg_memory_at_sample found =
        fg_sample_memory_get(deep->memory, buffer, place, event, rest);
    sample->language = found.language.bytes;
    sample->language_size = found.language.length;
    if (rest.size == 0)
        return;
    struct fg_span bytes = found.bytes;
    if (calls_for_readers(deep, sample, rest, place.time) &&
        (bytes.length > 0 || is_readable(deep, event, rest.address)))
        hold_readers(deep, place.time);
    /* A truncated sample is better than a lost one. */
    if (bytes.length == 0 || fg_queue_is_half_full(deep->feed->queue))
        return;
    deep->stack.count = 0;
    fg_buffer_add(&deep->stack, (struct fg_span){(const char *)sample->stack, sample->stack_size});
    fg_buffer_add(&deep->stack, bytes);
    sample->stack = (const unsigned char *)deep->stack.items;
    sample->stack_size = deep->stack.count;
    /* The kernel's chain of frame pointers is for the frames outside the copy. */
    if (sample->chain.start - sample->registers.values[FG_SP] < sample->stack_size)
        sample->chain = (struct fg_chain){0};
}

void fg_deep_stacks_take(struct fg_deep_stacks *deep, const struct fg_perf_buffer *buffer,
                         struct fg_ring_place place, struct fg_event *event)
{
    if (event->kind == FG_EVENT_SAMPLE)
        take_sample(deep, buffer, place, event);
    if (event->kind == FG_EVENT_EXEC && deep->options->launch && !deep->has_seen_exec)
        deep->start_time = fg_now();
    deep->has_seen_exec |= event->kind == FG_EVENT_EXEC;
    if (event->kind != FG_EVENT_EXEC && event->kind != FG_EVENT_EXIT &&
        event->kind != FG_EVENT_FORK)
        return;
    fg_sample_memory_take_task(deep->memory, event);
    pthread_mutex_lock(&deep->lock);
    fg_map_remove(&deep->tops, (uint64_t)event->tid);
    pthread_mutex_unlock(&deep->lock);
}

uint64_t fg_deep_stacks_take_switch(struct fg_deep_stacks *deep, int cpu,
                                    const struct fg_event *event)
{
    return fg_sample_memory_take_switch(deep->memory, cpu, event);
}

static void follow_requests(struct fg_deep_stacks *deep, uint64_t now)
{
    struct fg_stack_request taken = fg_feed_take_stack_request(deep->feed);
    struct request asked = {taken.pid, FG_MIN(taken.size, FG_LARGEST_STACK), now};
    pthread_mutex_lock(&deep->lock);
    struct request *known = find_request(deep, asked.pid);
    if (!known && asked.size > 0)
        FG_ARRAY_PUSH(&deep->requests, asked);
    else if (known && (asked.size >= known->size || now > known->time + REQUEST_RENEWAL))
        *known = asked;
    for (size_t index = deep->requests.count; index-- > 0;)
        if (now > deep->requests.items[index].time + REQUEST_LIFETIME)
            deep->requests.items[index] = deep->requests.items[--deep->requests.count];
    pthread_mutex_unlock(&deep->lock);
}

void fg_deep_stacks_end_round(struct fg_deep_stacks *deep, uint64_t horizon)
{
    follow_requests(deep, horizon);
    release_readers(deep, horizon);
    fg_sample_memory_enable(deep->memory,
                            deep->is_reading || fg_plans_count(deep->options->language->plans) > 0);
    fg_sample_memory_end_round(deep->memory, horizon);
}

/* Samples are cut short until one has been drained, so the first rounds come sooner. Each waits as
 * long as the recording has lasted, or for a part of the time since the readers were disabled. */
int fg_deep_stacks_prepare_poll(struct fg_deep_stacks *deep, struct pollfd *readers,
                                struct pollfd *buffers)
{
    fg_sample_memory_prepare_poll(deep->memory, readers, buffers);
    if (!deep->options->reads_deep_stacks || deep->is_reading)
        return FG_PUBLISH_MILLISECONDS;
    uint64_t age = fg_now() - deep->start_time;
    uint64_t wait = FG_MAX(deep->need_time > 0 ? age / RECURRENCE_DIVISOR : age, period_of(deep));
    return (int)FG_MIN(wait / FG_MILLISECOND + 1, FG_PUBLISH_MILLISECONDS);
}
