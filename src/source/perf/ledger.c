#include "ledger.h"

#include <string.h>

#include "channels.h"
#include "fg/base/memory.h"
#include "pools.h"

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
    struct fg_pools blocked;
    struct fg_pools runnable;
    uint64_t copying_began; /* of `stack`, if the kernel copied it; or 0 */
    uint64_t unseen;        /* time in rests that has not been divided yet */
    uint64_t spent[3];      /* by state */
    uint64_t cpu_time;      /* at the look that its state is presumed from */
    uint64_t stint;
    uint64_t waits_in_stint;
};

struct payee {
    struct fg_ledger *ledger;
    struct thread *thread;
    enum fg_thread_state state;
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

static void report_share(void *context, const struct fg_sample *stack, uint64_t time)
{
    const struct payee *payee = context;
    report(payee->ledger, payee->thread, stack, payee->state, time);
}

static uint64_t advance(struct thread *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->accounted);
    thread->accounted += length;
    return length;
}

/* Advances, and returns the time that has passed together with its part of the last rest. */
static uint64_t spend(const struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    uint64_t length = advance(thread, time);
    uint64_t repaid = FG_MIN(thread->unseen, (uint64_t)((double)length * ledger->repayment));
    thread->unseen -= repaid;
    thread->spent[thread->state] += length;
    return length + repaid;
}

static void add_running(struct fg_ledger *ledger, struct thread *thread, uint64_t length)
{
    ledger->cpu_time += length;
    if (ledger->reports_running)
        thread->running.owed += length;
}

/* Where a thread is preempted has no bearing on how long it waits, so those are always pooled. */
static bool stands_alone(const struct thread *thread, uint64_t time)
{
    return thread->state == FG_BLOCKED && time >= thread->began + FG_LONG_WAIT;
}

/* The kernel's copies pick waits by their number, but looks find them by their length. */
static double chance_of_stack(enum fg_thread_state state, uint64_t length)
{
    uint64_t exposed = state == FG_BLOCKED ? length - FG_MIN(length, FG_YOUNGEST_TO_LOOK_AT) : 0;
    return FG_MIN(1.0, 1.0 / FG_THINNED_PERIOD + (double)exposed / FG_LOOKING_PERIOD);
}

static struct fg_pools *pools_of(struct thread *thread, enum fg_thread_state state)
{
    return state == FG_BLOCKED ? &thread->blocked : &thread->runnable;
}

static void end_wait(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    /* The look came too late, and saw some later wait. */
    if (thread->seen > time)
        drop_stack(&thread->stack);
    uint64_t spent = spend(ledger, thread, time);
    if (stands_alone(thread, time) || (thread->footing == PRESUMED && thread->stack.sample)) {
        report(ledger, thread, thread->stack.sample, thread->state, spent);
        drop_stack(&thread->stack);
        return;
    }
    /* It had woken and was waiting for a CPU, so it is not like the waits that looks do find. */
    if (!thread->stack.sample && thread->state == FG_BLOCKED && thread->seen > 0 &&
        thread->seen <= time)
        keep_stack(&thread->stack, &(struct fg_sample){.wait = FG_UNSAMPLED});
    /* A timer or a peer runs on while the stack is copied, which is before the switch. */
    uint64_t length =
        thread->accounted - (thread->copying_began ? thread->copying_began : thread->began);
    struct fg_pooled_wait wait = {thread->stack.sample, length, spent,
                                  chance_of_stack(thread->state, length)};
    thread->stack.sample = NULL;
    fg_pools_add(pools_of(thread, thread->state), wait, report_share,
                 &(struct payee){ledger, thread, thread->state});
}

