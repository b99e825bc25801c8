/* A round has a budget, so its cost does not grow with the number of goroutines. Those that have
 * run lately are active, and have a budget of their own: ten busy goroutines are visited in every
 * round even among 100,000 quiet ones. A visit reads the stack only if the g shows that the
 * goroutine has run.
 *
 * A sweep visits each quiet goroutine once, over as many rounds as that takes, and what the visit
 * finds is charged with the whole sweep, before the visit and after it. Shares are right on average
 * because neither the time of a visit nor its weight depends on what earlier visits found: each
 * sweep starts at a random slot, and goroutines become active or quiet only between sweeps. To
 * follow one from the visit that finds it in a new wait would count the rest of that wait twice.
 *
 * An active goroutine is charged round by round. If they are too many for one round, two visits
 * share the rounds between them. No goroutine is charged more than the time that has passed.
 *
 * Reading 100,000 stacks for the first time takes a second. Their fingerprints are taken at once,
 * and again in a hurry, so that the active ones need not wait for that. */
#include "goroutines.h"

#include "fg/base/number.h"

#define MOST_GOROUTINES ((size_t)1 << 22)
#define MOST_NEW_SLOTS ((size_t)1 << 18) /* in one round */
#define ACTIVE_TIME (2 * FG_SECOND)

/* Costs and budgets are in looks at a g, which take about a quarter of a microsecond. */
#define STACK_COST 12
#define BYTES_PER_COST 512
#define ACTIVE_BUDGET 1024
#define QUIET_BUDGET 768
#define FIRST_VISIT_BUDGET 32768
#define LAST_ROUND_FACTOR 256

/* After more slots have been added at once than a round visits. */
#define HURRIED_BUDGET 24576
#define HURRIED_SWEEPS 3

#define BATCH 64

struct round {
    struct fg_goroutines *goroutines;
    uint64_t time;
    int64_t budget;
    struct fg_goroutine_slot *batch[BATCH];
    struct fg_goroutine_pass before[BATCH]; /* where to go on, if that slot is not visited */
    size_t count;
};

void fg_goroutines_deinit(struct fg_goroutines *goroutines)
{
    fg_goroutine_reader_deinit(&goroutines->reader);
    fg_go_waits_deinit(&goroutines->waits);
    FG_ARRAY_FREE(&goroutines->slots);
}

static bool read_words(const struct fg_goroutines *goroutines, uint64_t address, uint64_t *words,
                       size_t count)
{
    const struct fg_instance *instance = goroutines->reader.instance;
    return fg_target_read_memory(instance->target, instance->pid, address, words,
                                 count * sizeof(*words)) == count * sizeof(*words);
}

static void add_batch(struct fg_goroutines *goroutines, const uint64_t *addresses, size_t count)
{
    uint64_t fingerprints[BATCH] = {0};
    fg_read_fingerprints(&goroutines->reader, addresses, count, fingerprints);
    for (size_t index = 0; index < count; index++)
        FG_ARRAY_PUSH(&goroutines->slots, {.g = {addresses[index], fingerprints[index]},
                                           .time = goroutines->time,
                                           .is_active = true}); /* it is in no sweep yet */
}

/* allgs only grows. An append may move it, and stores the length before the new entry. */
static bool add_slots(struct fg_goroutines *goroutines)
{
    uint64_t allgs = goroutines->reader.layout->allgs;
    uint64_t slice[2];
    if (!read_words(goroutines, allgs, slice, FG_COUNT(slice)))
        return false;
    size_t known = goroutines->slots.count;
    if (FG_MIN(slice[1], MOST_GOROUTINES) <= known)
        return true;
    size_t count = FG_MIN(FG_MIN(slice[1], MOST_GOROUTINES) - known, MOST_NEW_SLOTS);
    FG_AUTO_FREE uint64_t *addresses = fg_reallocate(NULL, count, sizeof(*addresses));
    uint64_t array;
    if (!read_words(goroutines, slice[0] + known * FG_WORD, addresses, count) ||
        !read_words(goroutines, allgs, &array, 1) || array != slice[0])
        return true;
    while (count > 0 && addresses[count - 1] == 0)
        count--;
    for (size_t done = 0; done < count; done += BATCH)
        add_batch(goroutines, addresses + done, FG_MIN(count - done, BATCH));
    return true;
}

static void charge(struct fg_goroutine_slot *slot, uint64_t time)
{
    if (slot->wait && time > slot->time)
        slot->wait->time += time - slot->time;
    slot->time = FG_MAX(slot->time, time);
}

static void read_slot(struct round *round, struct fg_goroutine_slot *slot)
{
    struct fg_goroutine_slot before = *slot;
    struct fg_parked parked;
    bool is_read = fg_read_parked(&round->goroutines->reader, &slot->g, &parked);
    round->budget -= STACK_COST + (int64_t)(parked.bytes_read / BYTES_PER_COST + parked.count / 4);
    if (!is_read)
        return;
    if (slot->wait)
        slot->wait->holders--;
    slot->wait = parked.is_parked ? fg_go_waits_find(&round->goroutines->waits, parked) : NULL;
    if (slot->wait)
        slot->wait->holders++;
    if (slot->g.fingerprint != before.g.fingerprint || (slot->is_read && slot->wait != before.wait))
        slot->active_until = round->time + ACTIVE_TIME;
    round->goroutines->unread -= !slot->is_read;
    slot->is_read = true;
    charge(slot, round->time);
}

