/* Prints the line of figures, and then advice: first on time and events that were lost or never
 * sampled, and then that of stack_advice.c. */
#include "summary.h"

#include <inttypes.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "stack_advice.h"

/* Some CPU time always falls after a thread's last sample. */
#define NOTABLE_UNSAMPLED_PERCENT 10.0
#define NOTABLE_UNSAMPLED_PERIODS 5
#define NOTABLE_STACKLESS_PERCENT 5.0
#define NOTABLE_CALLS 50
#define NOTABLE_CALL_PERCENT 10
/* In a shorter recording, starting and ending the command count for too much. */
#define SHORTEST_FOR_WAITS (FG_SECOND / 2)

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / (double)FG_SECOND;
}

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static const char *fewer_samples(const struct fg_summary *summary)
{
    return summary->setup.facts.rate > 0 ? "lower -F" : "raise -c";
}

static const char *more_samples(const struct fg_summary *summary)
{
    return summary->setup.facts.rate > 0 ? "raise -F" : "lower -c";
}

static void advise_on_losses(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_source_totals *totals = &summary->ending.totals;
    uint64_t all = summary->statistics->weight + summary->statistics->lost;
    const char *fewer = fewer_samples(summary);
    const char *or_memory = summary->setup.facts.has_shrunk_buffers ? ", or raise ulimit -l" : "";
    const char *or_file = summary->setup.has_reader ? ", or write to a file with -o" : "";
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
    if (totals->lost_wakers > 0)
        fg_log(log,
               "%" PRIu64 " wake-up%s lost because the sample buffers overflowed, so more waits "
               "have [unknown-waker]",
               totals->lost_wakers, plural(totals->lost_wakers, "s"));
    if (totals->throttles > 0)
        fg_log(log, "the kernel throttled the sampling %" PRIu64 " time%s; %s", totals->throttles,
               plural(totals->throttles, "s"), fewer);
}

static void advise_on_late_stops(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_source_totals *totals = &summary->ending.totals;
    if (totals->doubtful_calls < NOTABLE_CALLS ||
        summary->setup.facts.recorded_time == FG_MODE_OFF_CPU)
        return;
    uint64_t doubtful = 100 * totals->doubtful_calls / FG_MAX(totals->stops, 1);
    if (doubtful >= NOTABLE_CALL_PERCENT)
        fg_log(log,
               "%" PRIu64 "%% of the running samples are in system calls that a late stop may have "
               "overstated; the perf source has no such bias",
               doubtful);
}

bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods)
{
    /* The CPU time is that of user and kernel code, of which cpu-clock:u samples only one. */
    if (!is_cpu_profile(summary) || strchr(summary->setup.facts.event, ':') ||
        summary->setup.recording)
        return false;
    double expected = seconds(summary->ending.totals.cpu_time) * (double)summary->setup.facts.rate;
    uint64_t seen = summary->statistics->weight + summary->statistics->lost;
    *periods = FG_MAX((uint64_t)expected, seen) - seen;
    return true;
}

static const char *unsampled_cause(const struct fg_summary *summary)
{
    if (is_perf(summary) && !summary->setup.facts.sees_kernel)
        return "time in the kernel needs root or kernel.perf_event_paranoid=1";
    if (summary->ending.totals.throttles > 0)
        return "the kernel cannot keep up with this rate; lower -F";
    return summary->setup.facts.unsampled_cause;
}

static void advise_on_events(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->statistics->weight + summary->statistics->lost;
    uint64_t all = strcmp(summary->setup.facts.unit, "ns") == 0
                       ? summary->ending.totals.cpu_time
                       : summary->ending.totals.event_count;
    if (seen == 0 && all == 0)
        fg_log(log, "%s never happened%s", summary->setup.facts.event,
               summary->setup.facts.sees_kernel ? "" : " in user mode");
    else if (seen == 0)
        fg_log(log, "%s did not happen often enough for a sample; %s", summary->setup.facts.event,
               more_samples(summary));
    else if (seen < all && percent(all - seen, all) >= NOTABLE_UNSAMPLED_PERCENT)
        fg_log(log, "%.0f%% of %s came after a thread's last sample; %s", percent(all - seen, all),
               summary->setup.facts.event, more_samples(summary));
}

static bool was_mostly_waiting(const struct fg_summary *summary)
{
    return !summary->setup.is_wide && summary->elapsed >= SHORTEST_FOR_WAITS &&
           summary->ending.totals.cpu_time +
                   fg_run_queue_time(summary->statistics, summary->ending.totals.cpu_time) <
               summary->elapsed / 2;
}

