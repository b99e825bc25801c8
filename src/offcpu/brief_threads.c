/* Of threads that run for a tenth of a period, one in ten gets a sample, and that stands for all
 * ten. So the running time of a thread with no sample is held back, and a thread whose samples
 * stand for more than it ran takes the difference from there. No time is made up, and what nobody
 * claims is reported with no stack. */
#include "fg/offcpu/brief_threads.h"

#include "fg/base/number.h"

/* In periods: enough to last through the chance gaps between samples. */
#define MOST_UNCLAIMED 16

void fg_brief_threads_close(struct fg_brief_threads *brief, struct fg_time_account *account,
                            uint64_t running, uint64_t samples)
{
    int64_t *own = &account->unreported[FG_TIME_RUNNING];
    bool is_last = --brief->open_count == 0;
    int64_t taken = 0;
    if (samples > 0) {
        int64_t claim = (int64_t)(samples * brief->period) - (int64_t)running;
        taken = FG_MIN(FG_MAX(claim, 0), brief->unclaimed);
    } else {
        brief->unsampled += running;
        /* Until a sample could have been expected, each thread keeps its own time. */
        if (brief->unsampled > brief->period)
            taken = FG_MAX(-*own, brief->unclaimed - (int64_t)(MOST_UNCLAIMED * brief->period));
    }
    *own += taken;
    brief->unclaimed -= taken;
    if (is_last && brief->unclaimed > 0) {
        struct fg_time_account rest = {account->output, account->pid, account->tid, account->time};
        rest.unreported[FG_TIME_RUNNING] = brief->unclaimed;
        fg_time_account_close(&rest);
        brief->unclaimed = 0;
    }
}
