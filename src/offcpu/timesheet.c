#include "timesheet.h"

#include "fg/base/number.h"

/* Some times as long as it takes us from waking to looking, which on the thread's own CPU hides
 * any wait that ends meanwhile. */
#define BRIEF_WAIT ((int64_t)(250 * FG_MICROSECOND))

/* Fewer turns than this are no run of waits. */
#define LEAST_RUN 3

struct fg_timesheet fg_timesheet_open(uint64_t time, struct fg_schedstat totals,
                                      struct fg_switch_counts switches)
{
    return (struct fg_timesheet){.time = time,
                                 .totals = totals,
                                 .switches = switches,
                                 .wait_time = time,
                                 .wait_turn = totals.turns};
}

static void move(int64_t *from, int64_t *to, int64_t amount)
{
    if (amount <= 0)
        return;
    *from -= amount;
    *to += amount;
}

void fg_timesheet_advance(struct fg_timesheet *sheet, uint64_t time, struct fg_schedstat totals)
{
    int64_t elapsed = (int64_t)(time - sheet->time);
    int64_t ran = (int64_t)(totals.running - sheet->totals.running);
    int64_t waited = (int64_t)(totals.waiting - sheet->totals.waiting);
    uint64_t turns = totals.turns - sheet->totals.turns;
    sheet->time = time;
    sheet->totals = totals;
    int64_t *debts = sheet->debts;
    if (sheet->is_parked && turns == 0 && ran == 0) {
        debts[FG_DEBT_BLOCKED] += elapsed - waited;
        debts[FG_DEBT_WOKEN] += waited;
        sheet->wait_time = time;
        sheet->has_lasted = true;
        return;
    }
    int64_t repaid = FG_MIN(waited, sheet->advance);
    sheet->advance = turns > 0 ? 0 : sheet->advance - repaid;
    waited -= repaid;
    debts[FG_DEBT_RUNNING] += ran;
    sheet->remainder += elapsed - ran - waited;
    bool is_one_waking = sheet->is_parked && turns == 1;
    *(is_one_waking ? &debts[FG_DEBT_WOKEN] : &sheet->queued) += waited;
    sheet->switches.sleeps += is_one_waking;
    sheet->has_slept |= sheet->is_parked;
    /* A thread that has been woken looks blocked until it gets a CPU. */
    if (sheet->is_parked)
        move(&debts[FG_DEBT_BLOCKED], &sheet->remainder,
             FG_MIN(-sheet->remainder, debts[FG_DEBT_BLOCKED]));
    sheet->is_parked = false;
}

static double count_since(uint64_t before, uint64_t after)
{
    return after > before ? (double)(after - before) : 0;
}

void fg_timesheet_divide(struct fg_timesheet *sheet, struct fg_switch_counts switches)
{
    double sleeps = count_since(sheet->switches.sleeps, switches.sleeps);
    double preemptions = count_since(sheet->switches.preemptions, switches.preemptions);
    if (sleeps > 0)
        move(&sheet->queued, &sheet->debts[FG_DEBT_WOKEN],
             (int64_t)((double)sheet->queued * sleeps / (sleeps + preemptions)));
    move(&sheet->queued, &sheet->debts[FG_DEBT_PREEMPTED], sheet->queued);
    sheet->has_slept |= sleeps > 0;
    sheet->switches = switches;
}

void fg_timesheet_miss(struct fg_timesheet *sheet)
{
    if (sheet->first_miss == 0)
        sheet->first_miss = sheet->time;
    sheet->last_miss = sheet->time;
}

