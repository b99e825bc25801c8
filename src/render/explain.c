#include "explain.h"

#include <math.h>

#include "elide.h"
#include "fg/analyze/explain.h"
#include "fg/analyze/quality.h"
#include "fg/base/number.h"
#include "summary.h"

enum {
    NAME_COLUMNS = 60, /* in a sentence */
    INNER_FRAMES = 5,  /* that a long path keeps */
};

static const struct fg_column finding_columns[] = {
    {"FINDING", "kind", true},
    {NULL, "weight"},
    {NULL, "percent"},
    {NULL, "name", true},
    {"DETAILS", "text", true, .wraps = true},
};

FG_PRINTF(2) static void say(struct fg_top_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&writer->text, format, arguments);
    va_end(arguments);
}

/* Each of these adds `before`, and then a value. */

static void say_name(struct fg_top_writer *writer, const char *before, fg_name name)
{
    fg_buffer_add_text(&writer->text, before);
    fg_elide_name(&writer->text, fg_top_text(writer->top, name), NAME_COLUMNS);
}

static void say_share(struct fg_top_writer *writer, const char *before, fg_weight weight)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_share(&writer->text, weight, writer->top->whole);
}

/* "12.00% (1.2 s)". */
static void say_weight(struct fg_top_writer *writer, const char *before, fg_weight weight)
{
    say_share(writer, before, weight);
    say(writer, " (");
    fg_add_rounded_amount(&writer->text, weight, writer->unit);
    say(writer, ")");
}

static void say_count(struct fg_top_writer *writer, const char *before, double count)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_grouped(&writer->text, count < 0x1p63 ? (uint64_t)(count + 0.5) : UINT64_MAX);
}

/* The frames from `first`, which is `last` or a caller of it, to `last`; a long path loses its
 * middle. FG_ROOT stands for the outermost frame. */
static void say_path(struct fg_top_writer *writer, const char *before, fg_node first, fg_node last)
{
    const struct fg_profile *profile = writer->top->profile;
    FG_ARRAY(fg_name) names = {0};
    for (fg_node node = last; node != FG_ROOT && node >= first;
         node = fg_profile_parent(profile, node))
        FG_ARRAY_PUSH(&names, fg_profile_name(profile, node));
    for (size_t left = names.count; left > 0; left--) {
        say_name(writer, left == names.count ? before : " > ", names.items[left - 1]);
        if (left > INNER_FRAMES + 2) {
            say(writer, " > (%zu more)", left - 1 - INNER_FRAMES);
            left = INNER_FRAMES + 1;
        }
    }
    FG_ARRAY_FREE(&names);
}

static void say_load(struct fg_top_writer *writer, const char *before,
                     const struct fg_explanation *explanation)
{
    fg_buffer_add_text(&writer->text, before);
    fg_add_rough_time(&writer->text, explanation->cpu_seconds);
    say(writer, " of CPU time in ");
    fg_add_rough_time(&writer->text, explanation->duration);
    say(writer, ": %.2f CPUs busy on average", explanation->cpu_seconds / explanation->duration);
    if (explanation->cpus > 0)
        say(writer, ", of %.0f online", explanation->cpus);
    say(writer, ".");
}

/* Turns the text into a row. `name` is empty for a finding about the whole profile. */
static void end_finding(struct fg_top_writer *writer, const char *kind, struct fg_span name,
                        fg_weight weight)
{
    fg_grid_add_text(writer->grid, fg_span_of(kind));
    fg_top_add_weight(writer, weight);
    fg_grid_add_text(writer->grid, name);
    fg_grid_add_text(writer->grid, fg_buffer_span(&writer->text));
    writer->text.count = 0;
}

static void say_states(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    say(writer, "Over all threads, ");
    if (fg_timed_mode_of(fg_profile_facts(writer->top->profile))->states != FG_STATES_WAITING) {
        say_weight(writer, "", explanation->running);
        say(writer, " was running, ");
    }
    say_weight(writer, "", explanation->wait.blocked);
    say_weight(writer, " was blocked and ", explanation->wait.runnable);
    say(writer, " was waiting for a CPU.");
    if (explanation->cpu_seconds > 0 && explanation->duration > 0)
        say_load(writer, " That is ", explanation);
    if (explanation->is_starved)
        say(writer, " Threads often had work but no CPU: look for other load or a quota.");
    if (explanation->wait.blocked > writer->top->total / 2)
        say(writer, " Idle threads count as blocked too; fg-filter --ignore drops them.");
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
        "waiting for a CPU. Idle threads count too; fg-filter --ignore drops them.",
};

static void add_usage(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    const struct fg_top *top = writer->top;
    enum fg_cpu_usage usage = explanation->usage;
    if (usage == FG_USAGE_BY_STATE)
        say_states(writer, explanation);
    else if (usage == FG_USAGE_UNKNOWN_STATES)
        say_weight(writer, "Over all threads, ", top->total);
    else if (usage != FG_USAGE_UNKNOWN)
        say_load(writer, top->original > top->total ? "Before filtering, " : "", explanation);
    say(writer, "%s", usage_advice[usage]);
    end_finding(writer, usage >= FG_USAGE_BY_STATE ? "states" : "cpu", fg_span_of(""), top->total);
}

