/* The callers and callees of the functions that match a pattern. */
#include "fg/base/map.h"
#include "subject.h"

#define NO_CALL UINT32_MAX
#define INDENT 2

static const struct fg_column columns[] = {
    {"ROLE", "role", true},    {"TOTAL", "total"},       {"TOTAL%", "total_percent"},
    {"PART%", "part_percent"}, {NULL, "function", true}, {"FUNCTION", "name", true},
};

enum end {
    CALLER,
    CALLEE,
    END_COUNT,
};

/* One function calling another, wherever in the tree. */
struct call {
    fg_weight weight; /* of the stacks that hold it, however many times */
    fg_name ends[END_COUNT];
    uint32_t entries; /* how many times it is on the path */
};

struct level {
    fg_node node;
    uint32_t call;
};

struct peek {
    const struct fg_subject *subject;
    const struct fg_function_weight *functions;
    const bool *is_shown; /* by name */
    struct fg_map places; /* in `calls`, plus one */
    FG_ARRAY(struct call) calls;
};

/* The calls, grouped by the function at their other end. Sorting each group by itself, once it is
 * needed, is several times faster than sorting millions of calls together. */
struct neighbours {
    enum end end;
    uint32_t *starts; /* by name, in `calls`; a group ends where the next name's starts */
    uint32_t *calls;
};

/* Returns the call that leads to `node`, or NO_CALL if it is of no interest. */
static uint32_t enter(struct peek *peek, fg_node node)
{
    const struct fg_profile *profile = peek->subject->profile;
    fg_node parent = fg_profile_parent(profile, node);
    struct call call = {0, {fg_profile_name(profile, parent), fg_profile_name(profile, node)}};
    if (!(peek->is_shown[call.ends[CALLER]] || peek->is_shown[call.ends[CALLEE]]) ||
        parent == FG_ROOT || fg_subject_is_state(peek->subject, node))
        return NO_CALL;
    struct fg_map_entry *place =
        fg_map_put(&peek->places, (uint64_t)call.ends[CALLER] << 32 | call.ends[CALLEE]);
    if (place->number == 0) {
        FG_ARRAY_PUSH(&peek->calls, call);
        place->number = peek->calls.count;
    }
    struct call *known = &peek->calls.items[place->number - 1];
    if (known->entries++ == 0)
        known->weight += fg_tree_total(peek->subject->tree, node, FG_AFTER);
    return (uint32_t)place->number - 1;
}

static void count_calls(struct peek *peek)
{
    const struct fg_profile *profile = peek->subject->profile;
    FG_AUTO_FREE fg_node *order = fg_order_depth_first(profile);
    FG_ARRAY(struct level) path = {0};
    FG_ARRAY_RESERVE(&peek->calls, 1);
    for (size_t i = 1, count = fg_profile_node_count(profile); i < count; i++) {
        fg_node parent = fg_profile_parent(profile, order[i]);
        for (; path.count > 0 && FG_ARRAY_LAST(&path).node != parent; path.count--)
            if (FG_ARRAY_LAST(&path).call != NO_CALL)
                peek->calls.items[FG_ARRAY_LAST(&path).call].entries--;
        FG_ARRAY_PUSH(&path, (struct level){order[i], enter(peek, order[i])});
    }
    FG_ARRAY_FREE(&path);
    fg_map_deinit(&peek->places);
}

static struct neighbours group_calls(const struct peek *peek, enum end end)
{
    enum end own = end == CALLER ? CALLEE : CALLER;
    size_t name_count = fg_profile_name_count(peek->subject->profile);
    uint32_t *starts = fg_allocate(name_count + 1, sizeof(*starts));
    uint32_t *calls = fg_allocate(peek->calls.count, sizeof(*calls));
    for (size_t i = 0; i < peek->calls.count; i++)
        starts[peek->calls.items[i].ends[own]]++;
    for (size_t name = 0; name < name_count; name++)
        starts[name + 1] += starts[name];
    /* Each entry is now its group's end, and moves back to the start as the group is filled. */
    for (uint32_t i = 0; i < peek->calls.count; i++)
        calls[--starts[peek->calls.items[i].ends[own]]] = i;
    return (struct neighbours){end, starts, calls};
}

