/* Applies fg-filter's steps. Each step makes a new profile in three passes: it matches each
 * distinct name once, decides each node from its name and its parent, and copies the stacks that
 * remain.
 *
 * The frames after "--" are a waker's. They are not callees, so steps that cut by depth or by
 * callers pass over them, and none of them stays without that divider. */
#include "fg/analyze/filter.h"

#include "fg/analyze/frame_name.h"
#include "fg/analyze/functions.h"
#include "fg/base/pages.h"
#include "wide_frames.h"

#define DROPPED UINT32_MAX

struct name_match {
    fg_name new_name; /* in the result, or DROPPED */
    bool is_match;
    bool is_mark; /* "[truncated]", "[blocked]" and the like */
    bool is_truncation;
    bool is_divider; /* "--", which is carried along as a mark is */
    bool is_used;    /* by some node; names outlive the frames that earlier steps removed */
};

/* What becomes of a node. The small fields describe the whole stack that ends there. */
struct node_mapping {
    fg_name name;        /* in the result, or DROPPED */
    fg_node copy;        /* where that stack ends in the result; FG_ROOT until it is known */
    uint32_t depth : 24; /* frames kept, without the marks that are only carried along */
    bool has_match : 1;
    bool has_loss : 1;
    bool is_truncated : 1;
    bool drops_waker : 1;
};

enum stack_selection {
    KEEPS_ANY,
    KEEPS_MATCHING,
    KEEPS_OTHERS,
};

static const struct step_rule {
    enum stack_selection selection;
    bool ends_at_match;
    bool cuts_callees;      /* whatever their names, so that their weight looks like self */
    bool ignores_direction; /* it does the same to reversed stacks */
} rules[FG_STEP_KIND_COUNT] = {
    [FG_STEP_FOCUS] = {KEEPS_MATCHING, .ignores_direction = true},
    [FG_STEP_IGNORE] = {KEEPS_OTHERS, .ignores_direction = true},
    [FG_STEP_SHOW] = {KEEPS_MATCHING, .ignores_direction = true},
    [FG_STEP_HIDE] = {.ignores_direction = true},
    [FG_STEP_SHOW_FROM] = {KEEPS_MATCHING},
    [FG_STEP_PRUNE_FROM] = {.ends_at_match = true},
    [FG_STEP_RENAME] = {.ignores_direction = true},
    [FG_STEP_DEPTH] = {.cuts_callees = true},
    [FG_STEP_MIN] = {.cuts_callees = true},
    [FG_STEP_DROP_MARKS] = {.ignores_direction = true},
};

struct filter_pass {
    struct fg_step *step;
    const struct step_rule *rule;
    const struct fg_profile *source;
    struct fg_profile *result;
    struct name_match *matches;    /* by name */
    struct node_mapping *mappings; /* by node */
    bool remembers_copies;     /* in time order, a node cannot be entered again once it is left */
    FG_ARRAY(fg_node) path;    /* the nodes of the source still to copy, innermost first */
    struct fg_stack_count cut; /* stacks that lost their innermost frames */

    bool has_dropped;
    bool *is_wide;  /* by node, for --min */
    bool *is_waker; /* as fg_wakers_of gives it */
};

static struct name_match *match_of(const struct filter_pass *pass, fg_node node)
{
    return &pass->matches[fg_profile_name(pass->source, node)];
}

