/* Writes the findings, and after them the rows about the whole profile: its idle threads, its use
 * of the CPUs, and its precision. */
#include "explain.h"

#include <math.h>

#include "explain/episodes.h"
#include "explain/places.h"
#include "fg/analyze/quality.h"

/* So that the findings are never all about when, and none about where. */
#define MOST_BURSTS 3

static void add_idle(struct fg_top_writer *writer, const struct fg_idle_threads *idle)
{
    fg_say_weight(writer, "Idle threads slept for ", idle->weight);
    fg_say(writer, ": ");
    size_t listed = FG_MIN(idle->name_count, FG_IDLE_NAME_LIMIT);
    for (size_t i = 0; i < listed; i++)
        fg_say_name(writer, fg_list_separator(i, idle->name_count), idle->names[i]);
    if (listed < idle->name_count)
        fg_say(writer, " and %zu more", idle->name_count - listed);
    fg_end_finding(writer, "idle", 0, idle->weight);
}

static void say_load(struct fg_top_writer *writer, const char *before,
                     const struct fg_explanation *explanation)
{
    fg_say_time(writer, before, explanation->cpu_seconds);
    fg_say_time(writer, " of CPU time in ", explanation->duration);
    fg_say(writer, ": %.2f CPUs busy on average", explanation->cpu_seconds / explanation->duration);
    if (explanation->cpus > 0)
        fg_say(writer, ", of %.0f online", explanation->cpus);
    fg_say(writer, ".");
}

static const char *scope_of(const struct fg_explanation *explanation)
{
    if (explanation->is_all_idle)
        return "No thread did any work: ";
    return explanation->idle.weight > 0 ? "Apart from that, " : "Over all threads, ";
}

static void say_states(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    fg_say(writer, "%s", scope_of(explanation));
    if (fg_timed_mode_of(fg_profile_facts(writer->top->profile))->states != FG_STATES_WAITING) {
        fg_say_weight(writer, "", explanation->running);
        fg_say(writer, " was running, ");
    }
    fg_say_weight(writer, "", explanation->wait.blocked - explanation->idle.weight);
    fg_say_weight(writer, " was blocked and ", explanation->wait.runnable);
    fg_say(writer, " was waiting for a CPU.");
    if (explanation->cpu_seconds > 0 && explanation->duration > 0)
        say_load(writer, " That is ", explanation);
    if (explanation->is_starved)
        fg_say(writer, " Threads often had work but no CPU: look for other load or a quota.");
}

static const char *const usage_advice[] = {
    [FG_USAGE_UNKNOWN] = "The profile does not give both CPU time and a duration, so it cannot "
                         "show how busy the program was.",
    [FG_USAGE_SATURATED] = " The CPUs were full, so less work is what would make it faster.",
    [FG_USAGE_IDLE_OR_KERNEL] =
        " The rest of the time was spent off the CPU, or in the kernel if that was not sampled; "
        "fg-record --wall shows where a program waits.",
    [FG_USAGE_MOSTLY_IDLE] = " Most of the time was spent off the CPU, which this profile does not "
                             "show: fg-record --wall shows where a program waits.",
    [FG_USAGE_PARTLY_IDLE] =
        " Some of the time was spent off the CPU; fg-record --wall shows where a program waits.",
    [FG_USAGE_ONE_CPU] =
        " That is one thread's worth: if one thread did it all, it is bound by the CPU.",
    [FG_USAGE_SEVERAL_CPUS] =
        " If more threads had work than that, fg-record --wall shows what held them up.",
    [FG_USAGE_BY_STATE] = "",
    [FG_USAGE_UNKNOWN_STATES] =
        " was off the CPU; the profile does not say how much of that was blocked and how much was "
        "waiting for a CPU.",
    [FG_USAGE_NO_STATES] = "This is wall-clock time with no thread states, so a wide frame may "
                           "have been waiting rather than running.",
};

static void add_usage(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    const struct fg_top *top = writer->top;
    enum fg_cpu_usage usage = explanation->usage;
    if (usage == FG_USAGE_BY_STATE)
        say_states(writer, explanation);
    else if (usage == FG_USAGE_UNKNOWN_STATES)
        fg_say_weight(writer, scope_of(explanation), top->total - explanation->idle.weight);
    else if (usage != FG_USAGE_UNKNOWN && usage != FG_USAGE_NO_STATES)
        say_load(writer, top->original > top->total ? "Before filtering, " : "", explanation);
    fg_say(writer, "%s", usage_advice[usage]);
    fg_end_finding(writer, usage >= FG_USAGE_BY_STATE ? "states" : "cpu", 0,
                   top->total - explanation->idle.weight);
}

static void say_margin(struct fg_top_writer *writer, const char *before, double samples)
{
    fg_say(
        writer,
        "%sat 95%% confidence a share of 50%% is good to %.2g points either way, and one of 5%% to "
        "%.2g. ",
        before, fmin(fg_margin_of_error(50, samples), 50),
        fmin(fg_margin_of_error(5, samples), 95));
    if (samples < FG_FAIR_SAMPLES) {
        fg_say(writer, "That is too few: record for longer or at a higher rate, for %d or more.",
               FG_FAIR_SAMPLES);
    } else if (samples < FG_AMPLE_SAMPLES) {
        fg_say_count(writer, "That is enough for the wide frames; one point takes ",
                     FG_AMPLE_SAMPLES);
        fg_say(writer, ".");
    } else {
        fg_say(writer, "That is enough.");
    }
}

static void add_precision(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    switch (explanation->precision) {
    case FG_PRECISION_UNKNOWN:
        fg_say(writer,
               "The profile does not say how many samples it has, so the margin of error is "
               "not known.");
        break;
    case FG_PRECISION_EXACT:
        fg_say(writer, "Every event was recorded, so the shares have no sampling error.");
        break;
    case FG_PRECISION_SAMPLED:
        fg_say_count(writer, "Shares rest on ", explanation->samples);
        say_margin(writer,
                   explanation->samples < 1.5 ? " sample: " : " samples: ", explanation->samples);
        break;
    case FG_PRECISION_TIMED_WAITS:
        fg_say(writer, "Waits are timed, not sampled.");
        if (explanation->samples >= 1) {
            fg_say_count(writer, " The running time rests on about ", explanation->samples);
            say_margin(writer, " samples: within it, ", explanation->samples);
        }
        break;
    }
    fg_end_finding(writer, "samples", 0, writer->top->total);
}

void fg_write_findings(struct fg_top_writer *writer)
{
    fg_start_findings(writer);
    if (writer->top->total == 0)
        return;
    size_t bursts = fg_write_bursts(writer, MOST_BURSTS);
    struct fg_explanation explanation = fg_top_explain(writer->top, FG_FINDING_LIMIT - bursts);
    fg_write_hotspots(writer, &explanation);
    if (explanation.idle.weight > 0)
        add_idle(writer, &explanation.idle);
    add_usage(writer, &explanation);
    add_precision(writer, &explanation);
    FG_ARRAY_FREE(&explanation.hotspots);
}
