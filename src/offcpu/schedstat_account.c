/* The sampled input to the time accounts: the scheduler's totals.
 *
 * schedstat gives a thread's time on a CPU and on a run queue (its run delay). For the rest of its
 * life, the residual, it was blocked; in a virtual machine that can include steal time. So the
 * totals are measured, and only their division among stacks is sampled.
 *
 * Run delay after a wakeup goes to the wait that the thread was woken from, and after a preemption
 * to its next running sample. The residual between two sampled waits is shared equally by the two,
 * up to a limit, and the excess is unsampled. */
#include "schedstat_account.h"

#include "fg/base/number.h"

/* A few times the delay from our own wakeup to our poll. On the thread's own CPU, a wait that ends
 * during that delay is never seen. */
#define BRIEF_WAIT ((int64_t)(250 * FG_MICROSECOND))

/* The fewest time slices that count as a series of brief waits. */
#define SHORTEST_SERIES 3

static void move(int64_t *from, int64_t *to, int64_t amount)
{
    if (amount <= 0)
        return;
    *from -= amount;
    *to += amount;
}

void fg_schedstat_advance(struct fg_schedstat_tracker *tracker, uint64_t time,
                          struct fg_schedstat totals)
{
    int64_t elapsed = (int64_t)(time - tracker->account.time);
    int64_t ran = (int64_t)(totals.running - tracker->totals.running);
    int64_t waited = (int64_t)(totals.waiting - tracker->totals.waiting);
    uint64_t turns = totals.timeslices - tracker->totals.timeslices;
    tracker->account.time = time;
    tracker->totals = totals;
    int64_t *unreported = tracker->account.unreported;
    if (tracker->is_in_wait && turns == 0 && ran == 0) {
        unreported[FG_TIME_BLOCKED] += elapsed - waited;
        unreported[FG_TIME_RUNNABLE] += waited;
        tracker->wait_time = time;
        tracker->has_lasted = true;
        return;
    }
    int64_t counted_early = FG_MIN(waited, tracker->early_delay);
    tracker->early_delay = turns > 0 ? 0 : tracker->early_delay - counted_early;
    waited -= counted_early;
    unreported[FG_TIME_RUNNING] += ran;
    tracker->residual += elapsed - ran - waited;
    bool is_one_wakeup = tracker->is_in_wait && turns == 1;
    *(is_one_wakeup ? &unreported[FG_TIME_RUNNABLE] : &tracker->run_delay) += waited;
    tracker->switches.sleeps += is_one_wakeup;
    tracker->has_slept |= tracker->is_in_wait;
    /* After a wakeup the totals stay unchanged until it gets a CPU, so that counted as blocked. */
    if (tracker->is_in_wait)
        move(&unreported[FG_TIME_BLOCKED], &tracker->residual,
             FG_MIN(-tracker->residual, unreported[FG_TIME_BLOCKED]));
    tracker->is_in_wait = false;
}

static double count_since(uint64_t before, uint64_t after)
{
    return after > before ? (double)(after - before) : 0;
}

void fg_schedstat_divide_delay(struct fg_schedstat_tracker *tracker,
                               struct fg_switch_counts switches)
{
    double sleeps = count_since(tracker->switches.sleeps, switches.sleeps);
    double preemptions = count_since(tracker->switches.preemptions, switches.preemptions);
    if (sleeps > 0)
        move(&tracker->run_delay, &tracker->account.unreported[FG_TIME_RUNNABLE],
             (int64_t)((double)tracker->run_delay * sleeps / (sleeps + preemptions)));
    move(&tracker->run_delay, &tracker->account.unreported[FG_TIME_PREEMPTED], tracker->run_delay);
    tracker->has_slept |= sleeps > 0;
    tracker->switches = switches;
}

void fg_schedstat_miss(struct fg_schedstat_tracker *tracker)
{
    if (tracker->first_miss == 0)
        tracker->first_miss = tracker->account.time;
    tracker->last_miss = tracker->account.time;
}

/* Most brief waits end before they can be polled. So that their time does not go to a longer wait,
 * each sampled wait gets only the time that is nearer to its poll than to any other. */