/* Whether the pattern holds the word between the mark's brackets, and so is meant to match it. */
static bool names_mark(const struct fg_pattern *pattern, struct fg_span mark)
{
    if (fg_span_is(mark, "--"))
        return strstr(fg_pattern_text(pattern), "--") != NULL;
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

static bool apply_pattern(const struct fg_step *step, struct fg_span text, struct name_match *match,
                          struct fg_buffer *new_text, struct fg_error *error)
{
    if (step->kind == FG_STEP_RENAME)
        return fg_pattern_replace(step->pattern, text, new_text, &match->is_match, error);
    if (step->pattern)
        return fg_pattern_match(step->pattern, text, &match->is_match, error);
    if (step->kind == FG_STEP_PACKAGES)
        match->is_match = add_package(new_text, text, step->depth);
    else
        match->is_match = step->kind == FG_STEP_DROP_MARKS && match->is_mark && !match->is_divider;
    return true;
}

static bool match_name(struct filter_pass *pass, fg_name name, struct fg_buffer *new_text,
                       struct fg_error *error)
{
    struct fg_step *step = pass->step;
    struct fg_span text = fg_profile_text(pass->source, name);
    struct name_match *match = &pass->matches[name];
    enum fg_role role = fg_role_of(text);
    match->new_name = name;
    match->is_divider = fg_span_is(text, "--");
    match->is_mark = fg_role_is_mark(role) || match->is_divider;
    match->is_truncation = role == FG_ROLE_TRUNCATED;
    new_text->count = 0;
    if (!apply_pattern(step, text, match, new_text, error))
        return false;

    bool changes_frames = step->kind != FG_STEP_FOCUS && step->kind != FG_STEP_IGNORE;
    bool is_exempt = match->is_match && match->is_mark && changes_frames && step->pattern &&
                     !names_mark(step->pattern, text);
    match->is_match &= !is_exempt;
    step->report.has_match |= match->is_match;
    if (is_exempt && (step->kind == FG_STEP_HIDE || step->kind == FG_STEP_RENAME))
        fg_strings_intern(&step->report.kept_marks, text);
    if (match->is_match && (step->kind == FG_STEP_RENAME || step->kind == FG_STEP_PACKAGES))
        match->new_name = new_text->count > 0
                              ? fg_profile_intern(pass->result, fg_buffer_span(new_text))
                              : DROPPED;
    return true;
}

/* Fills in `matches`, and adds any new names to `result`. */
static bool match_names(struct filter_pass *pass, struct fg_error *error)
{
    size_t name_count = fg_profile_name_count(pass->source);
    size_t node_count = fg_profile_node_count(pass->source);
    pass->matches = fg_allocate(name_count, sizeof(*pass->matches));
    for (fg_node node = FG_ROOT + 1; node < node_count; node++)
        match_of(pass, node)->is_used = true;

    FG_AUTO_BUFFER struct fg_buffer new_text = {0};
    for (fg_name name = 0; name < name_count; name++)
        if (pass->matches[name].is_used && !match_name(pass, name, &new_text, error))
            return false;
    return true;
}

static bool drops_frame(const struct filter_pass *pass, fg_node node, fg_node caller,
                        const struct name_match *match)
{
    switch (pass->step->kind) {
    case FG_STEP_SHOW:
        return !match->is_match;
    case FG_STEP_HIDE:
    case FG_STEP_DROP_MARKS:
        return match->is_match;
    case FG_STEP_SHOW_FROM:
        return !match->is_match && !pass->mappings[caller].has_match;
    case FG_STEP_COLLAPSE:
        return match->is_match && caller != FG_ROOT && match_of(pass, caller)->is_match;
    case FG_STEP_PACKAGES:
    case FG_STEP_NO_RECURSION:
        return (match->is_match || pass->step->kind == FG_STEP_NO_RECURSION) && caller != FG_ROOT &&
               match_of(pass, caller)->new_name == match->new_name;
    case FG_STEP_DEPTH:
        return pass->mappings[caller].depth >= pass->step->depth;
    case FG_STEP_MIN:
        return !pass->is_wide[node];
    default:
        return false;
    }
}

static bool is_waker(const struct filter_pass *pass, fg_node node)
{
    return pass->is_waker && pass->is_waker[node];
}

/* For "--" or a frame after it. The stack counts as its waiting thread's frames do, except that
 * --focus and --ignore can choose it by its waker. */
static struct node_mapping map_waker(const struct filter_pass *pass, fg_node node, fg_node parent)
{
    enum fg_step_kind kind = pass->step->kind;
    const struct name_match *match = match_of(pass, node);
    struct node_mapping mapping = pass->mappings[parent];
    bool is_carried = match->is_mark && !match->is_match && kind != FG_STEP_MIN;
    bool cuts_callees = kind == FG_STEP_DEPTH || kind == FG_STEP_SHOW_FROM;
    mapping.name = match->new_name;
    if (mapping.drops_waker ||
        (!is_carried && !cuts_callees && drops_frame(pass, node, parent, match)))
        mapping.name = DROPPED;
    if (match->is_divider)
        mapping.drops_waker |=
            mapping.name == DROPPED || (match->is_match && pass->rule->ends_at_match);
    mapping.has_match |= match->is_match && (kind == FG_STEP_FOCUS || kind == FG_STEP_IGNORE);
    return mapping;
}

/* Fills in `mappings`. */
static void map_nodes(struct filter_pass *pass)
{
    if (pass->step->wide)
        pass->is_wide = fg_wide_frames_find(pass->step->wide, pass->source);
    else if (pass->step->kind == FG_STEP_MIN)
        pass->is_wide = fg_measure_wide_frames(pass->source, pass->step->percentage);
    pass->is_waker = fg_wakers_of(pass->source);
    size_t count = fg_profile_node_count(pass->source);
    pass->mappings = fg_allocate(count, sizeof(*pass->mappings));
    fg_prefer_huge_pages(pass->mappings, count * sizeof(*pass->mappings));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        const struct name_match *match = match_of(pass, node);
        fg_node parent = fg_profile_parent(pass->source, node);
        if (is_waker(pass, node)) {
            pass->mappings[node] = map_waker(pass, node, parent);
            continue;
        }
        const struct node_mapping *caller = &pass->mappings[parent];
        bool is_carried = match->is_mark && !match->is_match;
        fg_name name = match->new_name;
        /* A narrow frame's weight goes to its caller. With no caller, it needs a name to hold it.
         */
        if (!is_carried && drops_frame(pass, node, parent, match))
            name = pass->step->kind == FG_STEP_MIN && caller->depth == 0
                       ? fg_profile_intern(pass->result, fg_span_of("[other]"))
                       : DROPPED;
        pass->mappings[node] = (struct node_mapping){
            .name = name,
            .depth = (caller->depth + (name != DROPPED && !is_carried)) & 0xffffff,
            .has_match = caller->has_match || match->is_match,
            .has_loss = caller->has_loss || name != fg_profile_name(pass->source, node),
            .is_truncated = caller->is_truncated || match->is_truncation,
        };
    }
}

