/* The sampled input to the time accounts: the scheduler's totals.
 *
 * schedstat gives a thread's time on a CPU and on a run queue (its run delay). For the rest of its
 * life, the residual, it was blocked; in a virtual machine that can include steal time. So the
 * totals are measured, and only their division among stacks is sampled.
 *
 * Run delay after the wakeup from a sampled wait goes to that wait, and after a preemption to the
 * next running sample. It is unsampled after a wait that no poll found, and where both kinds ended
 * between two readings. The residual between two sampled waits is shared equally by the two, up to
 * a limit, and the excess is unsampled. */
#include "schedstat_account.h"

#include "fg/base/number.h"

/* A few times the delay from our own wakeup to our poll. On the thread's own CPU, a wait that ends
 * during that delay is never seen. */
#define BRIEF_WAIT ((int64_t)(250 * FG_MICROSECOND))

/* The fewest time slices that count as a series of brief waits. */
#define SHORTEST_SERIES 3

/* The span of the moving averages: several ticks, since running time lags by up to one. */
#define RECENT ((double)(32 * FG_MILLISECOND))

static void move(int64_t *from, int64_t *to, int64_t amount)
{
    if (amount <= 0)
        return;
    *from -= amount;
    *to += amount;
}

/* The part of `waited` that followed the wakeup from the sampled wait, when other waits have ended
 * since the last reading too. Those had no longer than `others`. */
static int64_t first_delay(const struct fg_schedstat_tracker *tracker, int64_t waited,
                           int64_t others)
{
    int64_t delay = waited - others;
    if (tracker->woken_time > 0) {
        int64_t seen = (int64_t)(tracker->account.time - tracker->last_gap - tracker->woken_time);
        delay = FG_MAX(delay, seen + others / 2);
    }
    return FG_MIN(FG_MAX(delay - tracker->early_delay, 0), waited - tracker->early_delay);
}

static void leave_wait(struct fg_schedstat_tracker *tracker, uint64_t turns, int64_t delay)
{
    int64_t *unreported = tracker->account.unreported;
    move(&tracker->run_delay, &unreported[FG_TIME_RUNNABLE], delay);
    if (turns == 1 || (turns > 1 && tracker->woken_time > 0)) {
        tracker->divided_turn++;
        tracker->open_cause = 0;
    }
    /* Until it was found woken, its wait for a CPU counted as blocked. */
    move(&unreported[FG_TIME_BLOCKED], &tracker->residual,
         FG_MIN(-tracker->residual, unreported[FG_TIME_BLOCKED]));
    tracker->has_slept = true;
    tracker->is_in_wait = false;
}

void fg_schedstat_advance(struct fg_schedstat_tracker *tracker, uint64_t time,
                          struct fg_schedstat totals)
{
    int64_t elapsed = (int64_t)(time - tracker->account.time);
    int64_t ran = (int64_t)(totals.running - tracker->totals.running);
    int64_t waited = (int64_t)(totals.waiting - tracker->totals.waiting);
    uint64_t turns = totals.timeslices - tracker->totals.timeslices;
    double kept = RECENT / (RECENT + (double)elapsed);
    tracker->recent_time = tracker->recent_time * kept + (double)elapsed;
    tracker->recent_running = tracker->recent_running * kept + (double)ran;
    tracker->last_gap = (uint64_t)elapsed;
    tracker->account.time = time;
    tracker->totals = totals;
    int64_t first = turns > 1 ? first_delay(tracker, waited, FG_MAX(elapsed - ran, 0)) : waited;
    int64_t counted_early = FG_MIN(waited, tracker->early_delay);
    tracker->early_delay = turns > 0 ? 0 : tracker->early_delay - counted_early;
    waited -= counted_early;
    int64_t *unreported = tracker->account.unreported;
    if (tracker->is_in_wait && turns == 0 && ran == 0) {
        *(tracker->woken_time > 0 ? &tracker->residual : &unreported[FG_TIME_BLOCKED]) +=
            elapsed - waited;
        unreported[FG_TIME_RUNNABLE] += waited;
        tracker->wait_time = time;
        return;
    }
    if (turns > 0 || ran > 0)
        tracker->change_time = time;
    unreported[FG_TIME_RUNNING] += ran;
    tracker->residual += elapsed - ran - waited;
    tracker->run_delay += waited;
    if (tracker->is_in_wait)
        leave_wait(tracker, turns, FG_MIN(first, waited));
}

static uint64_t count_since(uint64_t before, uint64_t after)
{
    return after - FG_MIN(before, after);
}

