/* Turns a thread's time into samples, for --off-cpu and --wall under every source.
 *
 * Two inputs add time to an account: switches.c has exact intervals from perf's context-switch
 * records, and schedstat_account.c has the scheduler's totals, as polled by poller.c. Time stays in
 * the account until its stack is known. A sample weighs whole microseconds, and the remainder stays
 * for the next sample of the same kind. Each input flushes its accounts once a second, so that a
 * wait that never ends is reported too. */
#include "fg/offcpu/time_account.h"

#include "fg/base/memory.h"
#include "fg/base/number.h"

static const enum fg_thread_state states[FG_TIME_KIND_COUNT] = {
    [FG_TIME_BLOCKED] = FG_BLOCKED,           [FG_TIME_RUNNABLE] = FG_RUNNABLE,
    [FG_TIME_UNSAMPLED_BLOCKED] = FG_BLOCKED, [FG_TIME_UNSAMPLED_RUNNABLE] = FG_RUNNABLE,
    [FG_TIME_PREEMPTED] = FG_RUNNABLE,        [FG_TIME_RUNNING] = FG_RUNNING,
};

uint64_t fg_time_weight(enum fg_mode mode, enum fg_thread_state state, uint64_t length)
{
    return state != FG_RUNNING || mode == FG_MODE_WALL ? length / FG_MICROSECOND : 0;
}

bool fg_time_flush_is_due(uint64_t *deadline, uint64_t now)
{
    if (now < *deadline)
        return false;
    *deadline = now + FG_SECOND - (now - *deadline) % FG_SECOND;
    return true;
}

static void report(struct fg_time_account *account, enum fg_time_kind kind,
                   const struct fg_sample *stack, uint64_t time)
{
    int64_t length = account->unreported[kind];
    if (length < (int64_t)FG_MICROSECOND)
        return;
    account->unreported[kind] %= (int64_t)FG_MICROSECOND;
    struct fg_event event = {FG_EVENT_SAMPLE, time, account->pid, account->tid};
    event.sample = stack ? *stack : (struct fg_sample){.wait = FG_UNSAMPLED};
    event.sample.state = states[kind];
    event.sample.weight = fg_time_weight(account->output.mode, states[kind], (uint64_t)length);
    if (event.sample.weight > 0)
        account->output.push(account->output.context, &event);
}

void fg_time_account_set_wait_stack(struct fg_time_account *account, struct fg_sample *stack)
{
    free(account->wait_stack);
    account->wait_stack = stack;
}

void fg_time_account_report(struct fg_time_account *account, enum fg_thread_state state,
                            const struct fg_sample *stack, uint64_t length)
{
    enum fg_time_kind kind = state == FG_BLOCKED ? FG_TIME_BLOCKED : FG_TIME_RUNNABLE;
    account->unreported[kind] += (int64_t)length;
    report(account, kind, stack, account->time);
}

void fg_time_account_report_ahead(struct fg_time_account *account, const struct fg_sample *stack)
{
    int64_t rest = account->unreported[FG_TIME_BLOCKED] - (int64_t)FG_MICROSECOND;
    account->unreported[FG_TIME_BLOCKED] = (int64_t)FG_MICROSECOND;
    report(account, FG_TIME_BLOCKED, stack, account->time);
    account->unreported[FG_TIME_BLOCKED] = rest;
}

void fg_time_account_renew_waker(struct fg_time_account *account, const struct fg_sample *stack)
{
    struct fg_event event = {FG_EVENT_SAMPLE, account->time, account->pid, account->tid};
    event.sample =
        (struct fg_sample){.wait = FG_UNSAMPLED, .wake = {FG_WAKE_RENEWED, stack->wake.waker}};
    if (stack->wake.waker > 0)
        account->output.push(account->output.context, &event);
}

void fg_time_account_report_wait(struct fg_time_account *account)
{
    report(account, FG_TIME_BLOCKED, account->wait_stack, account->time);
    report(account, FG_TIME_RUNNABLE, account->wait_stack, account->time);
    report(account, FG_TIME_UNSAMPLED_BLOCKED, NULL, account->time);
    report(account, FG_TIME_UNSAMPLED_RUNNABLE, NULL, account->time);
}

void fg_time_account_report_running(struct fg_time_account *account, const struct fg_sample *stack,
                                    uint64_t time)
{
    report(account, FG_TIME_PREEMPTED, stack, time);
    report(account, FG_TIME_RUNNING, stack, time);
}

void fg_time_account_flush(struct fg_time_account *account, int64_t limit)
{
    fg_time_account_report_wait(account);
    for (enum fg_time_kind kind = FG_TIME_RUNNING; kind >= FG_TIME_PREEMPTED; kind--)
        if (account->unreported[kind] > limit)
            report(account, kind, NULL, account->time);
}

void fg_time_account_close(struct fg_time_account *account)
{
    fg_time_account_report_wait(account);
    fg_time_account_report_running(account, account->running_stack, account->time);
    fg_time_account_set_wait_stack(account, NULL);
    free(account->running_stack);
    account->running_stack = NULL;
}