static void advise_on_cpu_time(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->statistics->weight + summary->statistics->lost;
    uint64_t uncovered = 0;
    fg_summary_unsampled(summary, &uncovered);
    uint64_t unsampled = uncovered + summary->statistics->stackless;
    bool was_waiting = was_mostly_waiting(summary);
    if (unsampled >= NOTABLE_UNSAMPLED_PERIODS &&
        percent(unsampled, seen + uncovered) >= NOTABLE_UNSAMPLED_PERCENT)
        fg_log(log, "%.0f%% of the CPU time was not sampled: %s",
               percent(unsampled, seen + uncovered), unsampled_cause(summary));
    else if (seen == 0 && strchr(summary->setup.facts.event, ':'))
        fg_log(log, "too little CPU time in %s for a sample of %s; raise -F, or leave out :u or :k",
               fg_span_ends_with(fg_span_of(summary->setup.facts.event), ":k") ? "the kernel"
                                                                               : "user mode",
               summary->setup.facts.event);
    else if (seen == 0 && (is_attached(summary) || was_waiting))
        fg_log(log, "too little CPU time for a sample: the target hardly ran");
    else if (seen == 0)
        fg_log(log, "too little CPU time for a sample; raise -F, or give the command more work");
    if (was_waiting)
        fg_log(log,
               "the target was off the CPU for %s of the time, which this profile leaves out; "
               "--wall shows where it waited",
               share(summary->elapsed - summary->ending.totals.cpu_time, summary->elapsed).text);
}

static void advise_on_waits(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_statistics *statistics = summary->statistics;
    if (percent(statistics->stackless, statistics->weight) >= NOTABLE_STACKLESS_PERCENT)
        fg_log(log,
               "%s of the time has no stack: either its waits were too brief to sample, so "
               "raise -F, or its threads could not be read",
               share(statistics->stackless, statistics->weight).text);
    if (statistics->weight + statistics->lost > 0)
        return;
    if (summary->setup.facts.recorded_time == FG_MODE_OFF_CPU)
        fg_log(log, "no wait was seen; --wall records the time on the CPU too");
    else
        fg_log(log, "the recording was too short for a sample");
}

static void advise_on_coverage(const struct fg_summary *summary, const struct fg_log *log)
{
    advise_on_losses(summary, log);
    advise_on_late_stops(summary, log);
    if (records_waits(summary))
        advise_on_waits(summary, log);
    else if (is_cpu_profile(summary))
        advise_on_cpu_time(summary, log);
    else
        advise_on_events(summary, log);
}

static void add_duration(struct fg_buffer *text, uint64_t nanoseconds)
{
    static const struct {
        const char *name;
        uint64_t size;
        uint64_t least;
    } units[] = {
        {"h", 3600 * FG_SECOND, 7200 * FG_SECOND},
        {"min", 60 * FG_SECOND, 600 * FG_SECOND},
        {"s", FG_SECOND, FG_SECOND},
        {"ms", FG_MILLISECOND, 0},
    };
    size_t index = 0;
    while (nanoseconds < units[index].least)
        index++;
    fg_buffer_printf(text, "%.2f %s", (double)nanoseconds / (double)units[index].size,
                     units[index].name);
}

/* Such as "6.02 s of thread time (perf) in 3.01 s: 25.0% running, 74.0% blocked, 1.0% runnable". */
static void add_thread_time(struct fg_buffer *text, const struct fg_summary *summary)
{
    static const char *const states[] = {
        [FG_RUNNING] = "running", [FG_BLOCKED] = "blocked", [FG_RUNNABLE] = "runnable"};
    const struct fg_statistics *statistics = summary->statistics;
    bool is_wall = summary->setup.facts.recorded_time == FG_MODE_WALL;
    add_duration(text, statistics->weight * FG_MICROSECOND);
    fg_buffer_printf(text, " of thread%s time%s (%s) in ",
                     statistics->goroutines > 0 ? " and goroutine" : "",
                     is_wall ? "" : " off the CPU", summary->setup.facts.backend);
    add_duration(text, summary->elapsed);
    size_t first = is_wall ? FG_RUNNING : FG_BLOCKED;
    for (size_t state = first; state < FG_COUNT(states); state++)
        fg_buffer_printf(text, "%s %s %s", state == first ? ":" : ",",
                         share(statistics->by_state[state], statistics->weight).text,
                         states[state]);
}

