/* Divides sleeps into blocked time and run delay, the wait for a CPU after the wakeup.
 *
 * No perf record marks a wakeup, and the sched_wakeup tracepoint needs tracefs and more privilege.
 * But at each switch in, the scheduler adds the run delay to a total in the thread's schedstat. So
 * what that total gains between two readings, less the preemptions, belongs to the sleeps that have
 * ended meanwhile. Usually there is just one.
 *
 * Among several, each first gets what is certain from the times at which the thread was seen asleep
 * or awake in it. The rest goes to those in which it was seen awake, and then to the others, by how
 * often it has been seen awake in sleeps of their length. */
#include "wakeups.h"

/* The longest sleep of the first class. The others follow by factors of two. */
#define SHORTEST_CLASS (32 * FG_MICROSECOND)

/* Run delay that is less than one part in this many of its sleep is not worth a sample. */
#define NEGLIGIBLE_PARTS 500

/* Totals include a switch in before its record is written, though not by as long as this. */
#define LONGEST_SWITCH FG_MILLISECOND

/* After this much run delay, states are read more often for a while. They are all that is known of
 * the last sleep of a thread that exits before its totals can be read. */
#define NOTABLE_DELAY (250 * FG_MICROSECOND)
#define CONTENTION_HOLD FG_SECOND

/* The weight of a brief sleep's stack in dividing run delay, if its own delay is only a share of
 * several. It matters only where there are no better ones. */
#define SHARED_WEIGHT 0.02

/* An inspection may come late, so no sleep is certain to get a stack. */
#define HIGHEST_PROBABILITY 0.9

/* The most by which the work of switching makes a preemption seem longer. */
#define SWITCH_COST (20 * FG_MICROSECOND)

/* Totals that were read too late are scaled back, if they are of at least this many turns. */
#define FEWEST_SCALED_TURNS 8

struct fg_wakeups fg_wakeups_of(struct fg_time_account *account, uint64_t *contended_until,
                                bool is_new)
{
    return (struct fg_wakeups){account,
                               contended_until,
                               {account, FG_BLOCKED},
                               {account, FG_RUNNABLE},
                               {account, FG_RUNNABLE},
                               .has_totals = is_new};
}

static size_t class_of(const struct fg_ended_sleep *sleep)
{
    size_t index = 0;
    while (index < FG_SLEEP_CLASS_COUNT - 1 && sleep->length > SHORTEST_CLASS << index)
        index++;
    return index;
}

void fg_wakeups_confirm_state(struct fg_wakeups *wakeups, uint64_t time)
{
    struct fg_open_sleep *open = &wakeups->open;
    if (open->last.time == 0 || open->last.time > time || open->woken_by > 0)
        return;
    open->was_seen = true;
    if (open->last.is_awake)
        open->woken_by = open->last.time;
    else
        open->asleep_until = FG_MAX(open->asleep_until, open->last.time);
}

static uint64_t since(uint64_t start, uint64_t time)
{
    return time - FG_MIN(time, start);
}

void fg_wakeups_end_sleep(struct fg_wakeups *wakeups, struct fg_measured_wait wait,
                          struct fg_sleep_part rest)
{
    const struct fg_open_sleep *open = &wakeups->open;
    uint64_t end = wakeups->account->time;
    fg_wakeups_confirm_state(wakeups, end);
    struct fg_ended_sleep sleep = {
        .stack = wakeups->account->wait_stack,
        .length = wait.length,
        .cost = fg_wait_lengths_take(&wakeups->lengths, wait),
        .unreported = {open->held.length + rest.length, open->held.time + rest.time},
        .least_delay = open->woken_by > 0 ? FG_MIN(since(open->woken_by, end), rest.length) : 0,
        .was_seen_awake = open->woken_by > 0,
    };
    sleep.most_delay =
        FG_MIN(since(open->asleep_until + open->reported_delay, end), sleep.unreported.length);
    sleep.least_delay = FG_MIN(sleep.least_delay, sleep.most_delay);
    wakeups->account->wait_stack = NULL;
    wakeups->known_delay += (int64_t)open->reported_delay;
    wakeups->seen[class_of(&sleep)] += open->was_seen;
    wakeups->seen_awake[class_of(&sleep)] += sleep.was_seen_awake;
    FG_ARRAY_PUSH(&wakeups->sleeps, sleep);
}

/* Whether the totals include a switch in that has not been counted yet. */
static bool is_behind(const struct fg_wakeups *wakeups, const struct fg_schedstat *totals)
{
    return wakeups->has_totals && totals->timeslices > wakeups->totals.timeslices + wakeups->turns;
}