static void count_stack(struct fg_stack_count *count, const struct fg_run *stack)
{
    count->stacks++;
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
        count->weights[side] += stack->weights[side];
}

static bool is_kept(enum stack_selection selection, const struct node_mapping *mapping)
{
    if (selection != KEEPS_ANY)
        return mapping->has_match == (selection == KEEPS_MATCHING);
    return mapping->depth > 0 || !mapping->has_loss;
}

/* Returns the innermost match, and puts the marks and the waker beyond it on the path. */
static fg_node climb_to_match(struct filter_pass *pass, fg_node node)
{
    for (; is_waker(pass, node) || !match_of(pass, node)->is_match;
         node = fg_profile_parent(pass->source, node))
        if (is_waker(pass, node) || match_of(pass, node)->is_mark)
            FG_ARRAY_PUSH(&pass->path, node);
    return node;
}

static fg_node copy_frames(struct filter_pass *pass, fg_node node)
{
    if (pass->rule->ends_at_match && pass->mappings[node].has_match)
        node = climb_to_match(pass, node);
    size_t moved_marks = pass->path.count;
    while (node != FG_ROOT && pass->mappings[node].copy == FG_ROOT) {
        FG_ARRAY_PUSH(&pass->path, node);
        node = fg_profile_parent(pass->source, node);
    }

    fg_node end = pass->mappings[node].copy;
    while (pass->path.count > 0) {
        struct node_mapping *mapping = &pass->mappings[pass->path.items[--pass->path.count]];
        if (mapping->name != DROPPED)
            end = fg_profile_child(pass->result, end, mapping->name);
        if (pass->remembers_copies && pass->path.count >= moved_marks)
            mapping->copy = end;
    }
    return end;
}

