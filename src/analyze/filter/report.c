#include "report.h"

#include "fg/analyze/units.h"
#include "fg/base/number.h"

static void add_side(struct fg_buffer *text, const struct fg_profile *profile,
                     const struct tally *tally, enum fg_side side)
{
    fg_add_rounded_amount(text, tally->weights[side], fg_measure_of(profile).unit);
    if (fg_profile_total(profile, side) == 0)
        return;
    fg_buffer_add_text(text, ", ");
    fg_add_share(text, tally->weights[side], fg_profile_total(profile, side));
}

/* "3 stacks (120 samples, 4.00%)" */
static void add_tally(struct fg_buffer *text, const struct fg_profile *profile,
                      const struct tally *tally)
{
    fg_add_grouped(text, tally->stacks);
    fg_buffer_add_text(text, tally->stacks == 1 ? " stack (" : " stacks (");
    if (!fg_measure_of(profile).unit)
        fg_buffer_add_text(text, "weight ");
    if (fg_profile_is_differential(profile)) {
        add_side(text, profile, tally, FG_BEFORE);
        fg_buffer_add_text(text, " before; ");
    }
    add_side(text, profile, tally, FG_AFTER);
    fg_buffer_add_text(text, fg_profile_is_differential(profile) ? " after)" : ")");
}

static void log_tally(const struct pass *pass, const char *label, const char *before,
                      const struct tally *tally, const char *after, const struct fg_log *log)
{
    if (tally->stacks == 0)
        return;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_tally(&text, pass->source, tally);
    fg_log(log, "%s: %s%s%s", label, before, fg_buffer_text(&text), after);
}

/* Returns whether anything matched. */
static bool log_spared_marks(const struct pass *pass, const char *label, const struct fg_log *log)
{
    bool has_match = false;
    bool would_remove = pass->step->kind == FG_STEP_HIDE || pass->step->kind == FG_STEP_RENAME;
    for (fg_name name = 0; name < fg_profile_name_count(pass->source); name++) {
        has_match |= pass->verdicts[name].is_match;
        if (would_remove && pass->verdicts[name].is_spared)
            fg_log(log, "%s: the mark %s stays; spell it in the pattern, or use --drop-marks",
                   label, fg_profile_text(pass->source, name).bytes);
    }
    return has_match;
}

void fg_report_pass(const struct pass *pass, bool is_first, const struct fg_log *log)
{
    const struct fg_step *step = pass->step;
    FG_AUTO_FREE char *label = step->text ? fg_format("--%s '%s'", step->option, step->text)
                                          : fg_format("--%s", step->option);
    if (!log_spared_marks(pass, label, log) && step->pattern)
        fg_log(log, "%s: matches no frame%s", label,
               is_first ? "" : " that the steps before it left");

    /* Dropping is what these two are asked for, and the facts line has the amount. */
    if (step->kind != FG_STEP_FOCUS && step->kind != FG_STEP_IGNORE)
        log_tally(pass, label, "dropped ", &pass->dropped, " left with no frames", log);
    log_tally(pass, label, "", &pass->doubtful,
              " among those dropped had been truncated, and may have held a match", log);
    if (step->kind == FG_STEP_MIN)
        log_tally(pass, label, "cut ", &pass->shortened,
                  " short; the last frame kept now has that weight as its own", log);
}