static double claim_of(const struct fg_wakeups *wakeups, const struct fg_ended_sleep *sleep)
{
    size_t index = class_of(sleep);
    return (double)(sleep->most_delay - sleep->least_delay) *
           (double)(wakeups->seen_awake[index] + 1) / (double)(wakeups->seen[index] + 2);
}

/* Raises the least delay of one sleep by up to `amount`, and returns by how much. */
static int64_t add_delay(struct fg_ended_sleep *sleep, int64_t amount)
{
    uint64_t added = FG_MIN((uint64_t)FG_MAX(amount, 0), sleep->most_delay - sleep->least_delay);
    sleep->least_delay += added;
    return (int64_t)added;
}

/* Raises the least delays until they add up to `delay`. Returns what does not fit. */
static int64_t share_out(struct fg_wakeups *wakeups, int64_t delay)
{
    struct fg_ended_sleep *sleeps = wakeups->sleeps.items;
    size_t count = wakeups->sleeps.count;
    for (size_t index = 0; index < count; index++)
        delay -= (int64_t)sleeps[index].least_delay;
    for (size_t index = 0; index < count; index++)
        if (sleeps[index].was_seen_awake)
            delay -= add_delay(&sleeps[index], delay);
    /* Each pass either gives out all, or fills the sleeps of some class. */
    for (size_t pass = 0; pass < FG_SLEEP_CLASS_COUNT && delay > 0; pass++) {
        double claims = 0;
        for (size_t index = 0; index < count; index++)
            claims += claim_of(wakeups, &sleeps[index]);
        double rate = claims > 0 ? (double)delay / claims : 0;
        for (size_t index = 0; index < count; index++)
            delay -= add_delay(&sleeps[index],
                               (int64_t)(rate * claim_of(wakeups, &sleeps[index]) + 0.5));
    }
    return FG_MAX(delay, 0);
}

/* How many sleeps like it have no stack, for each that has one. The kernel samples waits by count,
 * while inspections find them by how long they are blocked. */
static double odds_of_no_stack(uint64_t blocked)
{
    uint64_t exposed = blocked - FG_MIN(blocked, FG_INSPECTION_AGE);
    double probability = 1.0 / FG_THINNED_PERIOD + (double)exposed / FG_INSPECTION_PERIOD;
    return 1 / FG_MIN(probability, HIGHEST_PROBABILITY) - 1;
}

static void report(struct fg_wakeups *wakeups, const struct fg_ended_sleep *sleep)
{
    uint64_t whole = sleep->unreported.time;
    uint64_t delay = sleep->least_delay;
    if (delay * NEGLIGIBLE_PARTS <= sleep->unreported.length)
        delay = 0;
    double scale = delay > 0 ? (double)whole / (double)sleep->unreported.length : 0;
    uint64_t runnable = FG_MIN((uint64_t)(scale * (double)delay), whole);
    uint64_t blocked = sleep->length - FG_MIN(sleep->length, delay);
    if (blocked >= FG_LONG_WAIT) {
        fg_time_account_report(wakeups->account, FG_BLOCKED, sleep->stack, whole - runnable);
        fg_time_account_report(wakeups->account, FG_RUNNABLE, sleep->stack, runnable);
        free(sleep->stack);
        return;
    }
    uint64_t length = sleep->length - sleep->cost.length;
    /* The cost may have been in either part of the sleep. */
    blocked = FG_MIN(blocked, length);
    double odds = odds_of_no_stack(blocked);
    struct fg_sample *copy = sleep->stack && delay > 0 ? fg_sample_copy(sleep->stack) : NULL;
    /* Only a brief sleep that has a stack has its own delay, so those are pooled by their whole. */
    bool is_brief = sleep->length < FG_BRIEF_SLEEP;
    bool is_shared = is_brief && wakeups->sleeps.count > 1 && !sleep->was_seen_awake;
    double weight = sleep->cost.trust * (double)blocked * odds;
    double delay_weight = (is_shared ? SHARED_WEIGHT : 1) * (double)delay * odds;
    fg_wait_pools_add(&wakeups->blocked,
                      (struct fg_pooled_wait){sleep->stack, is_brief ? length : blocked,
                                              whole - runnable, weight});
    fg_wait_pools_add(
        is_brief ? &wakeups->brief_runnable : &wakeups->runnable,
        (struct fg_pooled_wait){copy, is_brief ? length : delay, runnable, delay_weight});
}