static void explain_goroutines(const struct fg_statistics *statistics, const struct fg_log *log)
{
    if (statistics->goroutines == 0 && statistics->idle == 0)
        return;
    FG_AUTO_BUFFER struct fg_buffer idle = {0};
    add_duration(&idle, statistics->idle * FG_MICROSECOND);
    fg_log(log,
           "%s is the time of goroutines that had no thread; %s of Go's idle threads is left out",
           share(statistics->goroutines, statistics->weight).text, fg_buffer_text(&idle));
    if (percent(statistics->cut_goroutines, statistics->weight) >= NOTABLE_PERCENT)
        fg_log(log, "%s truncated in goroutines that woke as they were read, or were too deep",
               share(statistics->cut_goroutines, statistics->weight).text);
}

/* Such as "297 samples (perf, 99 Hz), 3.00 s of CPU in 3.01 s". */
static void add_amounts(struct fg_buffer *text, const struct fg_summary *summary)
{
    const struct fg_source_facts *facts = &summary->setup.facts;
    /* An overrun timer's sample stands for several, and the profile counts them all. */
    uint64_t samples =
        is_cpu_profile(summary) ? summary->statistics->weight : summary->statistics->samples;
    fg_add_grouped(text, samples);
    fg_buffer_printf(text, " sample%s", plural(samples, "s"));
    if (summary->statistics->samples < samples / 2) {
        fg_buffer_add_text(text, " from ");
        fg_add_grouped(text, summary->statistics->samples);
        fg_buffer_printf(text, " stack%s", plural(summary->statistics->samples, "s"));
    }
    fg_buffer_printf(text, " (%s", facts->backend);
    if (facts->rate > 0)
        fg_buffer_printf(text, ", %" PRIu64 " Hz", facts->rate);
    else if (facts->period > 0)
        fg_buffer_printf(text, ", every %" PRIu64, facts->period);
    fg_buffer_add_text(text, "), ");

    if (summary->setup.recording && is_cpu_profile(summary)) {
        /* Not "of CPU", since perf samples idle CPUs too. */
        fg_buffer_printf(text, "%.2f s of %s", (double)samples / (double)FG_MAX(facts->rate, 1),
                         facts->event);
    } else if (summary->setup.recording && strcmp(facts->unit, "ns") == 0) {
        fg_buffer_printf(text, "%.2f s of %s", seconds(summary->statistics->weight), facts->event);
    } else if (is_cpu_profile(summary) || strcmp(facts->unit, "ns") == 0) {
        fg_buffer_printf(text, "%.2f s of CPU", seconds(summary->ending.totals.cpu_time));
    } else {
        fg_add_grouped(text,
                       FG_MAX(summary->ending.totals.event_count, summary->statistics->weight));
        fg_buffer_printf(text, " %s%s", facts->event, facts->sees_kernel ? "" : " in user mode");
    }
    /* perf record --per-thread takes no times. */
    if (summary->setup.time > 0)
        fg_buffer_printf(text, " in %.2f s", seconds(summary->elapsed));
}

static void print_figures(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_statistics *statistics = summary->statistics;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (records_waits(summary))
        add_thread_time(&text, summary);
    else
        add_amounts(&text, summary);
    fg_buffer_printf(&text, "; %s lost, %s truncated, ",
                     share(statistics->lost, statistics->weight + statistics->lost).text,
                     share(statistics->truncated, statistics->weight).text);
    if (statistics->stackless > 0)
        fg_buffer_printf(&text, "%s with no stack, ",
                         share(statistics->stackless, statistics->weight).text);
    fg_log(log, "%s%s of frames unnamed", fg_buffer_text(&text),
           share(statistics->unnamed.weight, statistics->frame_weight).text);
}

static void explain_pauses(const struct fg_summary *summary, const struct fg_log *log)
{
    FG_AUTO_BUFFER struct fg_buffer length = {0};
    add_duration(&length, summary->paused);
    if (summary->paused > 0)
        fg_log(log, "%s of delay or pauses is left out of these figures, and of the profile",
               fg_buffer_text(&length));
}

void fg_summary_print_unbegun(const struct fg_summary *summary, const struct fg_log *log)
{
    FG_AUTO_BUFFER struct fg_buffer length = {0};
    add_duration(&length, summary->paused);
    fg_log(log,
           "nothing was recorded: the run ended after %s, before --delay was over or SIGUSR2 came",
           fg_buffer_text(&length));
}

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log)
{
    print_figures(summary, log);
    explain_pauses(summary, log);
    explain_goroutines(summary->statistics, log);
    if (!summary->setup.recording)
        advise_on_coverage(summary, log);
    fg_advise_on_stacks(summary, log);
    size_t children = summary->ending.living_children;
    if (children > 0 && !is_attached(summary))
        fg_log(log, "%zu child process%s still running when the recording ended", children,
               children == 1 ? " was" : "es were");
}
