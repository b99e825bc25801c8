#include "ledger.h"

#include <string.h>

#include "fg/base/memory.h"

/* Waits are pooled by length: under 16 us, and then by factors of four. */
#define SHORTEST_CLASS (16 * FG_MICROSECOND)
#define CLASS_COUNT 7

/* A thread can still switch just after its exit record. It is remembered for this long. */
#define AFTERLIFE FG_SECOND

/* A copy of a sample. Zeroed is none. */
struct stack {
    struct fg_sample *sample;
};

/* Time that has no stack yet, and the last stack of its kind. */
struct pool {
    uint64_t owed;
    struct stack stack;
};

enum footing {
    KNOWN,    /* from a switch */
    UNKNOWN,  /* no switch has been seen, and nobody has looked */
    PRESUMED, /* from a look; the next switch overrules it */
    UNBORN,   /* forked, but it has not run, and may not be tapped at all */
    GONE,
};

struct thread {
    pid_t pid;
    pid_t tid;
    enum footing footing;
    enum fg_thread_state state;
    uint64_t began;     /* this state */
    uint64_t accounted; /* up to here */
    uint64_t fraction;  /* of a microsecond, left over from the last report */
    struct stack stack; /* of this wait, or of the one that is about to begin */
    uint64_t seen;      /* when this wait was looked at from outside, or 0 */
    struct pool running;
    struct pool waiting[2][CLASS_COUNT]; /* blocked, then runnable */
};

static void drop_stack(struct stack *stack)
{
    free(stack->sample);
    stack->sample = NULL;
}

/* Returns where the bytes now lie; NULL if there are none. */
static const void *append(unsigned char **end, const void *bytes, size_t size)
{
    if (size == 0)
        return NULL;
    *end += size;
    return memcpy(*end - size, bytes, size);
}

static void keep_stack(struct stack *stack, const struct fg_sample *sample)
{
    drop_stack(stack);
    size_t kernel_size = sample->kernel_frame_count * sizeof(*sample->kernel_frames);
    size_t wait_size = sample->wait ? strlen(sample->wait) + 1 : 0;
    size_t chain_size = sample->chain.count * sizeof(*sample->chain.returns);
    struct fg_sample *copy = fg_reallocate(
        NULL, 1, sizeof(*copy) + kernel_size + chain_size + sample->stack_size + wait_size);
    unsigned char *end = (unsigned char *)(copy + 1);
    *copy = *sample;
    copy->kernel_frames = append(&end, sample->kernel_frames, kernel_size);
    copy->chain.returns = append(&end, sample->chain.returns, chain_size);
    copy->stack = append(&end, sample->stack, sample->stack_size);
    copy->wait = append(&end, sample->wait, wait_size);
    stack->sample = copy;
}

static void report(struct fg_ledger *ledger, struct thread *thread, const struct fg_sample *sample,
                   enum fg_thread_state state, uint64_t length)
{
    struct fg_event event = {FG_EVENT_SAMPLE, thread->accounted, thread->pid, thread->tid};
    event.sample = sample ? *sample : (struct fg_sample){.wait = FG_UNSAMPLED};
    event.sample.state = state;
    event.sample.weight = (thread->fraction + length) / FG_MICROSECOND;
    thread->fraction = (thread->fraction + length) % FG_MICROSECOND;
    if (event.sample.weight > 0)
        ledger->report(ledger->context, &event);
}

static struct pool *pool_of(struct thread *thread, uint64_t length)
{
    size_t class = 0;
    for (uint64_t limit = SHORTEST_CLASS; length >= limit && class < CLASS_COUNT - 1; limit *= 4)
        class ++;
    return &thread->waiting[thread->state == FG_RUNNABLE][class];
}

static uint64_t advance(struct thread *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->accounted);
    thread->accounted += length;
    return length;
}

static void account_running(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    uint64_t length = advance(thread, time);
    ledger->cpu_time += length;
    if (ledger->reports_running)
        thread->running.owed += length;
}

/* Where a thread is preempted has no bearing on how long it waits, so those are always pooled. */
static bool stands_alone(const struct thread *thread, uint64_t time)
{
    return thread->state == FG_BLOCKED && time >= thread->began + FG_LONG_WAIT;
}

static void end_wait(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    /* The look came too late, and saw some later wait. */
    if (thread->seen > time)
        drop_stack(&thread->stack);
    uint64_t length = advance(thread, time);
    struct pool *pool = pool_of(thread, thread->accounted - thread->began);
    if (stands_alone(thread, time) || (thread->stack.sample && pool->owed == 0)) {
        report(ledger, thread, thread->stack.sample, thread->state, length);
    } else if (thread->stack.sample) {
        report(ledger, thread, thread->stack.sample, thread->state, length + pool->owed);
        drop_stack(&pool->stack);
        *pool = (struct pool){.stack = thread->stack};
        thread->stack.sample = NULL;
    } else {
        pool->owed += length;
    }
    drop_stack(&thread->stack);
}

