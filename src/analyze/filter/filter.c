#include "report.h"

void fg_filter_deinit(struct fg_filter *filter)
{
    for (size_t i = 0; i < filter->steps.count; i++)
        fg_pattern_destroy(filter->steps.items[i].pattern);
    FG_ARRAY_FREE(&filter->steps);
}

static bool ignores_direction(enum fg_step_kind kind)
{
    return kind == FG_STEP_FOCUS || kind == FG_STEP_IGNORE || kind == FG_STEP_SHOW ||
           kind == FG_STEP_HIDE || kind == FG_STEP_RENAME || kind == FG_STEP_DROP_MARKS;
}

bool fg_filter_take_reversal(struct fg_filter *filter)
{
    struct fg_step *steps = filter->steps.items;
    size_t end = filter->steps.count;
    while (end > 0 && ignores_direction(steps[end - 1].kind))
        end--;
    if (end == 0 || steps[end - 1].kind != FG_STEP_REVERSE)
        return false;
    memmove(&steps[end - 1], &steps[end], (filter->steps.count - end) * sizeof(*steps));
    filter->steps.count--;
    return true;
}

/* The last "=" that no backslash escapes, since patterns need that sign more often than names do:
 * "(?=", "operator==". */
static const char *find_divider(const char *text)
{
    const char *divider = NULL;
    for (; *text; text++) {
        if (*text == '=')
            divider = text;
        else if (*text == '\\' && text[1])
            text++;
    }
    return divider;
}

static bool prepare_rename(struct fg_step *step, struct fg_pattern_options options,
                           struct fg_error *error)
{
    const char *divider = find_divider(step->text);
    if (!divider)
        return fg_fail(error, "'%s' has no '='; write PATTERN=TEXT", step->text);
    if (strpbrk(divider, ";\r\n"))
        return fg_fail(error, "'%s': a name cannot hold a ';' or a line end", divider + 1);
    step->pattern = fg_pattern_create(fg_span_between(step->text, divider), options, error);
    return step->pattern &&
           fg_pattern_set_replacement(step->pattern, fg_span_of(divider + 1), error);
}

static bool prepare_step(struct fg_step *step, struct fg_pattern_options options,
                         struct fg_error *error)
{
    if (step->kind == FG_STEP_RENAME)
        return prepare_rename(step, options, error);
    step->pattern = fg_pattern_create(fg_span_of(step->text), options, error);
    return step->pattern != NULL;
}

bool fg_filter_prepare(struct fg_filter *filter, struct fg_error *error)
{
    for (size_t i = 0; i < filter->steps.count; i++) {
        struct fg_step *step = &filter->steps.items[i];
        if (step->text && !prepare_step(step, filter->pattern_options, error)) {
            fg_error_locate(error, "--%s", step->option);
            return false;
        }
    }
    return true;
}

static struct fg_profile *run_step(const struct fg_step *step, bool is_first,
                                   const struct fg_profile *source, const struct fg_log *log,
                                   struct fg_error *error)
{
    if (step->kind == FG_STEP_REVERSE)
        return fg_profile_reverse(source);
    struct pass pass = {step, source, fg_profile_create_like(source)};
    if (fg_judge_names(&pass, error)) {
        fg_judge_nodes(&pass);
        fg_copy_stacks(&pass);
        fg_report_pass(&pass, is_first, log);
    } else {
        fg_error_locate(error, "--%s", step->option);
        fg_profile_destroy(pass.result);
        pass.result = NULL;
    }
    free(pass.verdicts);
    free(pass.fates);
    fg_tree_destroy(pass.tree);
    return pass.result;
}

bool fg_filter_apply(const struct fg_filter *filter, struct fg_profile **profile,
                     const struct fg_log *log, struct fg_error *error)
{
    for (size_t i = 0; i < filter->steps.count && !fg_profile_is_empty(*profile); i++) {
        struct fg_profile *result = run_step(&filter->steps.items[i], i == 0, *profile, log, error);
        if (!result)
            return false;
        fg_profile_destroy(*profile);
        *profile = result;
    }
    return true;
}