static void visit(struct round *round, struct fg_goroutine_slot *slot, uint64_t fingerprint)
{
    round->budget--;
    if (slot->is_followed)
        charge(slot, (slot->time + round->goroutines->time) / 2);
    if (fingerprint != slot->g.fingerprint || (slot->is_read && fingerprint == 0))
        read_slot(round, slot);
    else if (slot->is_read)
        charge(slot, round->time);
    slot->is_followed = slot->is_active && slot->is_read;
}

/* One deep stack can cost a whole budget, so this may stop early, and then takes `pass` back. */
static void visit_batch(struct round *round, struct fg_goroutine_pass *pass)
{
    uint64_t addresses[BATCH];
    uint64_t fingerprints[BATCH];
    for (size_t index = 0; index < round->count; index++)
        addresses[index] = round->batch[index]->g.address;
    size_t count =
        fg_read_fingerprints(&round->goroutines->reader, addresses, round->count, fingerprints);
    count = FG_MIN(count, round->count);
    size_t unreadable = round->count - count;
    round->count = 0;
    for (size_t index = 0; index < count; index++) {
        if (round->budget <= 0) {
            *pass = round->before[index];
            return;
        }
        visit(round, round->batch[index], fingerprints[index]);
    }
    round->budget -= (int64_t)unreadable;
}

/* Goes on until the budget is spent or every slot has had its turn. */
static void visit_in_turn(struct round *round, struct fg_goroutine_pass *pass, bool wants_active,
                          int64_t budget)
{
    round->budget = budget;
    while (pass->left > 0 && round->budget > 0) {
        round->before[round->count] = *pass;
        pass->left--;
        pass->last = pass->last + 1 < pass->count ? pass->last + 1 : 0;
        struct fg_goroutine_slot *slot = &round->goroutines->slots.items[pass->last];
        if (slot->is_active != wants_active || slot->time >= round->time)
            continue;
        round->batch[round->count++] = slot;
        if (round->count == BATCH)
            visit_batch(round, pass);
    }
    visit_batch(round, pass);
}

/* Ends the last sweep at the last round, and decides which goroutines are active in the next. */
static void begin_sweep(struct fg_goroutines *goroutines, uint64_t time)
{
    /* A sweep may last longer than ACTIVE_TIME. */
    uint64_t horizon = FG_MIN(time, goroutines->sweep_start + ACTIVE_TIME);
    size_t count = goroutines->slots.count;
    for (size_t index = 0; index < count; index++) {
        struct fg_goroutine_slot *slot = &goroutines->slots.items[index];
        slot->is_active = slot->active_until > horizon;
        slot->is_followed &= slot->is_active;
        if (slot->is_read && !slot->is_followed && slot->time > goroutines->sweep_start)
            charge(slot, goroutines->time);
    }
    /* Within one round the order does not matter. A replay has the same times, so the same order.
     */
    if (goroutines->sweep_rounds > 1 && count > 0)
        goroutines->sweep.last = (fg_go_mix(time, goroutines->time) >> 32) % count;
    goroutines->sweep.count = goroutines->sweep.left = count;
    goroutines->sweep_start = goroutines->time;
    goroutines->sweep_rounds = 0;
}

bool fg_goroutines_visit(struct fg_goroutines *goroutines, uint64_t time, bool is_last)
{
    size_t known = goroutines->slots.count;
    if (!add_slots(goroutines))
        return false;
    goroutines->unread += goroutines->slots.count - known;
    bool has_many_new = goroutines->slots.count - known > QUIET_BUDGET;
    if (has_many_new)
        goroutines->hurried_rounds =
            HURRIED_SWEEPS * (goroutines->slots.count / HURRIED_BUDGET + 1);
    if (has_many_new || goroutines->sweep.left == 0)
        begin_sweep(goroutines, time);
    goroutines->sweep_rounds++;
    goroutines->active.count = goroutines->active.left = goroutines->slots.count;

    int64_t factor = is_last ? LAST_ROUND_FACTOR : 1;
    struct round round = {goroutines, time};
    visit_in_turn(&round, &goroutines->active, true, ACTIVE_BUDGET * factor);
    visit_in_turn(&round, &goroutines->sweep, false,
                  goroutines->hurried_rounds > 0 && !is_last ? HURRIED_BUDGET
                                                             : QUIET_BUDGET * factor);
    goroutines->hurried_rounds -= goroutines->hurried_rounds > 0;
    round.budget = FIRST_VISIT_BUDGET * factor;
    while (round.budget > 0 && goroutines->next_unread < goroutines->slots.count) {
        struct fg_goroutine_slot *slot = &goroutines->slots.items[goroutines->next_unread++];
        if (!slot->is_read)
            read_slot(&round, slot);
    }
    goroutines->time = FG_MAX(goroutines->time, time);
    return true;
}

void fg_goroutines_finish(struct fg_goroutines *goroutines, uint64_t time)
{
    for (size_t index = 0; index < goroutines->slots.count; index++) {
        struct fg_goroutine_slot *slot = &goroutines->slots.items[index];
        if (slot->wait && slot->time > time)
            slot->wait->time -= FG_MIN(slot->wait->time, slot->time - time);
        charge(slot, time);
    }
}

void fg_goroutines_restart(struct fg_goroutines *goroutines, uint64_t time)
{
    goroutines->time = time;
    for (size_t index = 0; index < goroutines->slots.count; index++) {
        goroutines->slots.items[index].time = time;
        goroutines->slots.items[index].is_followed = false;
    }
}
