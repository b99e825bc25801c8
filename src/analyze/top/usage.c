/* Findings from the facts: how busy the program was, and how far its shares can be trusted. */
#include <math.h>

#include "fg/analyze/describe.h"
#include "fg/base/number.h"
#include "findings.h"

/* In CPUs kept busy, on average. */
#define MOSTLY_IDLE 0.5
#define ABOUT_ONE 0.85
#define MORE_THAN_ONE 1.15
/* As shares. */
#define SATURATED 0.85
#define STARVED 0.2

/* With this many samples the 95% interval of any share is within five points, and one point. */
#define FAIR_SAMPLES 384
#define AMPLE_SAMPLES 9604
#define NORMAL_95 1.96

/* 0 if it is not known. */
static double fact(const struct fg_findings *findings, const char *key)
{
    fg_weight number;
    return fg_facts_get_number(fg_profile_facts(findings->subject->profile), key, &number)
               ? fg_weight_to_double(number)
               : 0;
}

static bool has_unit(const struct fg_findings *findings, const char *unit)
{
    return findings->subject->unit && strcmp(findings->subject->unit, unit) == 0;
}

static bool is_kind(const struct fg_findings *findings, const char *kind)
{
    const char *own = fg_time_kind(findings->subject->profile);
    return own && strcmp(own, kind) == 0;
}

/* 0 if it is not known. */
static double seconds_of(const struct fg_findings *findings, double weight)
{
    return fg_seconds_of(fg_profile_facts(findings->subject->profile), weight);
}

/* Unless `is_all_counted`, CPU time may be missing: perf, without privilege, leaves out the
 * kernel's, and nothing in its output says how much that was. */
static const char *advice_on(double busy, double cpus, bool is_all_counted)
{
    if (cpus > 0 && busy >= SATURATED * cpus)
        return "The CPUs were full, so less work is what would make it faster.";
    if (busy < ABOUT_ONE && !is_all_counted)
        return "The rest of the time was spent off the CPU, or in the kernel if that was not "
               "sampled; fg-record --wall shows where a program waits.";
    if (busy < MOSTLY_IDLE)
        return "Most of the time was spent off the CPU, which this profile does not show: "
               "fg-record --wall shows where a program waits.";
    if (busy < ABOUT_ONE)
        return "Some of the time was spent off the CPU; fg-record --wall shows where a program "
               "waits.";
    if (busy < MORE_THAN_ONE)
        return "That is one thread's worth: if one thread did it all, it is bound by the CPU.";
    return "If more threads had work than that, fg-record --wall shows what held them up.";
}

/* Returns the number of CPUs kept busy. */
static double say_load(struct fg_findings *findings, double seconds, double duration)
{
    double cpus = fact(findings, "cpus");
    fg_add_rough_time(&findings->text, seconds);
    fg_say(findings, " of CPU time in ");
    fg_add_rough_time(&findings->text, duration);
    fg_say(findings, ": %.2f CPUs busy on average", seconds / duration);
    if (cpus > 0)
        fg_say(findings, ", of %.0f online", cpus);
    fg_say(findings, ".");
    return seconds / duration;
}

/* perf without privilege leaves out the time in the kernel, and its text does not say so. */
static bool counts_kernel_time(const struct fg_profile *profile)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    if (fg_facts_get(facts, "unsampled") || fg_facts_is(facts, "backend", "timer") ||
        fg_facts_is(facts, "backend", "ptrace"))
        return true;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        if (fg_is_kernel_entry(fg_profile_text(profile, name)))
            return true;
    return false;
}

static void find_cpu_usage(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    double duration = fact(findings, "duration");
    /* A filter scales what went unseen along with the total. */
    double unseen = (fact(findings, "lost") + fact(findings, "unsampled")) *
                    ((double)subject->original / (double)subject->total);
    double seconds = seconds_of(findings, fg_weight_to_double(subject->original) + unseen);
    if (!is_kind(findings, "CPU") || seconds == 0 || duration == 0) {
        fg_say(findings, "The profile does not give both CPU time and a duration, so it cannot "
                         "show how busy the program was.");
    } else {
        if (subject->original > subject->total)
            fg_say(findings, "Before filtering, ");
        double busy = say_load(findings, seconds, duration);
        bool is_all_counted = counts_kernel_time(subject->profile);
        fg_say(findings, " %s", advice_on(busy, fact(findings, "cpus"), is_all_counted));
    }
    fg_conclude(findings, "cpu", fg_span_of(""), subject->total);
}