/* Accounts for the present state up to `time`, and begins another. */
static void enter(struct fg_ledger *ledger, struct thread *thread, enum fg_thread_state state,
                  uint64_t time)
{
    if (thread->footing == UNBORN)
        report(ledger, thread, &(struct fg_sample){.wait = FG_STARTING}, FG_RUNNABLE,
               advance(thread, time));
    else if (thread->state == FG_RUNNING)
        account_running(ledger, thread, time);
    else
        end_wait(ledger, thread, time);
    thread->footing = KNOWN;
    thread->state = state;
    thread->began = thread->accounted;
    thread->seen = 0;
}

/* The thread turns out to be on a CPU. */
static void find_running(struct thread *thread)
{
    if (thread->footing == KNOWN)
        return;
    drop_stack(&thread->stack);
    thread->footing = KNOWN;
    thread->state = FG_RUNNING;
}

static void pay(struct fg_ledger *ledger, struct thread *thread, struct pool *pool,
                enum fg_thread_state state, bool is_last)
{
    if (pool->owed > 0 && (pool->stack.sample || is_last)) {
        report(ledger, thread, pool->stack.sample, state, pool->owed);
        pool->owed = 0;
    }
    if (is_last)
        drop_stack(&pool->stack);
}

/* A preempted thread cannot be read from outside, so its rarer lengths may never get a stack. Their
 * time goes to the nearest shorter ones that have. */
static void pass_down(struct pool *pools)
{
    for (size_t class = CLASS_COUNT - 1; class > 0; class --) {
        if (pools[class].stack.sample)
            continue;
        pools[class - 1].owed += pools[class].owed;
        pools[class].owed = 0;
    }
}

static void pay_waits(struct fg_ledger *ledger, struct thread *thread, bool is_last)
{
    if (is_last)
        pass_down(thread->waiting[1]);
    for (size_t class = 0; class < CLASS_COUNT; class ++) {
        pay(ledger, thread, &thread->waiting[0][class], FG_BLOCKED, is_last);
        pay(ledger, thread, &thread->waiting[1][class], FG_RUNNABLE, is_last);
    }
}

static void close_thread(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    if (thread->footing == GONE)
        return;
    /* No switch has ended this wait, so a later look saw the same one. */
    thread->seen = 0;
    if (thread->footing == PRESUMED && thread->state == FG_RUNNABLE)
        find_running(thread);
    if (thread->footing != UNBORN)
        enter(ledger, thread, FG_RUNNING, time);
    pay_waits(ledger, thread, true);
    pay(ledger, thread, &thread->running, FG_RUNNING, true);
    drop_stack(&thread->stack);
    thread->footing = GONE;
    thread->began = time;
}

static struct thread *add_thread(struct fg_ledger *ledger, pid_t pid, pid_t tid, uint64_t time,
                                 enum footing footing)
{
    struct thread *thread = fg_map_pointer(&ledger->threads, (uint64_t)tid);
    if (thread)
        close_thread(ledger, thread, time);
    else
        fg_map_put(&ledger->threads, (uint64_t)tid)->pointer = thread = FG_NEW(struct thread);
    *thread = (struct thread){pid, tid, footing, FG_BLOCKED, .began = time, .accounted = time};
    return thread;
}

/* NULL if the event is to be passed over. */
static struct thread *thread_of(struct fg_ledger *ledger, const struct fg_event *event)
{
    if (event->time < ledger->resumed || event->tid <= 0)
        return NULL;
    struct thread *thread = fg_map_pointer(&ledger->threads, (uint64_t)event->tid);
    if (!thread)
        return add_thread(ledger, event->pid, event->tid, event->time, UNKNOWN);
    return thread->footing == GONE ? NULL : thread;
}

static void ignore(void *context, const struct fg_event *event)
{
    (void)context;
    (void)event;
}

void fg_ledger_deinit(struct fg_ledger *ledger)
{
    ledger->report = ignore;
    fg_ledger_end(ledger, 0);
    for (size_t index = 0; index < ledger->threads.entries.count; index++)
        free(ledger->threads.entries.items[index].pointer);
    fg_map_deinit(&ledger->threads);
}

void fg_ledger_adopt(struct fg_ledger *ledger, pid_t pid, pid_t tid, uint64_t time)
{
    add_thread(ledger, pid, tid, time, UNKNOWN);
}

void fg_ledger_switch(struct fg_ledger *ledger, const struct fg_event *event,
                      enum fg_thread_state state)
{
    struct thread *thread = thread_of(ledger, event);
    if (!thread)
        return;
    if (state != FG_RUNNING)
        find_running(thread);
    if ((state == FG_RUNNING) != (thread->state == FG_RUNNING))
        enter(ledger, thread, state, event->time);
}

