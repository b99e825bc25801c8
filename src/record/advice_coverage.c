#include <inttypes.h>

#include "advice.h"
#include "wording.h"

/* Some CPU time always falls after a thread's last sample. */
#define NOTABLE_UNSAMPLED_PERCENT 10.0
#define NOTABLE_UNSAMPLED_PERIODS 5

#define NOTABLE_STACKLESS_PERCENT 5.0

#define NOTABLE_CALLS 50
#define NOTABLE_CALL_PERCENT 10

/* In a shorter recording, starting and ending the command count for too much. */
#define SHORTEST_FOR_WAITS (FG_SECOND / 2)

static const char *fewer_samples(const struct fg_summary *summary)
{
    return summary->facts.rate > 0 ? "lower -F" : "raise -c";
}

static const char *more_samples(const struct fg_summary *summary)
{
    return summary->facts.rate > 0 ? "raise -F" : "lower -c";
}

static void advise_on_losses(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_source_totals *totals = &summary->totals;
    uint64_t all = summary->tally->weight + summary->tally->lost;
    const char *fewer = fewer_samples(summary);
    const char *or_memory = summary->facts.lacks_room ? ", or raise ulimit -l" : "";
    const char *or_file = summary->has_reader ? ", or write to a file with -o" : "";
    if (totals->lost_at_origin > 0)
        fg_log(log, "%s lost because the sample buffers overflowed; %s%s",
               share(totals->lost_at_origin, all).text, fewer, or_memory);
    if (totals->lost_in_queue > 0)
        fg_log(log, "%s lost because the output fell behind, or the unwinding did; %s%s",
               share(totals->lost_in_queue, all).text, fewer, or_file);
    if (totals->lost_changes > 0)
        fg_log(log,
               "%" PRIu64 " record%s of mappings and processes lost, so some names may be "
               "missing or wrong; %s%s%s",
               totals->lost_changes, plural(totals->lost_changes, "s"), fewer, or_memory, or_file);
    if (totals->throttles > 0)
        fg_log(log, "the kernel throttled the sampling %" PRIu64 " time%s; %s", totals->throttles,
               plural(totals->throttles, "s"), fewer);
}

static void advise_on_late_stops(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_source_totals *totals = &summary->totals;
    if (totals->doubtful_calls < NOTABLE_CALLS || strcmp(summary->facts.mode, "off-cpu") == 0)
        return;
    uint64_t doubtful = 100 * totals->doubtful_calls / totals->stops;
    if (doubtful >= NOTABLE_CALL_PERCENT)
        fg_log(log,
               "%" PRIu64 "%% of the running samples are in system calls that a late stop may have "
               "overstated; the perf source has no such bias",
               doubtful);
}

bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods)
{
    /* The CPU time is that of both modes, of which cpu-clock:u samples only one. */
    if (!samples_time(summary) || strchr(summary->facts.event, ':'))
        return false;
    double expected = seconds(summary->totals.cpu_time) * (double)summary->facts.rate;
    uint64_t seen = summary->tally->weight + summary->tally->lost;
    *periods = FG_MAX((uint64_t)expected, seen) - seen;
    return true;
}

static const char *unsampled_cause(const struct fg_summary *summary)
{
    if (is_perf(summary) && !summary->facts.sees_kernel)
        return "time in the kernel needs root or kernel.perf_event_paranoid=1, and threads "
               "that run for less than a period need a higher -F";
    if (summary->totals.throttles > 0)
        return "the kernel cannot keep up with this rate; lower -F";
    if (strcmp(summary->facts.backend, "timer") == 0)
        return "the timer misses start-up, exit, and programs that cannot load its agent";
    if (strcmp(summary->facts.backend, "ptrace") == 0)
        return "ptrace misses threads that run for less than a period, very brief turns between "
               "timed waits, and any time for which fg-record was stopped";
    return "threads that run for less than a period are missed; raise -F";
}

static void advise_on_events(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->tally->weight + summary->tally->lost;
    uint64_t all = strcmp(summary->facts.unit, "ns") == 0 ? summary->totals.cpu_time
                                                          : summary->totals.event_count;
    if (seen == 0 && all == 0)
        fg_log(log, "%s never happened%s", summary->facts.event,
               summary->facts.sees_kernel ? "" : " in user mode");
    else if (seen == 0)
        fg_log(log, "%s did not happen often enough for a sample; %s", summary->facts.event,
               more_samples(summary));
    else if (seen < all && percent(all - seen, all) >= NOTABLE_UNSAMPLED_PERCENT)
        fg_log(log, "%.0f%% of %s came after a thread's last sample; %s", percent(all - seen, all),
               summary->facts.event, more_samples(summary));
}

static bool was_mostly_waiting(const struct fg_summary *summary)
{
    return !fg_scope_is_wide(&summary->scope) && summary->elapsed >= SHORTEST_FOR_WAITS &&
           summary->totals.cpu_time + summary->starved_time < summary->elapsed / 2;
}

static void advise_on_cpu_time(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->tally->weight + summary->tally->lost;
    uint64_t unsampled;
    bool was_waiting = was_mostly_waiting(summary);
    if (fg_summary_unsampled(summary, &unsampled) && unsampled >= NOTABLE_UNSAMPLED_PERIODS &&
        percent(unsampled, seen + unsampled) >= NOTABLE_UNSAMPLED_PERCENT)
        fg_log(log, "%.0f%% of the CPU time was not sampled: %s",
               percent(unsampled, seen + unsampled), unsampled_cause(summary));
    else if (seen == 0 && strchr(summary->facts.event, ':'))
        fg_log(log, "too little CPU time in %s for a sample of %s; raise -F, or sample both modes",
               fg_span_ends_with(fg_span_of(summary->facts.event), ":k") ? "the kernel"
                                                                         : "user mode",
               summary->facts.event);
    else if (seen == 0 && (is_attached(summary) || was_waiting))
        fg_log(log, "too little CPU time for a sample: the target hardly ran");
    else if (seen == 0)
        fg_log(log, "too little CPU time for a sample; raise -F, or give the command more work");
    if (was_waiting)
        fg_log(log,
               "the target was off the CPU for %s of the time, which this profile leaves out; "
               "--wall shows where it waited",
               share(summary->elapsed - summary->totals.cpu_time, summary->elapsed).text);
}

static void advise_on_waits(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_tally *tally = summary->tally;
    if (percent(tally->stackless, tally->weight) >= NOTABLE_STACKLESS_PERCENT)
        fg_log(log,
               "%s of the time has no stack: either it passed in spells too brief to catch, so "
               "raise -F, or its threads could not be read",
               share(tally->stackless, tally->weight).text);
    if (tally->weight + tally->lost > 0)
        return;
    if (strcmp(summary->facts.mode, "off-cpu") == 0)
        fg_log(log, "no wait was seen; --wall records the time on the CPU too");
    else
        fg_log(log, "the recording was too short for a sample");
}

void fg_advise_on_coverage(const struct fg_summary *summary, const struct fg_log *log)
{
    advise_on_losses(summary, log);
    advise_on_late_stops(summary, log);
    if (records_waits(summary))
        advise_on_waits(summary, log);
    else if (samples_time(summary))
        advise_on_cpu_time(summary, log);
    else
        advise_on_events(summary, log);
}
