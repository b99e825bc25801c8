#include "account.h"

#include "fg/base/number.h"

/* How many of the latest values a running mean mostly rests on. */
#define SHARE_MEMORY 4

/* A random part of a period, so that rounding weights down loses nothing on average. */
struct fg_account fg_account_open(struct fg_poll_timing *pace)
{
    return (struct fg_account){
        .balance = (int64_t)(fg_poll_timing_draw_fraction(pace) * (double)pace->period)};
}

static double share_now(const struct fg_account *account, struct fg_usage usage)
{
    double used = (double)(usage.used - account->exact.used);
    double waited = (double)(usage.waited - account->exact.waited);
    double share = used + waited > 0 ? used / (used + waited) : 1;
    if (account->exact.time == 0)
        return share;
    return account->share + (share - account->share) / SHARE_MEMORY;
}

/* What a thread uses after it is last caught is never sampled. On average that is one gap's worth,
 * so it gets as much in advance when it is first caught, which makes brief threads come out right.
 */
static int64_t advance(const struct fg_account *account, const struct fg_poll_timing *pace,
                       double share)
{
    return account->has_advance ? 0 : (int64_t)(share * (double)pace->mean_gap);
}

bool fg_account_is_due(const struct fg_account *account, const struct fg_poll_timing *pace,
                       struct fg_usage usage)
{
    /* Going by the reading alone would tie the samples to the scheduler's tick. */
    double share = share_now(account, usage);
    double projected =
        (double)account->exact.used + share * (double)(usage.time - account->exact.time);
    double most = (double)usage.used + share * (double)pace->tick;
    double used = FG_MAX((double)usage.used, FG_MIN(projected, most));
    return (int64_t)used + account->balance + advance(account, pace, share) >=
           (int64_t)pace->period;
}

uint64_t fg_account_settle(struct fg_account *account, const struct fg_poll_timing *pace,
                           struct fg_usage usage, bool was_running)
{
    account->share = share_now(account, usage);
    account->exact = usage;
    if (!was_running)
        return 0;
    account->balance += advance(account, pace, account->share);
    account->has_advance = true;
    uint64_t weight = (uint64_t)((int64_t)usage.used + account->balance) / pace->period;
    account->balance -= (int64_t)(weight * pace->period);
    return weight;
}

void fg_account_forfeit(struct fg_account *account, struct fg_usage usage, uint64_t time)
{
    account->balance = FG_MAX(account->balance - (int64_t)time, -(int64_t)usage.used);
}