void fg_ledger_leave(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct thread *thread = thread_of(ledger, event);
    if (!thread)
        return;
    find_running(thread);
    if (thread->state == FG_RUNNING)
        keep_stack(&thread->stack, &event->sample);
}

void fg_ledger_tick(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct thread *thread = thread_of(ledger, event);
    if (!thread)
        return;
    /* The clock starts a moment before the switch is recorded. */
    if (thread->footing != UNBORN)
        find_running(thread);
    if (thread->state == FG_RUNNING)
        account_running(ledger, thread, event->time);
    keep_stack(&thread->running.stack, &event->sample);
    pay(ledger, thread, &thread->running, FG_RUNNING, false);
}

/* The stacks that are kept mean nothing in the new program, and the thread that executed it goes
 * on under the id of the main one. */
static void follow_exec(struct fg_ledger *ledger, const struct fg_event *event)
{
    bool is_followed = ledger->threads.entries.count == 0;
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        if (thread->pid != event->pid)
            continue;
        is_followed |= thread->footing != GONE && thread->footing != UNBORN;
        close_thread(ledger, thread, event->time);
    }
    if (is_followed)
        add_thread(ledger, event->pid, event->tid, FG_MAX(event->time, ledger->resumed), PRESUMED)
            ->state = FG_RUNNABLE;
}

void fg_ledger_follow(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct thread *thread = fg_map_pointer(&ledger->threads, (uint64_t)event->tid);
    if (event->kind == FG_EVENT_EXEC) {
        follow_exec(ledger, event);
    } else if (event->kind == FG_EVENT_EXIT && thread) {
        if (thread->footing == UNKNOWN || thread->footing == PRESUMED)
            find_running(thread);
        close_thread(ledger, thread, event->time);
    } else if (event->kind == FG_EVENT_FORK && (!thread || thread->footing == GONE)) {
        /* Its first turn may be among the switches that are missing. */
        bool is_missed = event->time < ledger->resumed &&
                         fg_map_find(&ledger->threads, (uint64_t)event->parent.tid);
        add_thread(ledger, event->pid, event->tid, FG_MAX(event->time, ledger->resumed),
                   is_missed ? UNKNOWN : UNBORN);
    }
}

void fg_ledger_skip(struct fg_ledger *ledger, uint64_t from, uint64_t to)
{
    uint64_t lost = 0;
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == GONE || thread->footing == UNBORN)
            continue;
        if (thread->footing == KNOWN || thread->stack.sample)
            enter(ledger, thread, FG_BLOCKED, from);
        lost += advance(thread, to);
        drop_stack(&thread->stack);
        thread->footing = UNKNOWN;
        thread->state = FG_BLOCKED;
        thread->began = thread->accounted;
        thread->seen = 0;
    }
    ledger->resumed = to;
    ledger->report(ledger->context,
                   &(struct fg_event){.kind = FG_EVENT_LOST, .lost = lost / FG_MICROSECOND});
}

static bool needs_look(const struct thread *thread, uint64_t before)
{
    return thread->footing == UNKNOWN ||
           (thread->footing == KNOWN && thread->state == FG_BLOCKED && !thread->stack.sample &&
            thread->seen == 0 && thread->began <= before);
}

void fg_ledger_inspect(struct fg_ledger *ledger, uint64_t before, fg_ledger_look *look)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        struct fg_sighting sighting = {0};
        if (!needs_look(thread, before))
            continue;
        if (!look(ledger->context, thread->pid, thread->tid, &sighting))
            return;
        thread->seen = sighting.time;
        if (sighting.stack)
            keep_stack(&thread->stack, sighting.stack);
        if (thread->footing == UNKNOWN) {
            thread->footing = sighting.is_gone ? UNBORN : PRESUMED;
            thread->state = sighting.is_blocked ? FG_BLOCKED : FG_RUNNABLE;
        }
    }
}

static void settle_thread(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    bool is_waiting = thread->footing == KNOWN
                          ? thread->state != FG_RUNNING
                          : thread->footing == PRESUMED && thread->state == FG_BLOCKED;
    bool is_hopeless = thread->seen > 0 && stands_alone(thread, time);
    if (is_waiting && thread->seen <= time && (thread->stack.sample || is_hopeless))
        report(ledger, thread, thread->stack.sample, thread->state, advance(thread, time));
    pay_waits(ledger, thread, false);
}

void fg_ledger_settle(struct fg_ledger *ledger, uint64_t time)
{
    for (size_t index = ledger->threads.entries.count; index-- > 0;) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing != GONE) {
            settle_thread(ledger, thread, time);
        } else if (time > thread->began + AFTERLIFE) {
            fg_map_remove(&ledger->threads, (uint64_t)thread->tid);
            free(thread);
        }
    }
}

void fg_ledger_end(struct fg_ledger *ledger, uint64_t time)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++)
        close_thread(ledger, ledger->threads.entries.items[index].pointer, time);
}