static enum fg_time_kind kind_of_delay(unsigned causes)
{
    return causes & FG_WAIT_SLEEP ? FG_TIME_UNSAMPLED_RUNNABLE : FG_TIME_PREEMPTED;
}

/* A wait is counted as it begins, but its run delay only as it ends, with a time slice. */
int64_t fg_schedstat_divide_delay(struct fg_schedstat_tracker *tracker,
                                  struct fg_switch_counts switches, bool is_asleep)
{
    uint64_t sleeps = count_since(tracker->switches.sleeps, switches.sleeps);
    uint64_t preemptions = count_since(tracker->switches.preemptions, switches.preemptions);
    uint64_t turns = count_since(tracker->divided_turn, tracker->totals.timeslices);
    uint64_t were_open = tracker->open_cause != 0;
    unsigned begun = (sleeps > (uint64_t)is_asleep ? FG_WAIT_SLEEP : 0) |
                     (preemptions > 0 ? FG_WAIT_PREEMPTION : 0);
    unsigned ended = tracker->open_cause | (turns > were_open ? begun : 0);
    if (is_asleep)
        tracker->open_cause = FG_WAIT_SLEEP;
    else if (were_open + sleeps + preemptions <= turns)
        tracker->open_cause = 0;
    else if (begun != 0)
        tracker->open_cause = begun;
    tracker->has_slept |= (begun & FG_WAIT_SLEEP) != 0;
    tracker->switches = switches;
    tracker->divided_turn = tracker->totals.timeslices;

    int64_t delay = tracker->run_delay;
    move(&tracker->run_delay, &tracker->account.unreported[kind_of_delay(ended)], delay);
    return ended & FG_WAIT_SLEEP ? delay : 0;
}

/* The polls that find it asleep are what samples blocked time, and this is not one of them. */
void fg_schedstat_see_woken(struct fg_schedstat_tracker *tracker)
{
    int64_t *blocked = &tracker->account.unreported[FG_TIME_BLOCKED];
    move(blocked, &tracker->residual, FG_MIN((int64_t)tracker->last_gap, *blocked));
    tracker->woken_time = tracker->account.time;
}

void fg_schedstat_assign_open_delay(struct fg_schedstat_tracker *tracker, int64_t kept)
{
    uint64_t start = tracker->is_in_wait ? tracker->woken_time : tracker->change_time;
    if (start == 0)
        return;
    int64_t open = (int64_t)(tracker->account.time - start) - tracker->early_delay;
    int64_t delay = FG_MAX(FG_MIN(open, tracker->residual) - kept, 0);
    enum fg_time_kind kind =
        tracker->is_in_wait ? FG_TIME_RUNNABLE : kind_of_delay(tracker->open_cause);
    move(&tracker->residual, &tracker->account.unreported[kind], delay);
    tracker->early_delay += delay;
}

void fg_schedstat_see_dead(struct fg_schedstat_tracker *tracker)
{
    int64_t dead = tracker->has_slept ? (int64_t)tracker->last_gap / 2 : INT64_MAX;
    tracker->residual -= FG_MIN(FG_MAX(tracker->residual, 0), dead);
}

void fg_schedstat_extend(struct fg_schedstat_tracker *tracker, uint64_t length)
{
    if (tracker->is_in_wait) {
        fg_schedstat_advance(tracker, tracker->account.time + length, tracker->totals);
        return;
    }
    double share = tracker->recent_running / (tracker->recent_time + 1);
    int64_t running = (int64_t)(FG_MIN(share, 1.0) * (double)length);
    bool is_sleeper = tracker->has_slept && tracker->open_cause == 0;
    tracker->account.time += length;
    tracker->account.unreported[FG_TIME_RUNNING] += running;
    tracker->account
        .unreported[is_sleeper ? FG_TIME_UNSAMPLED_BLOCKED : FG_TIME_UNSAMPLED_RUNNABLE] +=
        (int64_t)length - running;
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
    uint64_t poll_after = tracker->first_miss ? tracker->first_miss : tracker->account.time;
    uint64_t poll_before = FG_MAX(tracker->last_miss, tracker->wait_time);
    double old_span =
        tracker->has_sampled_wait ? (double)count_since(tracker->wait_time, poll_after) / 2 : 0;
    double new_span = (double)count_since(poll_before, tracker->account.time) / 2;
    double span = old_span + new_span;
    if (span <= 0 || tracker->brief_blocked <= 0)
        return 0;
    double sampled = FG_MIN(span, (double)tracker->brief_blocked);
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
    tracker->woken_time = 0;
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

/* A thread that has not slept was not blocked: the host took its CPU, or it waits for one. */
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
