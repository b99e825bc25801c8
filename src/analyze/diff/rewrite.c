/* Replacing a run's profile by one with other frames, and the same weights and facts. */
#include "match.h"

/* `names` remembers, by name of `from`, those already copied. */
static fg_node add_frame(struct fg_profile *to, fg_node parent, const struct fg_profile *from,
                         fg_name name, fg_name *names)
{
    if (names[name] == 0)
        names[name] = fg_profile_intern(to, fg_profile_text(from, name));
    return fg_profile_child(to, parent, names[name]);
}

void fg_run_rewrite(struct fg_diff_run *run, const fg_name *by_node, const fg_name *callers)
{
    const struct fg_profile *from = run->profile;
    struct fg_profile *to = fg_profile_create();
    size_t count = fg_profile_node_count(from);
    FG_AUTO_FREE fg_node *nodes = fg_allocate(count, sizeof(*nodes));
    FG_AUTO_FREE fg_name *names = fg_allocate(fg_profile_name_count(from), sizeof(*names));
    struct fg_error unused; /* the same weights and facts fitted before */
    for (fg_node node = FG_ROOT; node < count; node++) {
        nodes[node] = nodes[fg_profile_parent(from, node)];
        if (callers && callers[node] != 0)
            nodes[node] = add_frame(to, nodes[node], from, callers[node], names);
        if (node != FG_ROOT && by_node[node] != FG_NO_FRAME)
            nodes[node] = add_frame(to, nodes[node], from, by_node[node], names);
        fg_profile_add_self(to, nodes[node], FG_AFTER, fg_profile_self(from, node, FG_AFTER),
                            &unused);
    }
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(from));
    fg_facts_remove(&facts, "order");
    fg_profile_end_part(to, &facts, run->origin, NULL, &unused);
    fg_profile_destroy(run->profile);
    run->profile = to;
}

void fg_run_rename(struct fg_diff_run *run, const fg_name *roots, const fg_name *frames)
{
    size_t count = fg_profile_node_count(run->profile);
    FG_AUTO_FREE fg_name *by_node = fg_allocate(count, sizeof(*by_node));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        const fg_name *names = fg_profile_parent(run->profile, node) == FG_ROOT ? roots : frames;
        by_node[node] = names[fg_profile_name(run->profile, node)];
    }
    fg_run_rewrite(run, by_node, NULL);
}

fg_name *fg_same_names(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    fg_name *names = fg_allocate(count, sizeof(*names));
    for (fg_name name = 0; name < count; name++)
        names[name] = name;
    return names;
}

fg_name fg_intern_joined(struct fg_profile *profile, struct fg_span first, struct fg_span second,
                         struct fg_span third)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_add(&text, first);
    fg_buffer_add(&text, second);
    fg_buffer_add(&text, third);
    return fg_profile_intern(profile, fg_buffer_span(&text));
}
