#include "findings.h"

#include "fg/analyze/fit.h"
#include "fg/analyze/units.h"

enum {
    WIDEST_NAME = 60,
    INNER_FRAMES = 5, /* that a long path keeps */
};

static const struct fg_column columns[] = {
    {"FINDING", "kind", true},
    {NULL, "weight"},
    {NULL, "percent"},
    {NULL, "name", true},
    {"DETAILS", "text", true, .wraps = true},
};

void fg_say(struct fg_findings *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&findings->text, format, arguments);
    va_end(arguments);
}

void fg_say_name(struct fg_findings *findings, fg_name name)
{
    fg_fit_label(&findings->text, fg_subject_text(findings->subject, name), WIDEST_NAME);
}

void fg_say_share(struct fg_findings *findings, fg_weight weight)
{
    fg_add_share(&findings->text, weight, findings->subject->whole);
}

void fg_say_weight(struct fg_findings *findings, fg_weight weight)
{
    fg_say_share(findings, weight);
    fg_say(findings, " (");
    fg_add_rounded_amount(&findings->text, weight, findings->subject->unit);
    fg_say(findings, ")");
}

void fg_say_path(struct fg_findings *findings, fg_node first, fg_node last)
{
    const struct fg_profile *profile = findings->subject->profile;
    FG_ARRAY(fg_name) names = {0};
    for (fg_node node = last; node != FG_ROOT && node >= first;
         node = fg_profile_parent(profile, node))
        FG_ARRAY_PUSH(&names, fg_profile_name(profile, node));
    for (size_t left = names.count; left > 0; left--) {
        fg_say_name(findings, names.items[left - 1]);
        if (left > INNER_FRAMES + 2) {
            fg_say(findings, " > (%zu more)", left - 1 - INNER_FRAMES);
            left = INNER_FRAMES + 1;
        }
        if (left > 1)
            fg_say(findings, " > ");
    }
    FG_ARRAY_FREE(&names);
}

void fg_conclude(struct fg_findings *findings, const char *kind, struct fg_span name,
                 fg_weight weight)
{
    fg_grid_add_text(findings->grid, fg_span_of(kind));
    fg_subject_add_weight(findings->subject, findings->grid, weight);
    fg_grid_add_text(findings->grid, name);
    fg_grid_add_text(findings->grid, fg_buffer_span(&findings->text));
    findings->text.count = 0;
}

struct fg_grid *fg_top_explain(const struct fg_subject *subject)
{
    struct fg_findings findings = {subject,
                                   fg_subject_start_grid(subject, columns, FG_COUNT(columns))};
    if (subject->total == 0)
        return findings.grid;
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(subject->profile);
    findings.waits = waits;
    if (waits)
        findings.wait = waits[FG_ROOT];
    /* Other profilers do not mark the states. */
    if (fg_facts_is(fg_profile_facts(subject->profile), "mode", "off-cpu"))
        findings.wait.blocked = subject->total - findings.wait.runnable;
    findings.running = subject->total - findings.wait.blocked - findings.wait.runnable;

    fg_find_usage(&findings);
    fg_find_waits(&findings);
    if (findings.running > 0) {
        fg_find_plateaus(&findings);
        fg_find_scattered(&findings);
        fg_find_wrappers(&findings);
    }
    fg_find_precision(&findings);
    fg_buffer_deinit(&findings.text);
    return findings.grid;
}