static void neighbours_deinit(struct neighbours *neighbours)
{
    free(neighbours->starts);
    free(neighbours->calls);
}

/* The rows about one function. */
struct section {
    const struct fg_subject *subject;
    struct fg_grid *grid;
    fg_name function;
    fg_weight total;
    size_t known; /* neighbours, in all sections so far */
    size_t shown;
};

static void add_row(const struct section *section, const char *role, fg_weight weight,
                    size_t indent, struct fg_span name)
{
    fg_grid_add_text(section->grid, fg_span_of(role));
    fg_subject_add_weight(section->subject, section->grid, weight);
    fg_grid_add_share(section->grid, weight, section->total);
    fg_grid_add_text(section->grid, fg_subject_text(section->subject, section->function));
    fg_grid_add_indented(section->grid, indent, name);
}

static void add_neighbours(struct section *section, const struct peek *peek,
                           const struct neighbours *neighbours)
{
    const uint32_t *start = &neighbours->starts[section->function];
    FG_AUTO_RANKING struct fg_ranking rows = {0};
    for (uint32_t i = start[0]; i < start[1]; i++) {
        const struct call *call = &peek->calls.items[neighbours->calls[i]];
        if (call->weight < peek->subject->minimum)
            continue;
        struct fg_span text = fg_subject_text(peek->subject, call->ends[neighbours->end]);
        FG_ARRAY_PUSH(&rows, (struct fg_ranked){{call->weight}, text});
    }
    fg_ranking_sort(&rows);
    rows.count = fg_subject_limit(peek->subject, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        add_row(section, neighbours->end == CALLER ? "caller" : "callee", rows.items[i].weights[0],
                INDENT, rows.items[i].text);
    section->known += start[1] - start[0];
    section->shown += rows.count;
}

static void add_sections(const struct peek *peek, const struct fg_ranking *chosen,
                         struct fg_grid *grid)
{
    struct neighbours callers = group_calls(peek, CALLER);
    struct neighbours callees = group_calls(peek, CALLEE);
    struct section section = {peek->subject, grid};
    for (size_t i = 0; i < chosen->count; i++) {
        const struct fg_ranked *row = &chosen->items[i];
        section.function = row->id;
        section.total = peek->functions[row->id].total;
        add_row(&section, "function", section.total, 0, row->text);
        add_neighbours(&section, peek, &callers);
        add_row(&section, "self", peek->functions[row->id].innermost, INDENT, row->text);
        add_neighbours(&section, peek, &callees);
    }
    fg_note_omissions(grid, section.shown, section.known, "callers and callees");
    neighbours_deinit(&callers);
    neighbours_deinit(&callees);
}

struct fg_grid *fg_top_peek(const struct fg_subject *subject, struct fg_error *error)
{
    const struct fg_profile *profile = subject->profile;
    FG_AUTO_FREE bool *matches = fg_pattern_match_names(subject->options->pattern, profile, error);
    if (!matches)
        return NULL;
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile, FG_AFTER);
    FG_AUTO_RANKING struct fg_ranking chosen = {0};
    size_t matched = fg_subject_rank_functions(subject, functions, matches, &chosen);
    FG_AUTO_FREE bool *is_shown = fg_allocate(fg_profile_name_count(profile), sizeof(*is_shown));
    for (size_t i = 0; i < chosen.count; i++)
        is_shown[chosen.items[i].id] = true;

    struct peek peek = {subject, functions, is_shown};
    count_calls(&peek);
    struct fg_grid *grid = fg_subject_start_grid(subject, columns, FG_COUNT(columns));
    fg_note_omissions(grid, chosen.count, matched, "functions that match");
    add_sections(&peek, &chosen, grid);
    FG_ARRAY_FREE(&peek.calls);
    return grid;
}
