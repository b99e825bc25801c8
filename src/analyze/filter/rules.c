/* What each kind of step makes of a frame. */
#include "fg/base/pages.h"
#include "pass.h"

static const struct fate *caller_of(const struct pass *pass, fg_node node)
{
    return &pass->fates[fg_profile_parent(pass->source, node)];
}

static fg_name kept_if(const struct pass *pass, fg_node node, bool is_kept)
{
    return is_kept ? verdict_of(pass, node)->new_name : LEFT_OUT;
}

static fg_name show(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node, verdict_of(pass, node)->is_match);
}

static fg_name hide(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node, !verdict_of(pass, node)->is_match);
}

static fg_name show_from(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node,
                   verdict_of(pass, node)->is_match || caller_of(pass, node)->has_match);
}

static fg_name collapse(const struct pass *pass, fg_node node)
{
    fg_node caller = fg_profile_parent(pass->source, node);
    bool continues_run =
        caller != FG_ROOT && verdict_of(pass, caller)->is_match && verdict_of(pass, node)->is_match;
    return kept_if(pass, node, !continues_run);
}

static bool repeats_caller(const struct pass *pass, fg_node node)
{
    fg_node caller = fg_profile_parent(pass->source, node);
    return caller != FG_ROOT &&
           verdict_of(pass, caller)->new_name == verdict_of(pass, node)->new_name;
}

static fg_name merge_packages(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node, !verdict_of(pass, node)->is_match || !repeats_caller(pass, node));
}

static fg_name merge_recursion(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node, !repeats_caller(pass, node));
}

static fg_name limit_depth(const struct pass *pass, fg_node node)
{
    return kept_if(pass, node, caller_of(pass, node)->depth < pass->step->depth);
}

/* A narrow frame's weight goes to its caller. One with no caller needs a name to hold it. */
static fg_name limit_width(const struct pass *pass, fg_node node)
{
    bool is_wide = false;
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++) {
        fg_weight total = fg_tree_total(pass->tree, node, side);
        is_wide |= total > 0 && total >= pass->least[side];
    }
    if (!is_wide && caller_of(pass, node)->depth == 0)
        return fg_profile_intern(pass->result, fg_span_of("[other]"));
    return kept_if(pass, node, is_wide);
}

static const struct rule rules[FG_STEP_KIND_COUNT] = {
    [FG_STEP_FOCUS] = {NULL, KEEPS_MATCHING},
    [FG_STEP_IGNORE] = {NULL, KEEPS_OTHERS},
    [FG_STEP_SHOW] = {show, KEEPS_MATCHING},
    [FG_STEP_HIDE] = {hide},
    [FG_STEP_SHOW_FROM] = {show_from, KEEPS_MATCHING},
    [FG_STEP_PRUNE_FROM] = {.ends_at_match = true, .cuts_callees = true},
    [FG_STEP_COLLAPSE] = {collapse},
    [FG_STEP_PACKAGES] = {merge_packages},
    [FG_STEP_NO_RECURSION] = {merge_recursion},
    [FG_STEP_DEPTH] = {limit_depth, .cuts_callees = true},
    [FG_STEP_MIN] = {limit_width, .cuts_callees = true},
    [FG_STEP_DROP_MARKS] = {hide},
};

const struct rule *fg_rule_of(enum fg_step_kind kind)
{
    return &rules[kind];
}

/* Rounded up, and in two parts, since the whole product may pass 128 bits. */
static fg_weight percentage_of(fg_weight total, fg_weight percentage)
{
    fg_weight all = fg_weight_of(100);
    return total / all * percentage + (total % all * percentage + all - 1) / all;
}

void fg_judge_nodes(struct pass *pass)
{
    if (pass->step->kind == FG_STEP_MIN) {
        pass->tree = fg_tree_create(pass->source);
        for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
            pass->least[side] =
                percentage_of(fg_profile_total(pass->source, side), pass->step->percentage);
    }
    const struct rule *rule = fg_rule_of(pass->step->kind);
    size_t count = fg_profile_node_count(pass->source);
    pass->fates = fg_allocate(count, sizeof(*pass->fates));
    fg_prefer_huge_pages(pass->fates, count * sizeof(*pass->fates));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        const struct verdict *verdict = verdict_of(pass, node);
        const struct fate *caller = caller_of(pass, node);
        bool is_carried = verdict->is_mark && !verdict->is_match;
        fg_name name = rule->frame && !is_carried ? rule->frame(pass, node) : verdict->new_name;
        pass->fates[node] = (struct fate){
            .name = name,
            .depth = (caller->depth + (name != LEFT_OUT && !is_carried)) & 0xffffff,
            .has_match = caller->has_match || verdict->is_match,
            .has_loss = caller->has_loss || name != fg_profile_name(pass->source, node),
            .is_truncated = caller->is_truncated || verdict->is_truncation,
        };
    }
}