/* Accounts for the present state up to `time`, and begins another. */
static void enter(struct fg_ledger *ledger, struct thread *thread, enum fg_thread_state state,
                  uint64_t time)
{
    if (thread->footing == UNBORN)
        report(ledger, thread, &(struct fg_sample){.wait = FG_STARTING}, FG_RUNNABLE,
               advance(thread, time));
    else if (thread->state == FG_RUNNING)
        add_running(ledger, thread, spend(ledger, thread, time));
    else
        end_wait(ledger, thread, time);
    if (state == FG_RUNNING || !thread->stack.sample)
        thread->copying_began = 0;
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

static void pay_running(struct fg_ledger *ledger, struct thread *thread)
{
    report(ledger, thread, thread->running.stack.sample, FG_RUNNING, thread->running.owed);
    thread->running.owed = 0;
}

/* No stint follows a thread's last rest, so that is divided as the rest of its life was. */
static void pay_unseen(struct fg_ledger *ledger, struct thread *thread)
{
    const uint64_t *spent = thread->spent;
    uint64_t life = spent[FG_RUNNING] + spent[FG_RUNNABLE] + spent[FG_BLOCKED];
    double scale = life > 0 ? (double)thread->unseen / (double)life : 0;
    uint64_t running = (uint64_t)(scale * (double)spent[FG_RUNNING]);
    uint64_t runnable = (uint64_t)(scale * (double)spent[FG_RUNNABLE]);
    add_running(ledger, thread, running);
    report(ledger, thread, NULL, FG_RUNNABLE, runnable);
    report(ledger, thread, NULL, FG_BLOCKED,
           thread->unseen - FG_MIN(thread->unseen, running + runnable));
    thread->unseen = 0;
}

static void close_thread(struct fg_ledger *ledger, struct thread *thread, uint64_t time)
{
    if (thread->footing == GONE)
        return;
    /* No switch has ended this wait, so a later look saw the same one. */
    thread->seen = 0;
    if (thread->footing == PRESUMED && thread->state == FG_RUNNABLE)
        find_running(thread);
    if (thread->footing != UNBORN && ledger->is_resting)
        thread->unseen += advance(thread, time);
    else if (thread->footing != UNBORN)
        enter(ledger, thread, FG_RUNNING, time);
    pay_unseen(ledger, thread);
    fg_pools_close(&thread->blocked, false, report_share,
                   &(struct payee){ledger, thread, FG_BLOCKED});
    /* A preempted thread cannot be read from outside, so its rarer lengths may get no stack. */
    fg_pools_close(&thread->runnable, true, report_share,
                   &(struct payee){ledger, thread, FG_RUNNABLE});
    pay_running(ledger, thread);
    drop_stack(&thread->running.stack);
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
    if (ledger->is_resting || event->time < ledger->resumed || event->tid <= 0)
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
    if (state != FG_RUNNING) {
        find_running(thread);
        thread->waits_in_stint = thread->stint == ledger->stint ? thread->waits_in_stint + 1 : 1;
        thread->stint = ledger->stint;
        ledger->busiest = FG_MAX(ledger->busiest, thread->waits_in_stint);
    }
    if ((state == FG_RUNNING) != (thread->state == FG_RUNNING))
        enter(ledger, thread, state, event->time);
}

void fg_ledger_leave(struct fg_ledger *ledger, const struct fg_event *event)
{
    struct thread *thread = thread_of(ledger, event);
    if (!thread)
        return;
    find_running(thread);
    if (thread->state != FG_RUNNING)
        return;
    keep_stack(&thread->stack, &event->sample);
    thread->copying_began = event->time;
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
        add_running(ledger, thread, spend(ledger, thread, event->time));
    keep_stack(&thread->running.stack, &event->sample);
    pay_running(ledger, thread);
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
        bool is_missed = (ledger->is_resting || event->time < ledger->resumed) &&
                         fg_map_find(&ledger->threads, (uint64_t)event->parent.tid);
        add_thread(ledger, event->pid, event->tid, FG_MAX(event->time, ledger->resumed),
                   is_missed ? UNKNOWN : UNBORN);
    }
}

static void lose_sight(struct thread *thread)
{
    drop_stack(&thread->stack);
    thread->footing = UNKNOWN;
    thread->state = FG_BLOCKED;
    thread->began = thread->accounted;
    thread->seen = 0;
    thread->copying_began = 0;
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
        lose_sight(thread);
    }
    ledger->resumed = to;
    ledger->report(ledger->context,
                   &(struct fg_event){.kind = FG_EVENT_LOST, .lost = lost / FG_MICROSECOND});
}

uint64_t fg_ledger_end_stint(struct fg_ledger *ledger)
{
    uint64_t busiest = ledger->busiest;
    ledger->busiest = 0;
    ledger->stint++;
    return busiest;
}

static bool is_starved(const struct fg_ledger *ledger, const struct thread *thread,
                       fg_ledger_look *look)
{
    struct fg_sighting sighting = {0};
    return thread->cpu_time > 0 && look(ledger->context, thread->pid, thread->tid, &sighting) &&
           sighting.cpu_time == thread->cpu_time;
}

void fg_ledger_rest(struct fg_ledger *ledger, uint64_t time, fg_ledger_look *look)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == GONE || thread->footing == UNBORN)
            continue;
        thread->seen = 0;
        if (thread->footing == PRESUMED && thread->state == FG_RUNNABLE &&
            !is_starved(ledger, thread, look))
            find_running(thread);
        if (thread->footing != UNKNOWN)
            enter(ledger, thread, FG_RUNNING, time);
        lose_sight(thread);
    }
    ledger->is_resting = true;
}

void fg_ledger_resume(struct fg_ledger *ledger, uint64_t rested, uint64_t time, uint64_t stint)
{
    for (size_t index = 0; index < ledger->threads.entries.count; index++) {
        struct thread *thread = ledger->threads.entries.items[index].pointer;
        if (thread->footing == GONE || thread->footing == UNBORN)
            continue;
        thread->unseen += advance(thread, time);
        lose_sight(thread);
    }
    ledger->is_resting = false;
    ledger->resumed = time;
    ledger->repayment = (double)(time - rested) / (double)stint;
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
        if (ledger->is_resting || !needs_look(thread, before))
            continue;
        if (!look(ledger->context, thread->pid, thread->tid, &sighting))
            return;
        thread->seen = sighting.time;
        if (sighting.stack)
            keep_stack(&thread->stack, sighting.stack);
        if (thread->footing == UNKNOWN) {
            thread->footing = sighting.is_gone ? UNBORN : PRESUMED;
            thread->cpu_time = sighting.cpu_time;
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
        report(ledger, thread, thread->stack.sample, thread->state, spend(ledger, thread, time));
    fg_pools_share(&thread->blocked, report_share, &(struct payee){ledger, thread, FG_BLOCKED});
    fg_pools_share(&thread->runnable, report_share, &(struct payee){ledger, thread, FG_RUNNABLE});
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
