/* Divides a thread's time in the pauses of a duty cycle as its next interval of recording is.
 *
 * That alone would favour long sleeps. A pause comes only after a busy interval, so a long sleep
 * often begins in one, and would get all of it, but seldom ends in one. So the totals of a thread
 * that switches often are watched during the pause, and a long sleep gets just the time since they
 * last changed. */
#include "pauses.h"

/* Between two readings. Fewer may be mere preemptions. */
#define MANY_TURNS 8

void fg_pauses_begin(struct fg_pauses *pauses, struct fg_totals_reading reading)
{
    pauses->is_watched = reading.start > 0;
    pauses->last = reading;
    pauses->change_time = reading.start;
    pauses->is_still = false;
    pauses->calm_running = 0;
}

void fg_pauses_watch(struct fg_pauses *pauses, struct fg_totals_reading reading)
{
    const struct fg_schedstat *before = &pauses->last.totals;
    if (reading.start == 0)
        return;
    bool has_run = reading.totals.running != before->running ||
                   reading.totals.timeslices != before->timeslices;
    uint64_t running = reading.totals.running - FG_MIN(reading.totals.running, before->running);
    pauses->calm_running += running;
    if (reading.totals.timeslices >= before->timeslices + MANY_TURNS) {
        pauses->busy_time = (pauses->last.start + reading.start) / 2;
        pauses->calm_running = running / 2;
    }
    if (has_run) {
        uint64_t time = (pauses->last.start + reading.start) / 2;
        uint64_t still = pauses->is_still ? time - pauses->change_time : 0;
        uint64_t blocked = still - FG_MIN(still, reading.totals.waiting - before->waiting);
        pauses->unseen += blocked >= FG_LONG_WAIT ? blocked : 0;
        pauses->change_time = time;
    }
    pauses->is_still = !has_run;
    pauses->last = reading;
}

void fg_pauses_end(struct fg_pauses *pauses, uint64_t length, struct fg_time_account *account)
{
    uint64_t unseen = FG_MIN(pauses->unseen, length);
    account->unreported[FG_TIME_UNSAMPLED_BLOCKED] += (int64_t)unseen;
    pauses->undivided += length - unseen;
    pauses->unseen = 0;
    pauses->tail =
        pauses->is_watched ? account->time - FG_MIN(account->time, pauses->change_time) : 0;
}

uint64_t fg_pauses_take(struct fg_pauses *pauses, enum fg_thread_state state, uint64_t length,
                        double ratio)
{
    uint64_t part = FG_MIN(pauses->undivided, (uint64_t)((double)length * ratio));
    pauses->undivided -= part;
    if (state != FG_BLOCKED || length < FG_LONG_WAIT)
        pauses->recorded[state] += length;
    return part;
}

uint64_t fg_pauses_take_tail(struct fg_pauses *pauses)
{
    uint64_t tail = FG_MIN(pauses->tail, pauses->undivided);
    pauses->undivided -= tail;
    pauses->tail = 0;
    return tail;
}

uint64_t fg_pauses_report_rest(struct fg_pauses *pauses, struct fg_time_account *account)
{
    const uint64_t *recorded = pauses->recorded;
    uint64_t total = recorded[FG_RUNNING] + recorded[FG_RUNNABLE] + recorded[FG_BLOCKED];
    double scale = total > 0 ? (double)pauses->undivided / (double)total : 0;
    uint64_t running = (uint64_t)(scale * (double)recorded[FG_RUNNING]);
    uint64_t runnable = (uint64_t)(scale * (double)recorded[FG_RUNNABLE]);
    uint64_t blocked = pauses->undivided - FG_MIN(pauses->undivided, running + runnable);
    fg_time_account_report(account, FG_RUNNABLE, NULL, runnable);
    fg_time_account_report(account, FG_BLOCKED, NULL, blocked);
    pauses->undivided = 0;
    return running;
}
