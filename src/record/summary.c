#include "summary.h"

#include <inttypes.h>

#include "fg/base/number.h"

/* A smaller share is in the first line's figures, but earns no advice. */
#define NOTABLE_PERCENT 1.0
#define MODULES_SHOWN 3

/* Some CPU time always falls after a thread's last sample. */
#define NOTABLE_UNSAMPLED_PERCENT 10.0
#define NOTABLE_UNSAMPLED_PERIODS 5.0

struct share {
    char text[16];
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

/* Only nothing is "0%". */
static struct share share(uint64_t part, uint64_t whole)
{
    struct share result = {"0%"};
    if (part > 0 && percent(part, whole) < 0.1)
        result = (struct share){"<0.1%"};
    else if (part > 0)
        snprintf(result.text, sizeof(result.text), "%.1f%%", percent(part, whole));
    return result;
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / (double)FG_SECOND;
}

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static bool is_perf(const struct fg_summary *summary)
{
    return strcmp(summary->facts.backend, "perf") == 0;
}

static bool samples_time(const struct fg_summary *summary)
{
    return strcmp(summary->facts.unit, "samples") == 0;
}

/* Such as "297 samples (perf, 99 Hz), 3.00 s of CPU in 3.01 s". */
static void add_amounts(struct fg_buffer *text, const struct fg_summary *summary)
{
    const struct fg_source_facts *facts = &summary->facts;
    /* An overrun timer's sample stands for several, and the profile counts them all. */
    uint64_t samples = samples_time(summary) ? summary->tally->weight : summary->tally->samples;
    fg_add_grouped(text, samples);
    fg_buffer_printf(text, " sample%s (%s, ", plural(samples, "s"), facts->backend);
    if (facts->rate > 0)
        fg_buffer_printf(text, "%" PRIu64 " Hz), ", facts->rate);
    else
        fg_buffer_printf(text, "every %" PRIu64 "), ", facts->period);

    if (samples_time(summary) || strcmp(facts->unit, "ns") == 0) {
        fg_buffer_printf(text, "%.2f s of CPU", seconds(summary->totals.cpu_time));
    } else {
        fg_add_grouped(text, FG_MAX(summary->totals.event_count, summary->tally->weight));
        fg_buffer_printf(text, " %s%s", facts->event, facts->sees_kernel ? "" : " in user mode");
    }
    fg_buffer_printf(text, " in %.2f s", seconds(summary->elapsed));
}

static void print_figures(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_tally *tally = summary->tally;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_amounts(&text, summary);
    fg_buffer_printf(&text, "; %s lost, %s truncated, ",
                     share(tally->lost, tally->weight + tally->lost).text,
                     share(tally->truncated, tally->weight).text);
    if (tally->too_deep[FG_STITCH_JOINED] > 0)
        fg_buffer_printf(&text, "%s stitched, ",
                         share(tally->too_deep[FG_STITCH_JOINED], tally->weight).text);
    fg_log(log, "%s%s of frames unnamed", fg_buffer_text(&text),
           share(tally->unnamed.weight, tally->frame_weight).text);
}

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
    const char *or_memory = is_perf(summary) ? ", or raise ulimit -l" : "";
    const char *or_file = summary->writes_to_file ? "" : ", or write to a file with -o";
    if (totals->lost_at_origin > 0)
        fg_log(log, "%s lost because the sample buffers overflowed; %s%s",
               share(totals->lost_at_origin, all).text, fewer, or_memory);
    if (totals->lost_in_queue > 0)
        fg_log(log, "%s lost because the output fell behind; %s%s",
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

uint64_t fg_summary_unsampled(const struct fg_summary *summary)
{
    double expected = seconds(summary->totals.cpu_time) * (double)summary->facts.rate;
    double missing = expected - (double)(summary->tally->weight + summary->tally->lost);
    bool is_one_mode = strchr(summary->facts.event, ':') != NULL; /* as in cpu-clock:u */
    bool is_notable = samples_time(summary) && !is_one_mode &&
                      missing >= NOTABLE_UNSAMPLED_PERIODS &&
                      100 * missing >= NOTABLE_UNSAMPLED_PERCENT * expected;
    return is_notable ? (uint64_t)missing : 0;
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
    return "threads that run for less than a period are missed; raise -F";
}

static bool is_attached(const struct fg_summary *summary)
{
    return fg_scope_has_ids(&summary->scope) || fg_scope_is_wide(&summary->scope);
}

static void advise_on_events(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->tally->weight + summary->tally->lost;
    uint64_t all = strcmp(summary->facts.unit, "ns") == 0 ? summary->totals.cpu_time
                                                          : summary->totals.event_count;
    if (seen == 0 && all == 0)
        fg_log(log, "%s never happened", summary->facts.event);
    else if (seen == 0)
        fg_log(log, "%s did not happen often enough for a sample; %s", summary->facts.event,
               more_samples(summary));
    else if (seen < all && percent(all - seen, all) >= NOTABLE_UNSAMPLED_PERCENT)
        fg_log(log, "%.0f%% of %s came after a thread's last sample; %s", percent(all - seen, all),
               summary->facts.event, more_samples(summary));
}

static void advise_on_coverage(const struct fg_summary *summary, const struct fg_log *log)
{
    uint64_t seen = summary->tally->weight + summary->tally->lost;
    uint64_t unsampled = fg_summary_unsampled(summary);
    if (!samples_time(summary))
        advise_on_events(summary, log);
    else if (unsampled > 0)
        fg_log(log, "%.0f%% of the CPU time was not sampled: %s",
               percent(unsampled, seen + unsampled), unsampled_cause(summary));
    else if (seen == 0 && is_attached(summary))
        fg_log(log, "too little CPU time for a sample: the target hardly ran");
    else if (seen == 0)
        fg_log(log, "too little CPU time for a sample; raise -F, or give the command more work");
}

static const char *dead_end_remedy(const struct fg_summary *summary, const struct fg_blame *blame)
{
    if (summary->unwind == FG_UNWIND_FRAME_POINTER)
        return "build it with -fno-omit-frame-pointer, or leave out --unwind=fp";
    if (!blame->module)
        return "generated code needs frame pointers";
    return "it needs 64-bit code with unwind tables (-fasynchronous-unwind-tables) or frame "
           "pointers";
}

static const char *unnamed_remedy(const struct fg_summary *summary, const struct fg_blame *blame)
{
    (void)summary;
    if (strcmp(blame->path, "[vdso]") == 0)
        return "the kernel names only the entry points of its clock functions";
    if (strcmp(blame->path, "[kernel.kallsyms]") == 0)
        return "run as root, or set kernel.kptr_restrict to 0";
    if (!blame->module)
        return "this code is in no file, as when a JIT compiler made it";
    return "install its debug symbols, or do not strip it";
}

typedef const char *remedy_finder(const struct fg_summary *summary, const struct fg_blame *blame);

static void advise_on_modules(const struct fg_summary *summary, struct fg_blames *blames,
                              uint64_t whole, const char *flaw, remedy_finder *remedy,
                              const struct fg_log *log)
{
    if (percent(blames->weight, whole) < NOTABLE_PERCENT)
        return;
    fg_blames_rank(blames);
    for (size_t index = 0; index < FG_MIN(blames->modules.count, MODULES_SHOWN); index++) {
        const struct fg_blame *blame = &blames->modules.items[index];
        if (index > 0 && percent(blame->weight, whole) < NOTABLE_PERCENT)
            break;
        bool is_unreadable = blame->module && !fg_module_elf(blame->module);
        fg_log(log, "%s %s in %s; %s", share(blame->weight, whole).text, flaw, blame->path,
               is_unreadable ? fg_module_problem(blame->module) : remedy(summary, blame));
    }
}

static void advise_on_depth(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_tally *tally = summary->tally;
    static const char *const causes[FG_STITCH_RESULT_COUNT] = {
        [FG_STITCH_NOT_TRIED] = "leave out --no-stitch",
        [FG_STITCH_UNSEEN] = "the process had exited, or may not be read",
        [FG_STITCH_CHANGED] = "the rest had changed before it could be read",
        [FG_STITCH_AMBIGUOUS] = "different callers lead to the same frames",
    };
    for (size_t result = 0; result < FG_COUNT(causes); result++)
        if (causes[result] && percent(tally->too_deep[result], tally->weight) >= NOTABLE_PERCENT)
            fg_log(log, "%s truncated where the copy of the stack ended%s: %s%s",
                   share(tally->too_deep[result], tally->weight).text,
                   is_perf(summary) ? " (at 64 KiB, or at a page not yet touched)" : "",
                   causes[result],
                   is_perf(summary) && samples_time(summary) ? "; --backend=ptrace copies more"
                                                             : "");
    if (percent(tally->other_stack, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s truncated at a switch of stacks (Go's system stack, or a signal stack): "
               "only the one in use is copied",
               share(tally->other_stack, tally->weight).text);
}

static void advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log)
{
    struct fg_tally *tally = summary->tally;
    advise_on_depth(summary, log);
    advise_on_modules(summary, &tally->dead_ends, tally->weight, "truncated", dead_end_remedy, log);
    advise_on_modules(summary, &tally->unnamed, tally->frame_weight, "of frames unnamed",
                      unnamed_remedy, log);
    /* Across the system they are the kernel's own threads. */
    if (!fg_scope_is_wide(&summary->scope) &&
        percent(tally->kernel_only, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log, "%s have kernel frames alone: a thread has no user stack in exec and exit",
               share(tally->kernel_only, tally->weight).text);
}

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log)
{
    print_figures(summary, log);
    advise_on_losses(summary, log);
    advise_on_coverage(summary, log);
    advise_on_stacks(summary, log);
    size_t children = summary->tally->children.entries.count;
    if (children > 0 && !is_attached(summary))
        fg_log(log, "%zu child process%s still running when the recording ended", children,
               children == 1 ? " was" : "es were");
}