static void find_unknown_states(struct fg_findings *findings)
{
    fg_say(findings, "Over all threads, ");
    fg_say_weight(findings, findings->subject->total);
    fg_say(findings, " was off the CPU; the profile does not say how much of that was blocked and "
                     "how much was waiting for a CPU. Idle threads count too; fg-filter --ignore "
                     "drops them.");
    fg_conclude(findings, "states", fg_span_of(""), findings->subject->total);
}

static void find_states(struct fg_findings *findings)
{
    struct fg_wait wait = findings->wait;
    fg_say(findings, "Over all threads, ");
    if (!is_kind(findings, "off-CPU")) {
        fg_say_weight(findings, findings->running);
        fg_say(findings, " was running, ");
    }
    fg_say_weight(findings, wait.blocked);
    fg_say(findings, " was blocked and ");
    fg_say_weight(findings, wait.runnable);
    fg_say(findings, " was waiting for a CPU.");
    double seconds = seconds_of(findings, fg_weight_to_double(findings->running));
    if (seconds > 0 && fact(findings, "duration") > 0) {
        fg_say(findings, " That is ");
        say_load(findings, seconds, fact(findings, "duration"));
    }
    fg_weight wanted = findings->running > 0 ? findings->running : wait.blocked;
    if ((double)wait.runnable > STARVED * (double)(wanted + wait.runnable))
        fg_say(findings, " Threads often had work but no CPU: look for other load or a quota.");
    if (wait.blocked > findings->subject->total / 2)
        fg_say(findings, " Idle threads count as blocked too; fg-filter --ignore drops them.");
    fg_conclude(findings, "states", fg_span_of(""), findings->subject->total);
}

void fg_find_usage(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    if (findings->running < subject->total && !subject->has_states)
        find_unknown_states(findings);
    else if (findings->running < subject->total ||
             (subject->has_states && is_kind(findings, "wall-clock")))
        find_states(findings);
    else
        find_cpu_usage(findings);
}

static void say_count(struct fg_findings *findings, const char *before, double count,
                      const char *after)
{
    fg_say(findings, "%s", before);
    fg_add_grouped(&findings->text, count < 0x1p63 ? (uint64_t)(count + 0.5) : UINT64_MAX);
    fg_say(findings, "%s", after);
}

static void say_margin(struct fg_findings *findings, double samples)
{
    fg_say(findings,
           "at 95%% confidence a share of 50%% is good to %.2g points either way, and "
           "one of 5%% to %.2g. ",
           FG_MIN(NORMAL_95 * 50 / sqrt(samples), 50),
           FG_MIN(NORMAL_95 * sqrt(5 * 95 / samples), 95));
    if (samples < FAIR_SAMPLES)
        fg_say(findings, "That is too few: record for longer or at a higher rate, for %d or more.",
               FAIR_SAMPLES);
    else if (samples < AMPLE_SAMPLES)
        say_count(findings, "That is enough for the wide frames; one point takes ", AMPLE_SAMPLES,
                  ".");
    else
        fg_say(findings, "That is enough.");
}

/* A wall-clock profile's count of samples has the waits in it, which are not drawn by chance. */
static void say_wall_precision(struct fg_findings *findings)
{
    fg_say(findings, "Waits are weighed by their length, so the count of samples gives them no "
                     "margin of error.");
    double samples =
        fg_running_samples(fg_profile_facts(findings->subject->profile), findings->running);
    if (samples < 1)
        return;
    say_count(findings, " The running time rests on about ", samples, " samples: within it, ");
    say_margin(findings, samples);
}

/* Whether each sample is one event, as with a period of 1. */
static bool counts_every_event(const struct fg_findings *findings)
{
    const char *event = fg_facts_get(fg_profile_facts(findings->subject->profile), "event");
    return event && (has_unit(findings, "events") || has_unit(findings, event)) &&
           fact(findings, "samples") == fg_weight_to_double(findings->subject->total) &&
           fact(findings, "lost") == 0 && fact(findings, "rate") == 0;
}

void fg_find_precision(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    double total = fg_weight_to_double(subject->total);
    double samples = fact(findings, "samples");
    if (samples == 0 && has_unit(findings, "samples"))
        samples = total;
    if (findings->running < subject->total && !has_unit(findings, "samples")) {
        say_wall_precision(findings);
    } else if (counts_every_event(findings)) {
        fg_say(findings, "Every event was recorded, so the shares have no sampling error.");
    } else if (samples >= 1) {
        samples *= fg_weight_to_double(subject->whole) / total;
        say_count(findings, "Shares rest on ", samples, samples < 1.5 ? " sample: " : " samples: ");
        say_margin(findings, samples);
    } else {
        fg_say(findings, "The profile does not say how many samples it has, so the margin of error "
                         "is not known.");
    }
    fg_conclude(findings, "samples", fg_span_of(""), subject->total);
}
