/* Puts the report of each filter step into words. */
#include "fg/render/filter.h"

#include "fg/base/number.h"
#include "fg/render/amount.h"

/* "3 stacks (120 samples, 4.00%)". The text lasts until `text` next changes. */
static const char *describe(struct fg_buffer *text, const struct fg_profile *profile,
                            const struct fg_step_report *report, const struct fg_stack_count *count)
{
    static const char *const endings[] = {[FG_BEFORE] = " before; ", [FG_AFTER] = " after"};
    const char *unit = fg_measure_of(profile).unit;
    bool is_differential = fg_profile_is_differential(profile);
    text->count = 0;
    fg_add_grouped(text, count->stacks);
    fg_buffer_printf(text, " stack%s (%s", count->stacks == 1 ? "" : "s", unit ? "" : "weight ");
    for (int side = is_differential ? FG_BEFORE : FG_AFTER; side >= FG_AFTER; side--) {
        fg_add_rounded_amount(text, count->weights[side], unit);
        if (report->totals[side] > 0) {
            fg_buffer_add_text(text, ", ");
            fg_add_share(text, count->weights[side], report->totals[side]);
        }
        fg_buffer_add_text(text, is_differential ? endings[side] : "");
    }
    fg_buffer_add_byte(text, ')');
    return fg_buffer_text(text);
}

static void log_step(const struct fg_step *step, bool is_first, const struct fg_profile *profile,
                     const struct fg_log *log)
{
    const struct fg_step_report *report = &step->report;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_FREE char *label = step->text ? fg_format("--%s '%s'", step->option, step->text)
                                          : fg_format("--%s", step->option);
    for (uint32_t i = 0; i < fg_strings_count(&report->kept_marks); i++)
        fg_log(log, "%s: the mark %s stays; write its name in the pattern, or use --drop-marks",
               label, fg_strings_get(&report->kept_marks, i).bytes);
    if (!report->has_match && step->pattern)
        fg_log(log, "%s: matches no frame%s", label,
               is_first ? "" : " that the steps before it left");

    /* Dropping stacks is the purpose of these two, and the facts line has the amount. */
    if (report->dropped.stacks > 0 && step->kind != FG_STEP_FOCUS && step->kind != FG_STEP_IGNORE)
        fg_log(log, "%s: dropped %s left with no frames", label,
               describe(&text, profile, report, &report->dropped));
    if (report->dropped_truncated.stacks > 0)
        fg_log(log, "%s: %s among those dropped had been truncated, and may have held a match",
               label, describe(&text, profile, report, &report->dropped_truncated));
    if (report->shortened.stacks > 0 && step->kind == FG_STEP_MIN)
        fg_log(log, "%s: cut %s short; the last frame kept now has that weight as its own", label,
               describe(&text, profile, report, &report->shortened));
}

void fg_filter_log(const struct fg_filter *filter, const struct fg_profile *profile,
                   const struct fg_log *log)
{
    for (size_t i = 0; i < filter->steps.count; i++)
        if (filter->steps.items[i].report.is_done)
            log_step(&filter->steps.items[i], i == 0, profile, log);
}
