#include "tab.h"

#include <string.h>

#include "fg/base/memory.h"

struct payee {
    struct fg_ledger *ledger;
    struct fg_tab *thread;
    enum fg_thread_state state;
};

static void drop_stack(struct fg_kept_stack *stack)
{
    free(stack->sample);
    stack->sample = NULL;
}

void fg_kept_stack_set(struct fg_kept_stack *stack, const struct fg_sample *sample)
{
    drop_stack(stack);
    stack->sample = fg_sample_copy(sample);
}

static void report(struct fg_ledger *ledger, struct fg_tab *thread, const struct fg_sample *sample,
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

uint64_t fg_tab_advance(struct fg_tab *thread, uint64_t time)
{
    uint64_t length = time - FG_MIN(time, thread->accounted);
    thread->accounted += length;
    return length;
}

/* Advances, and returns the time that has passed together with its part of the last rest. */
static uint64_t spend(const struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time)
{
    uint64_t length = fg_tab_advance(thread, time);
    uint64_t repaid = FG_MIN(thread->unseen, (uint64_t)((double)length * ledger->repayment));
    thread->unseen -= repaid;
    thread->spent[thread->state] += length;
    return length + repaid;
}

static void add_running(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t length)
{
    ledger->cpu_time += length;
    if (ledger->reports_running)
        thread->running.owed += length;
}

/* Where a thread is preempted has no bearing on how long it waits, so those are always pooled. */
static bool stands_alone(const struct fg_tab *thread, uint64_t time)
{
    return thread->state == FG_BLOCKED && time >= thread->began + FG_LONG_WAIT;
}

/* The kernel's copies pick waits by their number, but looks find them by their length. */
static double chance_of_stack(enum fg_thread_state state, uint64_t length)
{
    uint64_t exposed = state == FG_BLOCKED ? length - FG_MIN(length, FG_YOUNGEST_TO_LOOK_AT) : 0;
    return FG_MIN(1.0, 1.0 / FG_THINNED_PERIOD + (double)exposed / FG_LOOKING_PERIOD);
}

static struct fg_pools *pools_of(struct fg_tab *thread, enum fg_thread_state state)
{
    return state == FG_BLOCKED ? &thread->blocked : &thread->runnable;
}

static void end_wait(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time)
{
    /* The look came too late, and saw some later wait. */
    if (thread->seen > time)
        drop_stack(&thread->stack);
    uint64_t spent = spend(ledger, thread, time);
    if (stands_alone(thread, time) ||
        (thread->footing == FG_TAB_PRESUMED && thread->stack.sample)) {
        report(ledger, thread, thread->stack.sample, thread->state, spent);
        drop_stack(&thread->stack);
        return;
    }
    /* It had woken and was waiting for a CPU, so it is not like the waits that looks do find. */
    if (!thread->stack.sample && thread->state == FG_BLOCKED && thread->seen > 0 &&
        thread->seen <= time)
        fg_kept_stack_set(&thread->stack, &(struct fg_sample){.wait = FG_UNSAMPLED});
    /* A timer or a peer runs on while the stack is copied, which is before the switch. */
    uint64_t length =
        thread->accounted - (thread->copying_began ? thread->copying_began : thread->began);
    struct fg_pooled_wait wait = {thread->stack.sample, length, spent,
                                  chance_of_stack(thread->state, length)};
    thread->stack.sample = NULL;
    fg_pools_add(pools_of(thread, thread->state), wait, report_share,
                 &(struct payee){ledger, thread, thread->state});
}

void fg_tab_enter(struct fg_ledger *ledger, struct fg_tab *thread, enum fg_thread_state state,
                  uint64_t time)
{
    if (thread->footing == FG_TAB_UNBORN)
        report(ledger, thread, &(struct fg_sample){.wait = FG_STARTING}, FG_RUNNABLE,
               fg_tab_advance(thread, time));
    else if (thread->state == FG_RUNNING)
        add_running(ledger, thread, spend(ledger, thread, time));
    else
        end_wait(ledger, thread, time);
    if (state == FG_RUNNING || !thread->stack.sample)
        thread->copying_began = 0;
    thread->footing = FG_TAB_KNOWN;
    thread->state = state;
    thread->began = thread->accounted;
    thread->seen = 0;
}

void fg_tab_find_running(struct fg_tab *thread)
{
    if (thread->footing == FG_TAB_KNOWN)
        return;
    drop_stack(&thread->stack);
    thread->footing = FG_TAB_KNOWN;
    thread->state = FG_RUNNING;
}

static void pay_running(struct fg_ledger *ledger, struct fg_tab *thread)
{
    report(ledger, thread, thread->running.stack.sample, FG_RUNNING, thread->running.owed);
    thread->running.owed = 0;
}

void fg_tab_tick(struct fg_ledger *ledger, struct fg_tab *thread, const struct fg_event *event)
{
    if (thread->state == FG_RUNNING)
        add_running(ledger, thread, spend(ledger, thread, event->time));
    fg_kept_stack_set(&thread->running.stack, &event->sample);
    pay_running(ledger, thread);
}

/* No stint follows a thread's last rest, so that is divided as the rest of its life was. */
static void pay_unseen(struct fg_ledger *ledger, struct fg_tab *thread)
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

void fg_tab_close(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time)
{
    if (thread->footing == FG_TAB_GONE)
        return;
    /* No switch has ended this wait, so a later look saw the same one. */
    thread->seen = 0;
    if (thread->footing == FG_TAB_PRESUMED && thread->state == FG_RUNNABLE)
        fg_tab_find_running(thread);
    if (thread->footing != FG_TAB_UNBORN && ledger->is_resting)
        thread->unseen += fg_tab_advance(thread, time);
    else if (thread->footing != FG_TAB_UNBORN)
        fg_tab_enter(ledger, thread, FG_RUNNING, time);
    pay_unseen(ledger, thread);
    fg_pools_close(&thread->blocked, false, report_share,
                   &(struct payee){ledger, thread, FG_BLOCKED});
    /* A preempted thread cannot be read from outside, so its rarer lengths may get no stack. */
    fg_pools_close(&thread->runnable, true, report_share,
                   &(struct payee){ledger, thread, FG_RUNNABLE});
    pay_running(ledger, thread);
    drop_stack(&thread->running.stack);
    drop_stack(&thread->stack);
    thread->footing = FG_TAB_GONE;
    thread->began = time;
}

void fg_tab_lose_sight(struct fg_tab *thread)
{
    drop_stack(&thread->stack);
    thread->footing = FG_TAB_UNKNOWN;
    thread->state = FG_BLOCKED;
    thread->began = thread->accounted;
    thread->seen = 0;
    thread->copying_began = 0;
}

void fg_tab_settle(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time)
{
    bool is_waiting = thread->footing == FG_TAB_KNOWN
                          ? thread->state != FG_RUNNING
                          : thread->footing == FG_TAB_PRESUMED && thread->state == FG_BLOCKED;
    bool is_hopeless = thread->seen > 0 && stands_alone(thread, time);
    if (is_waiting && thread->seen <= time && (thread->stack.sample || is_hopeless))
        report(ledger, thread, thread->stack.sample, thread->state, spend(ledger, thread, time));
    fg_pools_share(&thread->blocked, report_share, &(struct payee){ledger, thread, FG_BLOCKED});
    fg_pools_share(&thread->runnable, report_share, &(struct payee){ledger, thread, FG_RUNNABLE});
}