static bool loses_callees(const struct filter_pass *pass, fg_node node)
{
    if (!pass->rule->ends_at_match)
        return pass->rule->cuts_callees && pass->mappings[node].has_loss;
    if (!pass->mappings[node].has_match)
        return false;
    while (is_waker(pass, node) ||
           (match_of(pass, node)->is_mark && !match_of(pass, node)->is_match))
        node = fg_profile_parent(pass->source, node);
    return !match_of(pass, node)->is_match;
}

static void copy_stack(struct filter_pass *pass, const struct fg_run *stack)
{
    const struct node_mapping *mapping = &pass->mappings[stack->node];
    if (!is_kept(pass->rule->selection, mapping)) {
        pass->has_dropped = true;
        count_stack(&pass->step->report.dropped, stack);
        if (mapping->is_truncated && pass->rule->selection == KEEPS_MATCHING)
            count_stack(&pass->step->report.dropped_truncated, stack);
        return;
    }
    if (mapping->has_loss)
        count_stack(&pass->step->report.shortened, stack);
    if (loses_callees(pass, stack->node))
        count_stack(&pass->cut, stack);

    /* The totals are at most those of a profile that exists, so they cannot pass the limit. */
    struct fg_error error;
    fg_node last = stack->node;
    /* A divider with nothing left after it goes too. */
    while (is_waker(pass, last) &&
           (pass->mappings[last].name == DROPPED || match_of(pass, last)->is_divider))
        last = fg_profile_parent(pass->source, last);
    fg_node end = copy_frames(pass, last);
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
        fg_profile_add_self(pass->result, end, side, stack->weights[side], &error);
}

/* Creates a node only for a stack that is kept, so the next step sees no dropped stack's frame. */
static void copy_stacks(struct filter_pass *pass)
{
    pass->remembers_copies = !fg_profile_is_time_ordered(pass->source);
    size_t count = fg_profile_stack_count(pass->source);
    for (size_t index = 0; index < count; index++) {
        struct fg_run stack = fg_profile_stack(pass->source, index);
        if (stack.weights[FG_AFTER] > 0 || stack.weights[FG_BEFORE] > 0)
            copy_stack(pass, &stack);
    }
    FG_ARRAY_FREE(&pass->path);
    if (pass->has_dropped)
        fg_profile_restate_totals(pass->result);
    /* With the leaves first, it is callers that were cut. */
    if (!fg_profile_is_reversed(pass->source))
        fg_profile_note_shortening(pass->result, pass->cut.weights);
}

void fg_filter_deinit(struct fg_filter *filter)
{
    for (size_t i = 0; i < filter->steps.count; i++) {
        fg_pattern_destroy(filter->steps.items[i].pattern);
        fg_strings_deinit(&filter->steps.items[i].report.kept_marks);
        fg_wide_frames_destroy(filter->steps.items[i].wide);
    }
    FG_ARRAY_FREE(&filter->steps);
}

bool fg_filter_take_reversal(struct fg_filter *filter)
{
    struct fg_step *steps = filter->steps.items;
    size_t end = filter->steps.count;
    while (end > 0 && rules[steps[end - 1].kind].ignores_direction)
        end--;
    if (end == 0 || steps[end - 1].kind != FG_STEP_REVERSE)
        return false;
    memmove(&steps[end - 1], &steps[end], (filter->steps.count - end) * sizeof(*steps));
    filter->steps.count--;
    return true;
}

