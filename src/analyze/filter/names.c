/* What a step makes of each distinct name. */
#include "fg/analyze/frame_name.h"
#include "pass.h"

static bool is_mark(enum fg_role role)
{
    return role != FG_ROLE_FUNCTION && role != FG_ROLE_UNNAMED && role != FG_ROLE_SEPARATOR;
}

/* Whether the pattern holds the word between the mark's brackets, and so is meant for it. */
static bool spells(const struct fg_pattern *pattern, struct fg_span mark)
{
    fg_take_annotation(&mark);
    for (const char *rest = fg_pattern_text(pattern); *rest; rest++)
        if (strncasecmp(rest, mark.bytes + 1, mark.length - 2) == 0)
            return true;
    return false;
}

/* A module keeps its brackets, so that its frames still count as having no name. */
static bool add_package(struct fg_buffer *new_text, struct fg_span text, size_t depth)
{
    struct fg_span package = fg_package_of(text, depth);
    bool is_module = fg_role_of(text) == FG_ROLE_UNNAMED;
    fg_buffer_add_text(new_text, is_module ? "[" : "");
    fg_buffer_add(new_text, package);
    fg_buffer_add_text(new_text, is_module ? "]" : "");
    return package.length > 0;
}

static bool match(const struct fg_step *step, struct fg_span text, struct verdict *verdict,
                  struct fg_buffer *new_text, struct fg_error *error)
{
    if (step->kind == FG_STEP_RENAME)
        return fg_pattern_replace(step->pattern, text, new_text, &verdict->is_match, error);
    if (step->pattern)
        return fg_pattern_match(step->pattern, text, &verdict->is_match, error);
    if (step->kind == FG_STEP_PACKAGES)
        verdict->is_match = add_package(new_text, text, step->depth);
    else
        verdict->is_match = step->kind == FG_STEP_DROP_MARKS && verdict->is_mark;
    return true;
}

static bool judge_name(struct pass *pass, fg_name name, struct fg_buffer *new_text,
                       struct fg_error *error)
{
    const struct fg_step *step = pass->step;
    struct fg_span text = fg_profile_text(pass->source, name);
    struct verdict *verdict = &pass->verdicts[name];
    enum fg_role role = fg_role_of(text);
    verdict->new_name = name;
    verdict->is_mark = is_mark(role);
    verdict->is_truncation = role == FG_ROLE_TRUNCATED;
    new_text->count = 0;
    if (!match(step, text, verdict, new_text, error))
        return false;

    bool changes_frames = step->kind != FG_STEP_FOCUS && step->kind != FG_STEP_IGNORE;
    verdict->is_spared = verdict->is_match && verdict->is_mark && changes_frames && step->pattern &&
                         !spells(step->pattern, text);
    verdict->is_match &= !verdict->is_spared;
    if (verdict->is_match && (step->kind == FG_STEP_RENAME || step->kind == FG_STEP_PACKAGES))
        verdict->new_name = new_text->count > 0
                                ? fg_profile_intern(pass->result, fg_buffer_span(new_text))
                                : LEFT_OUT;
    return true;
}

bool fg_judge_names(struct pass *pass, struct fg_error *error)
{
    size_t name_count = fg_profile_name_count(pass->source);
    size_t node_count = fg_profile_node_count(pass->source);
    pass->verdicts = fg_allocate(name_count, sizeof(*pass->verdicts));
    for (fg_node node = FG_ROOT + 1; node < node_count; node++)
        verdict_of(pass, node)->is_used = true;

    FG_AUTO_BUFFER struct fg_buffer new_text = {0};
    for (fg_name name = 0; name < name_count; name++)
        if (pass->verdicts[name].is_used && !judge_name(pass, name, &new_text, error))
            return false;
    return true;
}
