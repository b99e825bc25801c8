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

static void print_figures(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_tally *tally = summary->tally;
    FG_AUTO_BUFFER struct fg_buffer samples = {0};
    fg_add_grouped(&samples, tally->samples);
    fg_log(log,
           "%s sample%s (%s, %" PRIu64 " Hz), %.2f s of CPU in %.2f s; "
           "%s lost, %s truncated, %s of frames unnamed",
           fg_buffer_text(&samples), plural(tally->samples, "s"), summary->facts.backend,
           summary->facts.rate, seconds(summary->totals.cpu_time), seconds(summary->elapsed),
           share(tally->lost, tally->weight + tally->lost).text,
           share(tally->too_deep + tally->dead_ends.weight, tally->weight).text,
           share(tally->unnamed.weight, tally->frame_weight).text);
}

static void advise_on_losses(const struct fg_summary *summary, const struct fg_log *log)
{
    const struct fg_source_totals *totals = &summary->totals;
    uint64_t all = summary->tally->weight + summary->tally->lost;
    if (totals->lost_at_origin > 0)
        fg_log(log, "%s lost because the sample buffers overflowed; lower -F, or raise ulimit -l",
               share(totals->lost_at_origin, all).text);
    if (totals->lost_in_queue > 0)
        fg_log(log, "%s lost because the output fell behind; lower -F, or write to a file with -o",
               share(totals->lost_in_queue, all).text);
    if (totals->lost_changes > 0)
        fg_log(log,
               "%" PRIu64 " record%s of mappings and processes lost, so some names may be "
               "missing or wrong; raise ulimit -l, or write to a file with -o",
               totals->lost_changes, plural(totals->lost_changes, "s"));
    if (totals->throttles > 0)
        fg_log(log, "the kernel throttled the sampling %" PRIu64 " time%s; lower -F",
               totals->throttles, plural(totals->throttles, "s"));
}

/* Holds the samples against the CPU time, which is measured apart from them. */
static void advise_on_coverage(const struct fg_summary *summary, const struct fg_log *log)
{
    double expected = seconds(summary->totals.cpu_time) * (double)summary->facts.rate;
    double missing = expected - (double)(summary->tally->weight + summary->tally->lost);
    if (missing >= NOTABLE_UNSAMPLED_PERIODS &&
        100 * missing >= NOTABLE_UNSAMPLED_PERCENT * expected) {
        const char *cause = "threads that run for less than a period are missed; raise -F";
        if (!summary->facts.sees_kernel)
            cause = "time in the kernel needs root or kernel.perf_event_paranoid=1, and threads "
                    "that run for less than a period need a higher -F";
        else if (summary->totals.throttles > 0)
            cause = "the kernel cannot keep up with this rate; lower -F";
        fg_log(log, "%.0f%% of the CPU time was not sampled: %s", 100 * missing / expected, cause);
    } else if (summary->tally->samples == 0 && summary->tally->lost == 0) {
        fg_log(log, "too little CPU time for a sample; raise -F, or give the command more work");
    }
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

static void advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log)
{
    struct fg_tally *tally = summary->tally;
    if (percent(tally->too_deep, tally->weight) >= NOTABLE_PERCENT)
        fg_log(log,
               "%s truncated where the copy of the stack ended (64 KiB at most); the inner "
               "frames are right, so read those stacks from the top",
               share(tally->too_deep, tally->weight).text);
    advise_on_modules(summary, &tally->dead_ends, tally->weight, "truncated", dead_end_remedy, log);
    advise_on_modules(summary, &tally->unnamed, tally->frame_weight, "of frames unnamed",
                      unnamed_remedy, log);
    if (percent(tally->kernel_only, tally->weight) >= NOTABLE_PERCENT)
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
    if (children > 0)
        fg_log(log, "%zu child process%s still running when the recording ended", children,
               children == 1 ? " was" : "es were");
}