/* False if the totals do not tell the run delay of the sleeps. */
static bool measure_delay(const struct fg_wakeups *wakeups, const struct fg_schedstat *totals,
                          int64_t *delay)
{
    if (!totals || !wakeups->has_totals || totals->timeslices < wakeups->totals.timeslices)
        return false;
    double gained = (double)(int64_t)(totals->waiting - wakeups->totals.waiting);
    if (is_behind(wakeups, totals)) {
        if (wakeups->turns < FEWEST_SCALED_TURNS)
            return false;
        gained *=
            (double)wakeups->turns / (double)(totals->timeslices - wakeups->totals.timeslices);
    }
    *delay = (int64_t)gained - wakeups->known_delay;
    return true;
}

void fg_wakeups_note_delay(const struct fg_wakeups *wakeups, uint64_t delay)
{
    if (delay >= NOTABLE_DELAY)
        *wakeups->contended_until =
            FG_MAX(*wakeups->contended_until, wakeups->account->time + CONTENTION_HOLD);
}

static void divide(struct fg_wakeups *wakeups)
{
    const struct fg_schedstat *totals =
        wakeups->reading.start > 0 ? &wakeups->reading.totals : NULL;
    int64_t measured = 0;
    bool is_measured = measure_delay(wakeups, totals, &measured);
    /* A thread that is moved between run queues adds its delay so far before its switch in. So what
     * is left over may belong to the next wait, unless it was left over last time too. */
    int64_t left = is_measured ? share_out(wakeups, measured) : 0;
    wakeups->known_delay = -FG_MAX(left + FG_MIN(wakeups->known_delay, 0), 0);
    if (measured < 0)
        wakeups->excess = FG_MIN(wakeups->excess + (uint64_t)-measured, FG_LONG_WAIT);
    uint64_t delay = 0;
    for (size_t index = 0; index < wakeups->sleeps.count; index++) {
        struct fg_ended_sleep *sleep = &wakeups->sleeps.items[index];
        if (!is_measured && sleep->was_seen_awake)
            sleep->least_delay = (sleep->least_delay + sleep->most_delay) / 2;
        delay += sleep->least_delay;
        report(wakeups, sleep);
    }
    wakeups->sleeps.count = 0;
    wakeups->turns = 0;
    wakeups->has_totals = totals != NULL;
    if (totals)
        wakeups->totals = *totals;
    wakeups->reading.start = 0;
    fg_wakeups_note_delay(wakeups, delay);
}

void fg_wakeups_catch_up(struct fg_wakeups *wakeups, uint64_t time)
{
    const struct fg_totals_reading *reading = &wakeups->reading;
    if (reading->start > 0 && time > reading->start &&
        (time > reading->end + LONGEST_SWITCH || !is_behind(wakeups, &reading->totals)))
        divide(wakeups);
}

void fg_wakeups_count_turn(struct fg_wakeups *wakeups, uint64_t time, uint64_t known_delay)
{
    fg_wakeups_catch_up(wakeups, time);
    wakeups->known_delay += (int64_t)known_delay;
    wakeups->turns++;
}

uint64_t fg_wakeups_take_excess(struct fg_wakeups *wakeups, struct fg_sleep_part preemption)
{
    uint64_t part = FG_MIN(wakeups->excess, FG_MIN(preemption.length / 2, SWITCH_COST));
    wakeups->excess -= part;
    return part > 0 ? part * preemption.time / preemption.length : 0;
}

bool fg_wakeups_needs_totals(const struct fg_wakeups *wakeups)
{
    return wakeups->reading.start == 0 && (wakeups->turns > 0 || !wakeups->has_totals);
}

void fg_wakeups_take_totals(struct fg_wakeups *wakeups, struct fg_totals_reading reading)
{
    wakeups->reading = reading;
    if (reading.start == 0 ||
        (wakeups->has_totals &&
         reading.totals.timeslices == wakeups->totals.timeslices + wakeups->turns))
        divide(wakeups);
}

void fg_wakeups_settle(struct fg_wakeups *wakeups)
{
    divide(wakeups);
    wakeups->has_totals = false;
}

void fg_wakeups_flush(struct fg_wakeups *wakeups)
{
    fg_wait_pools_flush(&wakeups->blocked);
    fg_wait_pools_flush(&wakeups->runnable);
    fg_wait_pools_flush(&wakeups->brief_runnable);
}

void fg_wakeups_close(struct fg_wakeups *wakeups)
{
    divide(wakeups);
    FG_ARRAY_FREE(&wakeups->sleeps);
    fg_wait_pools_close(&wakeups->blocked);
    fg_wait_pools_close(&wakeups->runnable);
    fg_wait_pools_close(&wakeups->brief_runnable);
}