static int64_t end_brief_waits(struct fg_schedstat_tracker *tracker)
{
    int64_t *unreported = tracker->account.unreported;
    move(&tracker->residual, &tracker->brief_blocked, tracker->residual);
    move(&unreported[FG_TIME_RUNNABLE], &tracker->brief_runnable, unreported[FG_TIME_RUNNABLE]);
    uint64_t poll_after = tracker->first_miss ? tracker->first_miss : tracker->account.time;
    uint64_t poll_before = FG_MAX(tracker->last_miss, tracker->wait_time);
    double old_span =
        tracker->has_sampled_wait ? count_since(tracker->wait_time, poll_after) / 2 : 0;
    double new_span = count_since(poll_before, tracker->account.time) / 2;
    double span = old_span + new_span;
    if (span <= 0 || tracker->brief_blocked <= 0)
        return 0;
    double sampled = FG_MIN(span, (double)tracker->brief_blocked);
    /* A long wait ends in one wakeup, so it gets none of the run delay of the many that follow. */
    if (tracker->has_sampled_wait && !tracker->has_lasted)
        move(&tracker->brief_runnable, &unreported[FG_TIME_RUNNABLE],
             (int64_t)((double)tracker->brief_runnable * sampled / (double)tracker->brief_blocked));
    move(&tracker->brief_blocked, &unreported[FG_TIME_BLOCKED],
         (int64_t)(sampled * old_span / span));
    int64_t share = (int64_t)(sampled * new_span / span);
    tracker->brief_blocked -= share;
    return share;
}

void fg_schedstat_assign_brief(struct fg_schedstat_tracker *tracker)
{
    move(&tracker->brief_blocked, &tracker->account.unreported[FG_TIME_UNSAMPLED_BLOCKED],
         tracker->brief_blocked);
    move(&tracker->brief_runnable, &tracker->account.unreported[FG_TIME_UNSAMPLED_RUNNABLE],
         tracker->brief_runnable);
}

int64_t fg_schedstat_end_wait(struct fg_schedstat_tracker *tracker, int64_t limit)
{
    int64_t share = FG_MAX(tracker->residual, 0) / 2;
    uint64_t turns = tracker->totals.timeslices - tracker->wait_turn;
    if (turns >= SHORTEST_SERIES && tracker->residual < (int64_t)turns * BRIEF_WAIT)
        return end_brief_waits(tracker);
    if (turns > 1)
        share = FG_MIN(share, limit);
    /* The first sampled wait has no other to share with. */
    if (tracker->has_sampled_wait)
        move(&tracker->residual, &tracker->account.unreported[FG_TIME_BLOCKED], share);
    else if (turns == 0 || share < limit)
        share *= 2;
    tracker->residual -= share;
    move(&tracker->residual, &tracker->account.unreported[FG_TIME_UNSAMPLED_BLOCKED],
         tracker->residual & ~INT64_C(1));
    return share;
}

void fg_schedstat_begin_wait(struct fg_schedstat_tracker *tracker, int64_t share, bool is_in_wait)
{
    tracker->account.unreported[FG_TIME_BLOCKED] += share;
    tracker->wait_turn = tracker->totals.timeslices;
    tracker->wait_time = tracker->account.time;
    tracker->first_miss = 0;
    tracker->last_miss = 0;
    tracker->has_lasted = false;
    tracker->is_in_wait = is_in_wait;
    tracker->has_sampled_wait = true;
    tracker->has_slept = !is_in_wait;
}

void fg_schedstat_discount_stop(struct fg_schedstat_tracker *tracker, uint64_t duration)
{
    move(&tracker->residual, &tracker->account.unreported[FG_TIME_PREEMPTED], (int64_t)duration);
    /* The kernel counts the stop as a sleep. This makes it a preemption. */
    tracker->switches.sleeps++;
    tracker->switches.preemptions -= tracker->switches.preemptions > 0;
}

/* The totals include a wait on a run queue only once it ends, so the residual of a thread that has
 * not slept is such a wait. */
void fg_schedstat_assign_residual(struct fg_schedstat_tracker *tracker, int64_t kept)
{
    int64_t excess = FG_MAX(tracker->residual - kept, 0);
    move(&tracker->residual,
         &tracker->account
              .unreported[tracker->has_slept ? FG_TIME_UNSAMPLED_BLOCKED : FG_TIME_PREEMPTED],
         excess);
    if (!tracker->has_slept)
        tracker->early_delay += excess;
    tracker->has_slept = false;
}
