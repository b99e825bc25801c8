/* The callers and callees of the functions that match a pattern. */
#include "fg/base/map.h"
#include "subject.h"

#define NO_CALL UINT32_MAX
#define INDENT 2

static const struct fg_column columns[] = {
    {"ROLE", "role", true},    {"TOTAL", "total"},       {"TOTAL%", "total_percent"},
    {"PART%", "part_percent"}, {NULL, "function", true}, {"FUNCTION", "name", true},
};

/* One function calling another, wherever in the tree. */
struct call {
    fg_weight weight; /* of the stacks that hold it, however many times */
    fg_name caller;
    fg_name callee;
    uint32_t entries; /* how many times it is on the path */
};

struct level {
    fg_node node;
    uint32_t call;
};

struct peek {
    const struct fg_subject *subject;
    const bool *matches;
    struct fg_map places; /* in `calls`, plus one */
    FG_ARRAY(struct call) calls;
    struct fg_ranking callers; /* grouped by the function that matched */
    struct fg_ranking callees;
};

/* Returns the call that leads to `node`, or NO_CALL if it is of no interest. */
static uint32_t enter(struct peek *peek, fg_node node)
{
    const struct fg_profile *profile = peek->subject->profile;
    fg_node parent = fg_profile_parent(profile, node);
    struct call call = {0, fg_profile_name(profile, parent), fg_profile_name(profile, node)};
    if (!(peek->matches[call.caller] || peek->matches[call.callee]) || parent == FG_ROOT ||
        fg_subject_is_state(peek->subject, node))
        return NO_CALL;
    struct fg_map_entry *place =
        fg_map_put(&peek->places, (uint64_t)call.caller << 32 | call.callee);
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
}

static void rank_neighbour(const struct peek *peek, struct fg_ranking *ranking, fg_name function,
                           fg_name neighbour, fg_weight weight)
{
    if (peek->matches[function])
        FG_ARRAY_PUSH(ranking, (struct fg_ranked){
                                   {weight}, fg_subject_text(peek->subject, neighbour), function});
}

static void rank_calls(struct peek *peek)
{
    for (size_t i = 0; i < peek->calls.count; i++) {
        const struct call *call = &peek->calls.items[i];
        rank_neighbour(peek, &peek->callers, call->callee, call->caller, call->weight);
        rank_neighbour(peek, &peek->callees, call->caller, call->callee, call->weight);
    }
    fg_ranking_sort(&peek->callers);
    fg_ranking_sort(&peek->callees);
}

/* The rows about one function. */
struct section {
    const struct fg_subject *subject;
    struct fg_grid *grid;
    fg_name function;
    fg_weight total;
    size_t shown; /* of the neighbours, in all sections so far */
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

static void add_neighbours(struct section *section, const char *role,
                           const struct fg_ranking *ranking)
{
    size_t start = fg_ranking_find(ranking, section->function);
    size_t count = fg_ranking_find(ranking, section->function + 1) - start;
    for (size_t i = 0; i < fg_subject_limit(section->subject, count); i++) {
        const struct fg_ranked *row = &ranking->items[start + i];
        if (row->weights[0] < section->subject->minimum)
            break;
        add_row(section, role, row->weights[0], INDENT, row->text);
        section->shown++;
    }
}

static void add_sections(const struct peek *peek, struct fg_grid *grid)
{
    const struct fg_subject *subject = peek->subject;
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(subject->profile, FG_AFTER);
    FG_AUTO_RANKING struct fg_ranking matched = {0};
    for (fg_name name = 0; name < fg_profile_name_count(subject->profile); name++)
        if (peek->matches[name] && functions[name].total > 0)
            FG_ARRAY_PUSH(&matched, fg_subject_rank(subject, name, functions[name].self,
                                                    functions[name].total));
    fg_ranking_sort(&matched);

    struct section section = {subject, grid};
    for (size_t i = 0; i < matched.count; i++) {
        section.function = matched.items[i].id;
        section.total = functions[section.function].total;
        add_row(&section, "function", section.total, 0, matched.items[i].text);
        add_neighbours(&section, "caller", &peek->callers);
        add_row(&section, "self", functions[section.function].innermost, INDENT,
                matched.items[i].text);
        add_neighbours(&section, "callee", &peek->callees);
    }
    fg_note_omissions(grid, section.shown, peek->callers.count + peek->callees.count,
                      "callers and callees");
}

struct fg_grid *fg_top_peek(const struct fg_subject *subject, struct fg_error *error)
{
    FG_AUTO_FREE bool *matches =
        fg_pattern_match_names(subject->options->pattern, subject->profile, error);
    if (!matches)
        return NULL;
    struct peek peek = {subject, matches};
    count_calls(&peek);
    rank_calls(&peek);
    struct fg_grid *grid = fg_subject_start_grid(subject, columns, FG_COUNT(columns));
    add_sections(&peek, grid);
    fg_map_deinit(&peek.places);
    FG_ARRAY_FREE(&peek.calls);
    fg_ranking_deinit(&peek.callers);
    fg_ranking_deinit(&peek.callees);
    return grid;
}