static int64_t leave_brief_waits(struct fg_timesheet *sheet)
{
    int64_t *debts = sheet->debts;
    move(&sheet->remainder, &sheet->brief, sheet->remainder);
    move(&debts[FG_DEBT_WOKEN], &sheet->brief_woken, debts[FG_DEBT_WOKEN]);
    uint64_t look_after = sheet->first_miss ? sheet->first_miss : sheet->time;
    uint64_t look_before = FG_MAX(sheet->last_miss, sheet->wait_time);
    double old_claim = sheet->has_waited ? count_since(sheet->wait_time, look_after) / 2 : 0;
    double new_claim = count_since(look_before, sheet->time) / 2;
    double claims = old_claim + new_claim;
    if (claims <= 0 || sheet->brief <= 0)
        return 0;
    double granted = FG_MIN(claims, (double)sheet->brief);
    /* A long wait ends in one waking, and has no part in the many that follow. */
    if (sheet->has_waited && !sheet->has_lasted)
        move(&sheet->brief_woken, &debts[FG_DEBT_WOKEN],
             (int64_t)((double)sheet->brief_woken * granted / (double)sheet->brief));
    move(&sheet->brief, &debts[FG_DEBT_BLOCKED], (int64_t)(granted * old_claim / claims));
    int64_t share = (int64_t)(granted * new_claim / claims);
    sheet->brief -= share;
    return share;
}

void fg_timesheet_clear_brief(struct fg_timesheet *sheet)
{
    move(&sheet->brief, &sheet->debts[FG_DEBT_UNSEEN], sheet->brief);
    move(&sheet->brief_woken, &sheet->debts[FG_DEBT_UNSEEN_WOKEN], sheet->brief_woken);
}

int64_t fg_timesheet_leave_wait(struct fg_timesheet *sheet, int64_t most)
{
    int64_t share = FG_MAX(sheet->remainder, 0) / 2;
    uint64_t turns = sheet->totals.turns - sheet->wait_turn;
    if (turns >= LEAST_RUN && sheet->remainder < (int64_t)turns * BRIEF_WAIT)
        return leave_brief_waits(sheet);
    if (turns > 1)
        share = FG_MIN(share, most);
    /* The first wait that is seen has no other to share with. */
    if (sheet->has_waited)
        move(&sheet->remainder, &sheet->debts[FG_DEBT_BLOCKED], share);
    else if (turns == 0 || share < most)
        share *= 2;
    sheet->remainder -= share;
    move(&sheet->remainder, &sheet->debts[FG_DEBT_UNSEEN], sheet->remainder & ~INT64_C(1));
    return share;
}

void fg_timesheet_enter_wait(struct fg_timesheet *sheet, int64_t share, bool is_parked)
{
    sheet->debts[FG_DEBT_BLOCKED] += share;
    sheet->wait_turn = sheet->totals.turns;
    sheet->wait_time = sheet->time;
    sheet->first_miss = 0;
    sheet->last_miss = 0;
    sheet->has_lasted = false;
    sheet->is_parked = is_parked;
    sheet->has_waited = true;
    sheet->has_slept = !is_parked;
}

void fg_timesheet_excuse(struct fg_timesheet *sheet, uint64_t duration)
{
    move(&sheet->remainder, &sheet->debts[FG_DEBT_PREEMPTED], (int64_t)duration);
    /* The kernel counts the stop as a sleep. This makes it a preemption. */
    sheet->switches.sleeps++;
    sheet->switches.preemptions -= sheet->switches.preemptions > 0;
}

void fg_timesheet_clear_remainder(struct fg_timesheet *sheet, int64_t kept)
{
    int64_t excess = FG_MAX(sheet->remainder - kept, 0);
    move(&sheet->remainder, &sheet->debts[sheet->has_slept ? FG_DEBT_UNSEEN : FG_DEBT_PREEMPTED],
         excess);
    if (!sheet->has_slept)
        sheet->advance += excess;
    sheet->has_slept = false;
}

uint64_t fg_timesheet_pay(struct fg_timesheet *sheet, enum fg_debt debt)
{
    uint64_t microseconds = (uint64_t)FG_MAX(sheet->debts[debt], 0) / FG_MICROSECOND;
    sheet->debts[debt] -= (int64_t)(microseconds * FG_MICROSECOND);
    return microseconds;
}