/* The last "=" that no backslash escapes, since patterns need that sign more often than names do:
 * "(?=", "operator==". */
static const char *find_separator(const char *text)
{
    const char *separator = NULL;
    for (; *text; text++) {
        if (*text == '=')
            separator = text;
        else if (*text == '\\' && text[1])
            text++;
    }
    return separator;
}

static bool prepare_step(struct fg_step *step, struct fg_pattern_options options,
                         struct fg_error *error)
{
    if (step->kind != FG_STEP_RENAME) {
        step->pattern = fg_pattern_create(fg_span_of(step->text), options, error);
        return step->pattern != NULL;
    }
    const char *separator = find_separator(step->text);
    if (!separator)
        return fg_fail(error, "'%s' has no '='; write PATTERN=TEXT", step->text);
    if (strpbrk(separator, ";\r\n"))
        return fg_fail(error, "'%s': a name cannot hold a ';' or a line end", separator + 1);
    step->pattern = fg_pattern_create(fg_span_between(step->text, separator), options, error);
    return step->pattern &&
           fg_pattern_set_replacement(step->pattern, fg_span_of(separator + 1), error);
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

static struct fg_profile *run_step(struct fg_step *step, const struct fg_profile *source,
                                   struct fg_error *error)
{
    if (step->kind == FG_STEP_REVERSE)
        return fg_profile_reverse(source);
    struct filter_pass pass = {step, &rules[step->kind], source, fg_profile_create_like(source)};
    if (match_names(&pass, error)) {
        map_nodes(&pass);
        copy_stacks(&pass);
        step->report.is_done = true;
        for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
            step->report.totals[side] += fg_profile_total(source, side);
    } else {
        fg_error_locate(error, "--%s", step->option);
        fg_profile_destroy(pass.result);
        pass.result = NULL;
    }
    free(pass.matches);
    free(pass.mappings);
    free(pass.is_wide);
    free(pass.is_waker);
    return pass.result;
}

/* How many steps there are up to the last --min. */
static size_t steps_to_last_min(const struct fg_filter *filter)
{
    size_t count = filter->steps.count;
    while (count > 0 && filter->steps.items[count - 1].kind != FG_STEP_MIN)
        count--;
    return count;
}

bool fg_filter_needs_whole(const struct fg_filter *filter)
{
    return steps_to_last_min(filter) > 0;
}

bool fg_filter_fix_widths(struct fg_filter *filter, const struct fg_profile *whole,
                          struct fg_error *error)
{
    FG_AUTO_PROFILE struct fg_profile *latest = NULL;
    size_t count = steps_to_last_min(filter);
    for (size_t i = 0; i < count; i++) {
        struct fg_step *step = &filter->steps.items[i];
        const struct fg_profile *source = latest ? latest : whole;
        if (step->kind == FG_STEP_MIN)
            step->wide = fg_wide_frames_create(source, step->percentage);
        if (i + 1 == count)
            break;
        struct fg_profile *result = run_step(step, source, error);
        fg_strings_deinit(&step->report.kept_marks);
        step->report = (struct fg_step_report){0};
        if (!result)
            return false;
        fg_profile_destroy(latest);
        latest = result;
    }
    return true;
}

bool fg_filter_apply(struct fg_filter *filter, struct fg_profile **profile, struct fg_error *error)
{
    for (size_t i = 0; i < filter->steps.count; i++) {
        /* An idle window must say that it is reversed, or it could not be added to the others. */
        if (fg_profile_is_empty(*profile) && filter->steps.items[i].kind != FG_STEP_REVERSE)
            continue;
        struct fg_profile *result = run_step(&filter->steps.items[i], *profile, error);
        if (!result)
            return false;
        fg_profile_destroy(*profile);
        *profile = result;
    }
    return true;
}
