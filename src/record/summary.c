#include <inttypes.h>

#include "advice.h"
#include "wording.h"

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
    const struct fg_tally *tally = summary->tally;
    bool is_wall = strcmp(summary->facts.mode, "wall") == 0;
    add_duration(text, tally->weight * FG_MICROSECOND);
    fg_buffer_printf(text, " of thread time%s (%s) in ", is_wall ? "" : " off the CPU",
                     summary->facts.backend);
    add_duration(text, summary->elapsed);
    size_t first = is_wall ? FG_RUNNING : FG_BLOCKED;
    for (size_t state = first; state < FG_COUNT(states); state++)
        fg_buffer_printf(text, "%s %s %s", state == first ? ":" : ",",
                         share(tally->by_state[state], tally->weight).text, states[state]);
}

/* Such as "297 samples (perf, 99 Hz), 3.00 s of CPU in 3.01 s". */
static void add_amounts(struct fg_buffer *text, const struct fg_summary *summary)
{
    const struct fg_source_facts *facts = &summary->facts;
    /* An overrun timer's sample stands for several, and the profile counts them all. */
    uint64_t samples = samples_time(summary) ? summary->tally->weight : summary->tally->samples;
    fg_add_grouped(text, samples);
    fg_buffer_printf(text, " sample%s", plural(samples, "s"));
    if (summary->tally->samples < samples / 2) {
        fg_buffer_add_text(text, " from ");
        fg_add_grouped(text, summary->tally->samples);
        fg_buffer_printf(text, " stack%s", plural(summary->tally->samples, "s"));
    }
    fg_buffer_printf(text, " (%s, ", facts->backend);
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
    if (records_waits(summary))
        add_thread_time(&text, summary);
    else
        add_amounts(&text, summary);
    fg_buffer_printf(&text, "; %s lost, %s truncated, ",
                     share(tally->lost, tally->weight + tally->lost).text,
                     share(tally->truncated, tally->weight).text);
    if (tally->too_deep[FG_STITCH_JOINED] > 0)
        fg_buffer_printf(&text, "%s stitched, ",
                         share(tally->too_deep[FG_STITCH_JOINED], tally->weight).text);
    if (tally->stackless > 0)
        fg_buffer_printf(&text, "%s with no stack, ", share(tally->stackless, tally->weight).text);
    fg_log(log, "%s%s of frames unnamed", fg_buffer_text(&text),
           share(tally->unnamed.weight, tally->frame_weight).text);
}

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log)
{
    print_figures(summary, log);
    fg_advise_on_coverage(summary, log);
    fg_advise_on_stacks(summary, log);
    size_t children = summary->tally->children.entries.count;
    if (children > 0 && !is_attached(summary))
        fg_log(log, "%zu child process%s still running when the recording ended", children,
               children == 1 ? " was" : "es were");
}
