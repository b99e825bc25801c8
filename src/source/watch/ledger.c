#include "ledger.h"

#include "fg/base/number.h"

struct fg_ledger fg_ledger_open(uint64_t time, struct fg_schedule totals,
                                struct fg_switches switches)
{
    return (struct fg_ledger){
        .time = time, .totals = totals, .switches = switches, .wait_turn = totals.turns};
}

static void move(int64_t *from, int64_t *to, int64_t amount)
{
    if (amount <= 0)
        return;
    *from -= amount;
    *to += amount;
}

void fg_ledger_advance(struct fg_ledger *ledger, uint64_t time, struct fg_schedule totals)
{
    int64_t elapsed = (int64_t)(time - ledger->time);
    int64_t ran = (int64_t)(totals.running - ledger->totals.running);
    int64_t waited = (int64_t)(totals.waiting - ledger->totals.waiting);
    uint64_t turns = totals.turns - ledger->totals.turns;
    ledger->time = time;
    ledger->totals = totals;
    int64_t *debts = ledger->debts;
    if (ledger->is_parked && turns == 0 && ran == 0) {
        debts[FG_DEBT_BLOCKED] += elapsed - waited;
        debts[FG_DEBT_WOKEN] += waited;
        return;
    }
    int64_t repaid = FG_MIN(waited, ledger->advance);
    ledger->advance = turns > 0 ? 0 : ledger->advance - repaid;
    waited -= repaid;
    debts[FG_DEBT_RUNNING] += ran;
    ledger->remainder += elapsed - ran - waited;
    *(ledger->is_parked && turns == 1 ? &debts[FG_DEBT_WOKEN] : &ledger->queued) += waited;
    /* A thread that has been woken looks blocked until it gets a CPU. */
    if (ledger->is_parked)
        move(&debts[FG_DEBT_BLOCKED], &ledger->remainder,
             FG_MIN(-ledger->remainder, debts[FG_DEBT_BLOCKED]));
    ledger->is_parked = false;
}

static double count_since(uint64_t before, uint64_t after)
{
    return after > before ? (double)(after - before) : 0;
}

void fg_ledger_divide(struct fg_ledger *ledger, struct fg_switches switches)
{
    double sleeps = count_since(ledger->switches.sleeps, switches.sleeps);
    double preemptions = count_since(ledger->switches.preemptions, switches.preemptions);
    if (sleeps > 0)
        move(&ledger->queued, &ledger->debts[FG_DEBT_WOKEN],
             (int64_t)((double)ledger->queued * sleeps / (sleeps + preemptions)));
    move(&ledger->queued, &ledger->debts[FG_DEBT_PREEMPTED], ledger->queued);
    ledger->has_slept |= sleeps > 0;
    ledger->switches = switches;
}

int64_t fg_ledger_leave_wait(struct fg_ledger *ledger, int64_t most)
{
    int64_t share = FG_MAX(ledger->remainder, 0) / 2;
    uint64_t turns = ledger->totals.turns - ledger->wait_turn;
    if (turns > 1)
        share = FG_MIN(share, most);
    /* The first wait that is seen has no other to share with. */
    if (ledger->has_waited)
        move(&ledger->remainder, &ledger->debts[FG_DEBT_BLOCKED], share);
    else if (turns == 0 || share < most)
        share *= 2;
    ledger->remainder -= share;
    move(&ledger->remainder, &ledger->debts[FG_DEBT_UNSEEN], ledger->remainder & ~INT64_C(1));
    return share;
}

void fg_ledger_park(struct fg_ledger *ledger, int64_t share)
{
    ledger->debts[FG_DEBT_BLOCKED] += share;
    ledger->wait_turn = ledger->totals.turns;
    ledger->is_parked = true;
    ledger->has_waited = true;
    ledger->has_slept = false;
}

void fg_ledger_excuse(struct fg_ledger *ledger, uint64_t duration)
{
    move(&ledger->remainder, &ledger->debts[FG_DEBT_PREEMPTED], (int64_t)duration);
    /* The kernel counts the stop as a sleep. This makes it a preemption. */
    ledger->switches.sleeps++;
    ledger->switches.preemptions -= ledger->switches.preemptions > 0;
}

void fg_ledger_clear_remainder(struct fg_ledger *ledger, int64_t kept)
{
    int64_t excess = FG_MAX(ledger->remainder - kept, 0);
    move(&ledger->remainder, &ledger->debts[ledger->has_slept ? FG_DEBT_UNSEEN : FG_DEBT_PREEMPTED],
         excess);
    if (!ledger->has_slept)
        ledger->advance += excess;
}

uint64_t fg_ledger_pay(struct fg_ledger *ledger, enum fg_debt debt)
{
    uint64_t microseconds = (uint64_t)FG_MAX(ledger->debts[debt], 0) / FG_MICROSECOND;
    ledger->debts[debt] -= (int64_t)(microseconds * FG_MICROSECOND);
    return microseconds;
}
