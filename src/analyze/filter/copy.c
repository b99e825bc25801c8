/* Copies the stacks that a step keeps. A node is made only for a stack that needs it, so the next
 * step sees no frame of a dropped one. */
#include "pass.h"

struct copier {
    struct pass *pass;
    const struct rule *rule;
    bool remembers_copies;  /* in time order, a node cannot be entered again once it is left */
    FG_ARRAY(fg_node) path; /* of the source, innermost first */
    struct tally cut;       /* stacks that lost their innermost frames */
};

static void count_in(struct tally *tally, const struct fg_run *stack)
{
    tally->stacks++;
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
        tally->weights[side] += stack->weights[side];
}

static bool is_kept(enum selection selection, const struct fate *fate)
{
    if (selection != KEEPS_ANY)
        return fate->has_match == (selection == KEEPS_MATCHING);
    return fate->depth > 0 || !fate->has_loss;
}

/* Returns the innermost match, and puts the marks beyond it on the path. */
static fg_node climb_to_match(struct copier *copier, fg_node node)
{
    const struct pass *pass = copier->pass;
    for (; !verdict_of(pass, node)->is_match; node = fg_profile_parent(pass->source, node))
        if (verdict_of(pass, node)->is_mark)
            FG_ARRAY_PUSH(&copier->path, node);
    return node;
}

static fg_node copy_frames(struct copier *copier, fg_node node)
{
    struct pass *pass = copier->pass;
    if (copier->rule->ends_at_match && pass->fates[node].has_match)
        node = climb_to_match(copier, node);
    size_t moved_marks = copier->path.count;
    while (node != FG_ROOT && pass->fates[node].copy == FG_ROOT) {
        FG_ARRAY_PUSH(&copier->path, node);
        node = fg_profile_parent(pass->source, node);
    }

    fg_node end = pass->fates[node].copy;
    while (copier->path.count > 0) {
        struct fate *fate = &pass->fates[copier->path.items[--copier->path.count]];
        if (fate->name != LEFT_OUT)
            end = fg_profile_child(pass->result, end, fate->name);
        if (copier->remembers_copies && copier->path.count >= moved_marks)
            fate->copy = end;
    }
    return end;
}

static bool loses_callees(const struct copier *copier, fg_node node)
{
    const struct pass *pass = copier->pass;
    if (!copier->rule->ends_at_match)
        return copier->rule->cuts_callees && pass->fates[node].has_loss;
    if (!pass->fates[node].has_match)
        return false;
    while (verdict_of(pass, node)->is_mark && !verdict_of(pass, node)->is_match)
        node = fg_profile_parent(pass->source, node);
    return !verdict_of(pass, node)->is_match;
}

static void copy_stack(struct copier *copier, const struct fg_run *stack)
{
    struct pass *pass = copier->pass;
    const struct fate *fate = &pass->fates[stack->node];
    if (!is_kept(copier->rule->selection, fate)) {
        count_in(&pass->dropped, stack);
        if (fate->is_truncated && copier->rule->selection == KEEPS_MATCHING)
            count_in(&pass->doubtful, stack);
        return;
    }
    if (fate->has_loss)
        count_in(&pass->shortened, stack);
    if (loses_callees(copier, stack->node))
        count_in(&copier->cut, stack);

    /* The totals are at most those of a profile that exists, so they cannot pass the limit. */
    struct fg_error error;
    fg_node end = copy_frames(copier, stack->node);
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
        fg_profile_add_self(pass->result, end, side, stack->weights[side], &error);
}

void fg_copy_stacks(struct pass *pass)
{
    struct copier copier = {pass, fg_rule_of(pass->step->kind),
                            !fg_profile_is_time_ordered(pass->source)};
    size_t count = fg_profile_stack_count(pass->source);
    for (size_t index = 0; index < count; index++) {
        struct fg_run stack = fg_profile_stack(pass->source, index);
        if (stack.weights[FG_AFTER] > 0 || stack.weights[FG_BEFORE] > 0)
            copy_stack(&copier, &stack);
    }
    FG_ARRAY_FREE(&copier.path);
    if (pass->dropped.stacks > 0)
        fg_profile_restate_totals(pass->result);
    /* With the leaves first, it is callers that were cut. */
    if (!fg_profile_is_reversed(pass->source))
        fg_profile_note_shortening(pass->result, copier.cut.weights);
}