static void say_wait(struct fg_top_writer *writer, const struct fg_hotspot *wait)
{
    say_name(writer, "", wait->name);
    say_weight(writer, " waits for ", wait->weight);
    if (wait->runnable == wait->weight) {
        say(writer, ", all of it for a CPU");
    } else if (wait->runnable * 100 >= wait->weight) {
        say_share(writer, ", including ", wait->runnable);
        say(writer, " for a CPU");
    }
    say_share(writer, "; ", wait->widest);
    say_path(writer, " on one path: ", FG_ROOT, wait->node);
}

static void say_wrapper(struct fg_top_writer *writer, const struct fg_hotspot *wrapper)
{
    const struct fg_top *top = writer->top;
    fg_node last = fg_profile_parent(top->profile, wrapper->node);
    say_path(writer, "", wrapper->first, last);
    say_share(writer, last == wrapper->first ? " is " : " are ", wrapper->weight);
    say_share(writer, last == wrapper->first ? " wide but only passes " : " wide but only pass ",
              wrapper->widest);
    say_name(writer, " on to ", fg_profile_name(top->profile, wrapper->node));
    say(writer, ".");
}

static void add_hotspot(struct fg_top_writer *writer, const struct fg_hotspot *hotspot,
                        bool has_waits)
{
    static const char *const kinds[] = {[FG_HOTSPOT_WAIT] = "wait",
                                        [FG_HOTSPOT_PLATEAU] = "plateau",
                                        [FG_HOTSPOT_FLAT] = "flat",
                                        [FG_HOTSPOT_SCATTERED_SELF] = "scattered",
                                        [FG_HOTSPOT_SCATTERED_TOTAL] = "scattered",
                                        [FG_HOTSPOT_WRAPPER] = "wrapper"};
    enum fg_hotspot_kind kind = hotspot->kind;
    if (kind == FG_HOTSPOT_WAIT) {
        say_wait(writer, hotspot);
    } else if (kind == FG_HOTSPOT_WRAPPER) {
        say_wrapper(writer, hotspot);
    } else if (kind == FG_HOTSPOT_PLATEAU) {
        say_name(writer, "", hotspot->name);
        say_weight(writer, has_waits ? " itself runs for " : " itself takes ", hotspot->weight);
        say_path(writer, " on one path: ", FG_ROOT, hotspot->node);
    } else if (kind == FG_HOTSPOT_FLAT) {
        say_weight(writer, "There is no wide plateau: the widest is ", hotspot->weight);
        say(writer, ". Look for wide callers with --tree or --sort=total, in place of --explain.");
    } else {
        say_name(writer, "", hotspot->name);
        say(writer, kind == FG_HOTSPOT_SCATTERED_SELF ? " itself" : ", with what it calls,");
        say_weight(writer, " adds up to ", hotspot->weight);
        say(writer, " in %zu places", hotspot->frame_count);
        say_share(writer, ", none wider than ", hotspot->widest);
        say(writer, ".");
    }
    end_finding(writer, kinds[kind], kind == FG_HOTSPOT_FLAT ? fg_span_of("") : hotspot->text,
                hotspot->weight);
}

static void say_margin(struct fg_top_writer *writer, const char *before, double samples)
{
    say(writer,
        "%sat 95%% confidence a share of 50%% is good to %.2g points either way, and one of 5%% to "
        "%.2g. ",
        before, fmin(fg_margin_of_error(50, samples), 50),
        fmin(fg_margin_of_error(5, samples), 95));
    if (samples < FG_FAIR_SAMPLES) {
        say(writer, "That is too few: record for longer or at a higher rate, for %d or more.",
            FG_FAIR_SAMPLES);
    } else if (samples < FG_AMPLE_SAMPLES) {
        say_count(writer, "That is enough for the wide frames; one point takes ", FG_AMPLE_SAMPLES);
        say(writer, ".");
    } else {
        say(writer, "That is enough.");
    }
}

static void add_precision(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    switch (explanation->precision) {
    case FG_PRECISION_UNKNOWN:
        say(writer, "The profile does not say how many samples it has, so the margin of error is "
                    "not known.");
        break;
    case FG_PRECISION_EXACT:
        say(writer, "Every event was recorded, so the shares have no sampling error.");
        break;
    case FG_PRECISION_SAMPLED:
        say_count(writer, "Shares rest on ", explanation->samples);
        say_margin(writer,
                   explanation->samples < 1.5 ? " sample: " : " samples: ", explanation->samples);
        break;
    case FG_PRECISION_TIMED_WAITS:
        say(writer, "Waits are weighed by their length, so the count of samples gives them no "
                    "margin of error.");
        if (explanation->samples >= 1) {
            say_count(writer, " The running time rests on about ", explanation->samples);
            say_margin(writer, " samples: within it, ", explanation->samples);
        }
        break;
    }
    end_finding(writer, "samples", fg_span_of(""), writer->top->total);
}

void fg_write_findings(struct fg_top_writer *writer)
{
    fg_top_start_grid(writer, finding_columns, FG_COUNT(finding_columns));
    if (writer->top->total == 0)
        return;
    struct fg_explanation explanation = fg_top_explain(writer->top);
    add_usage(writer, &explanation);
    for (size_t i = 0; i < explanation.hotspots.count; i++)
        add_hotspot(writer, &explanation.hotspots.items[i],
                    explanation.running < writer->top->total);
    add_precision(writer, &explanation);
    FG_ARRAY_FREE(&explanation.hotspots);
}
