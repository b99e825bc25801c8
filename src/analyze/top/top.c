/* Readies a profile for the views. */
#include <math.h>

#include "subject.h"

static bool has_state_as_caller(const struct fg_subject *subject)
{
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(subject->profile); node++)
        if (fg_subject_is_state(subject, fg_profile_parent(subject->profile, node)))
            return true;
    return false;
}

/* A copy with no time order, and with each stack's state at its end. */
static struct fg_profile *normalize(const struct fg_subject *subject, struct fg_error *error)
{
    const struct fg_profile *profile = subject->profile;
    struct fg_profile *copy = fg_profile_create();
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        fg_profile_intern(copy, fg_profile_text(profile, name));

    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE fg_node *places = fg_allocate(count, sizeof(*places));
    FG_AUTO_FREE fg_name *states = fg_allocate(count, sizeof(*states));
    bool is_copied = true;
    for (fg_node node = FG_ROOT; is_copied && node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = fg_profile_name(profile, node);
        bool is_state = fg_subject_is_state(subject, node);
        states[node] = is_state ? name : states[parent];
        places[node] = is_state || node == FG_ROOT ? places[parent]
                                                   : fg_profile_child(copy, places[parent], name);
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (self == 0)
            continue;
        fg_node end =
            states[node] ? fg_profile_child(copy, places[node], states[node]) : places[node];
        is_copied = fg_profile_add_self(copy, end, FG_AFTER, self, error);
    }
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(profile));
    fg_facts_remove(&facts, "order");
    if (is_copied && fg_profile_end_part(copy, &facts, "the profile", NULL, error))
        return copy;
    fg_profile_destroy(copy);
    return NULL;
}

static struct fg_subject subject_of(const struct fg_profile *profile, const uint8_t *roles,
                                    const struct fg_top_options *options)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    struct fg_subject subject = {
        .profile = profile,
        .options = options,
        .roles = roles,
        .unit = fg_facts_get(facts, "unit"),
        .total = fg_profile_total(profile, FG_AFTER),
        /* The columns of a live table must not come and go with the windows. */
        .has_states = fg_facts_is(facts, "mode", "wall") && fg_facts_get(facts, "backend"),
    };
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        subject.has_states |= fg_role_is_state(roles[name]);
    subject.has_unknown_states = !subject.has_states && (fg_facts_is(facts, "mode", "wall") ||
                                                         fg_facts_is(facts, "mode", "off-cpu"));
    if (!fg_facts_get_number(facts, "of", &subject.original) || subject.original < subject.total ||
        subject.original > FG_WEIGHT_LIMIT)
        subject.original = subject.total;
    subject.whole = options->is_relative ? subject.total : subject.original;

    /* In whole numbers, so that a row of exactly the minimum stays. */
    const fg_weight parts = 100000000;
    fg_weight share = (fg_weight)llround(options->minimum / 100 * (double)parts);
    subject.minimum = FG_MAX(subject.whole * share / parts, 1);
    return subject;
}

struct fg_grid *fg_top_tabulate(const struct fg_profile *profile,
                                const struct fg_top_options *options, struct fg_error *error)
{
    if (fg_profile_is_differential(profile)) {
        fg_error_set(error, 0,
                     "the input is a differential, with two weights a stack; for a table of the "
                     "changes use fg-diff --report BEFORE AFTER");
        return NULL;
    }
    if (options->view == FG_TOP_EXPLAIN && fg_profile_is_reversed(profile)) {
        fg_error_set(error, 0,
                     "--explain: the stacks are reversed; fg-filter --reverse turns them back");
        return NULL;
    }
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    struct fg_subject subject = subject_of(profile, roles, options);
    FG_AUTO_PROFILE struct fg_profile *copy = NULL;
    if (fg_profile_is_time_ordered(profile) ||
        (subject.has_states && has_state_as_caller(&subject))) {
        copy = normalize(&subject, error);
        if (!copy)
            return NULL;
        subject.profile = copy;
    }
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(subject.profile);
    subject.tree = tree;
    switch (options->view) {
    case FG_TOP_TREE:
        return fg_top_tree(&subject);
    case FG_TOP_PEEK:
        return fg_top_peek(&subject, error);
    case FG_TOP_EXPLAIN:
        return fg_top_explain(&subject);
    default:
        return fg_top_functions(&subject);
    }
}
