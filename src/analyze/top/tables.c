/* Prepares a profile for fg-top, and selects and sorts the rows of its three tables. */
#include <math.h>

#include "fg/base/map.h"
#include "fg/profile/modes.h"
#include "internal.h"

static bool has_state_as_caller(const struct fg_top *top)
{
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        if (fg_top_is_state(top, fg_profile_parent(top->profile, node)))
            return true;
    return false;
}

/* A copy with no time order, and with each stack's state at its end. */
static struct fg_profile *normalize(const struct fg_top *top, struct fg_error *error)
{
    const struct fg_profile *profile = top->profile;
    struct fg_profile *copy = fg_profile_create();
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        fg_profile_intern(copy, fg_profile_text(profile, name));

    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE fg_node *copies = fg_allocate(count, sizeof(*copies));
    FG_AUTO_FREE fg_name *states = fg_allocate(count, sizeof(*states));
    bool is_copied = true;
    for (fg_node node = FG_ROOT; is_copied && node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = fg_profile_name(profile, node);
        bool is_state = fg_top_is_state(top, node);
        states[node] = is_state ? name : states[parent];
        copies[node] = is_state || node == FG_ROOT ? copies[parent]
                                                   : fg_profile_child(copy, copies[parent], name);
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (self == 0)
            continue;
        fg_node end =
            states[node] ? fg_profile_child(copy, copies[node], states[node]) : copies[node];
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

static void set_totals(struct fg_top *top)
{
    top->total = fg_profile_total(top->profile, FG_AFTER);
    if (!fg_facts_get_number(fg_profile_facts(top->profile), "of", &top->original) ||
        top->original < top->total)
        top->original = top->total;
    top->whole = top->options->is_relative ? top->total : top->original;

    /* In whole numbers, so that a row of exactly the minimum stays. */
    const fg_weight parts = 100000000;
    fg_weight share = (fg_weight)llround(top->options->minimum / 100 * (double)parts);
    top->minimum = FG_MAX(top->whole * share / parts, 1);
}

bool fg_top_init(struct fg_top *top, const struct fg_profile *profile,
                 const struct fg_top_options *options, struct fg_error *error)
{
    *top = (struct fg_top){options, profile, .roles = fg_roles_of(profile)};
    if (fg_profile_is_differential(profile))
        return fg_fail(error, "the input is a differential, with two weights a stack; for a table "
                              "of the changes use fg-diff --report BEFORE AFTER");
    if (options->view == FG_TOP_EXPLAIN && fg_profile_is_reversed(profile))
        return fg_fail(error,
                       "--explain: the stacks are reversed; fg-filter --reverse turns them back");
    set_totals(top);
    const struct fg_facts *facts = fg_profile_facts(profile);
    enum fg_thread_states states = fg_mode_of(facts)->states;
    /* A live table must have the same columns in every window, even one with no waits. */
    top->has_states = states == FG_STATES_ALL && fg_facts_get(facts, "backend");
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        top->has_states |= fg_role_is_state(top->roles[name]);
    top->has_unknown_states = !top->has_states && (states & FG_STATES_WAITING);

    if (fg_profile_is_time_ordered(profile) || (top->has_states && has_state_as_caller(top))) {
        top->profile = top->copy = normalize(top, error);
        if (!top->copy)
            return false;
    }
    top->tree = fg_tree_create(top->profile);
    return true;
}

void fg_top_deinit(struct fg_top *top)
{
    fg_tree_destroy(top->tree);
    fg_profile_destroy(top->copy);
    free(top->roles);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct fg_ranked *a = left;
    const struct fg_ranked *b = right;
    if (a->group != b->group)
        return FG_COMPARE(a->group, b->group);
    for (size_t i = 0; i < FG_COUNT(a->weights); i++)
        if (a->weights[i] != b->weights[i])
            return FG_COMPARE(b->weights[i], a->weights[i]);
    int order = fg_span_compare(a->text, b->text);
    return order ? order : FG_COMPARE(a->id, b->id);
}

void fg_ranking_sort(struct fg_ranking *ranking, size_t limit)
{
    FG_ARRAY_SORT(ranking, compare_ranked);
    if (limit > 0)
        ranking->count = FG_MIN(ranking->count, limit);
}

/* In a sorted ranking, the index of the first row whose group is `group` or a later one. */
static size_t find_group(const struct fg_ranking *ranking, uint32_t group)
{
    size_t low = 0;
    for (size_t high = ranking->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranking->items[middle].group < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct fg_span fg_top_text(const struct fg_top *top, fg_name name)
{
    struct fg_span text = fg_profile_text(top->profile, name);
    return text.length > 0 ? text : fg_span_of("[nameless]");
}

/* The sort key for the order that the options ask for. */
static struct fg_ranked rank(const struct fg_top *top, fg_name name, fg_weight self,
                             fg_weight total)
{
    struct fg_ranked row = {.text = fg_top_text(top, name), .id = name};
    if (top->options->order != FG_TOP_BY_NAME) {
        bool is_by_self = top->options->order == FG_TOP_BY_SELF;
        row.weights[0] = is_by_self ? self : total;
        row.weights[1] = is_by_self ? total : self;
    }
    return row;
}

/* Adds to `rows`, unsorted, the functions that match and reach the minimum. Returns how many match
 * and have any weight. `matches` is by name, or NULL for all. */
static size_t rank_functions(const struct fg_top *top, const struct fg_function_weight *functions,
                             const bool *matches, struct fg_ranking *rows)
{
    size_t count = 0;
    for (fg_name name = 0; name < fg_profile_name_count(top->profile); name++) {
        const struct fg_function_weight *function = &functions[name];
        if (matches && !matches[name])
            continue;
        count += function->total > 0;
        if (function->total >= top->minimum)
            FG_ARRAY_PUSH(rows, rank(top, name, function->self, function->total));
    }
    return count;
}

/* The root is not a function, and has a row only for the stacks with no frames. */
static void keep_only_self(struct fg_function_weight *root)
{
    root->total = root->self;
    root->total_wait = root->self_wait;
}

struct fg_top_table fg_top_functions(const struct fg_top *top)
{
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(top->profile, FG_AFTER);
    keep_only_self(&functions[fg_profile_name(top->profile, FG_ROOT)]);
    FG_AUTO_RANKING struct fg_ranking order = {0};
    struct fg_top_table table = {.count.all = rank_functions(top, functions, NULL, &order)};
    fg_ranking_sort(&order, top->options->rows);
    table.count.selected = order.count;
    for (size_t i = 0; i < order.count; i++)
        FG_ARRAY_PUSH(&table.rows,
                      (struct fg_top_row){functions[order.items[i].id], order.items[i].id});
    return table;
}

struct tree_view {
    const struct fg_top *top;
    const struct fg_wait *waits; /* by node, or NULL */
    struct fg_wait *self_waits;  /* likewise */
    struct fg_ranking rows;      /* grouped by parent */
    size_t frame_count;          /* with those that are too small for a row */
};

static struct fg_function_weight weights_of(const struct tree_view *view, fg_node node)
{
    struct fg_function_weight weights = {fg_profile_self(view->top->profile, node, FG_AFTER),
                                         fg_tree_total(view->top->tree, node, FG_AFTER)};
    if (view->waits) {
        weights.total_wait = view->waits[node];
        weights.self_wait = view->self_waits[node];
        weights.self += weights.self_wait.blocked + weights.self_wait.runnable;
    }
    return weights;
}

/* Callees first, so that a frame's states are known before the frame is ranked. */
static void collect_rows(struct tree_view *view)
{
    const struct fg_top *top = view->top;
    for (fg_node node = (fg_node)fg_profile_node_count(top->profile) - 1; node != FG_ROOT; node--) {
        fg_node parent = fg_profile_parent(top->profile, node);
        if (view->waits && fg_top_is_state(top, node)) {
            view->self_waits[parent].blocked += view->waits[node].blocked;
            view->self_waits[parent].runnable += view->waits[node].runnable;
            continue;
        }
        view->frame_count++;
        if (fg_tree_total(top->tree, node, FG_AFTER) < top->minimum)
            continue;
        struct fg_function_weight weights = weights_of(view, node);
        struct fg_ranked row =
            rank(top, fg_profile_name(top->profile, node), weights.self, weights.total);
        row.group = parent;
        row.id = node;
        FG_ARRAY_PUSH(&view->rows, row);
    }
    fg_ranking_sort(&view->rows, 0);
}

/* The range of `rows` with the callees of one frame that have not been added yet. */
struct callee_range {
    size_t next;
    size_t end;
};

static struct callee_range callees_of(const struct tree_view *view, fg_node node)
{
    return (struct callee_range){find_group(&view->rows, node), find_group(&view->rows, node + 1)};
}

static void add_in_preorder(const struct tree_view *view, struct fg_top_table *table)
{
    const struct fg_top *top = view->top;
    size_t limit = top->options->rows > 0 ? top->options->rows : SIZE_MAX;
    FG_ARRAY(struct callee_range) path = {0};
    FG_ARRAY_PUSH(&path, callees_of(view, FG_ROOT));
    while (path.count > 0 && table->rows.count < limit) {
        struct callee_range *range = &FG_ARRAY_LAST(&path);
        if (range->next >= FG_MIN(range->end, view->rows.count)) {
            path.count--;
            continue;
        }
        fg_node node = view->rows.items[range->next++].id;
        FG_ARRAY_PUSH(&table->rows, (struct fg_top_row){weights_of(view, node),
                                                        fg_profile_name(top->profile, node),
                                                        (uint32_t)path.count});
        if (path.count != top->options->depth)
            FG_ARRAY_PUSH(&path, callees_of(view, node));
    }
    FG_ARRAY_FREE(&path);
}

struct fg_top_table fg_top_tree(const struct fg_top *top)
{
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(top->profile);
    FG_AUTO_FREE struct fg_wait *self_waits =
        waits ? fg_allocate(fg_profile_node_count(top->profile), sizeof(*self_waits)) : NULL;
    struct tree_view view = {top, waits, self_waits};
    collect_rows(&view);
    struct fg_top_table table = {0};
    add_in_preorder(&view, &table);
    table.count = (struct fg_top_count){table.rows.count, view.frame_count};
    struct fg_top_row root = {weights_of(&view, FG_ROOT), fg_profile_name(top->profile, FG_ROOT),
                              1};
    keep_only_self(&root.weights);
    if (root.weights.self >= top->minimum)
        FG_ARRAY_PUSH(&table.rows, root);
    fg_ranking_deinit(&view.rows);
    return table;
}

#define NO_CALL UINT32_MAX

enum call_end {
    CALLER,
    CALLEE,
    END_COUNT,
};

/* One function calling another, wherever in the tree. */
struct call_edge {
    fg_weight weight; /* of the stacks that hold it, however many times */
    fg_name ends[END_COUNT];
    uint32_t entries; /* how many times it is on the path */
};

struct path_edge {
    fg_node node;
    uint32_t call;
};

struct call_graph {
    const struct fg_top *top;
    const bool *is_shown;  /* by name */
    struct fg_map indexes; /* in `calls`, plus one */
    FG_ARRAY(struct call_edge) calls;
};

/* The calls, grouped by the function at their other end. Sorting each group by itself, once it is
 * needed, is several times faster than sorting millions of calls together. */
struct call_index {
    enum call_end end;
    uint32_t *starts; /* by name, in `calls`; a group ends where the next name's starts */
    uint32_t *calls;
};

/* Returns the call that leads to `node`, or NO_CALL if it is of no interest. */
static uint32_t enter_call(struct call_graph *graph, fg_node node)
{
    const struct fg_profile *profile = graph->top->profile;
    fg_node parent = fg_profile_parent(profile, node);
    struct call_edge call = {0, {fg_profile_name(profile, parent), fg_profile_name(profile, node)}};
    if (!(graph->is_shown[call.ends[CALLER]] || graph->is_shown[call.ends[CALLEE]]) ||
        parent == FG_ROOT || fg_top_is_state(graph->top, node))
        return NO_CALL;
    struct fg_map_entry *index =
        fg_map_put(&graph->indexes, (uint64_t)call.ends[CALLER] << 32 | call.ends[CALLEE]);
    if (index->number == 0) {
        FG_ARRAY_PUSH(&graph->calls, call);
        index->number = graph->calls.count;
    }
    struct call_edge *known = &graph->calls.items[index->number - 1];
    if (known->entries++ == 0)
        known->weight += fg_tree_total(graph->top->tree, node, FG_AFTER);
    return (uint32_t)index->number - 1;
}

static void count_calls(struct call_graph *graph)
{
    const struct fg_profile *profile = graph->top->profile;
    FG_AUTO_FREE fg_node *order = fg_order_depth_first(profile);
    FG_ARRAY(struct path_edge) path = {0};
    FG_ARRAY_RESERVE(&graph->calls, 1);
    for (size_t i = 1, count = fg_profile_node_count(profile); i < count; i++) {
        fg_node parent = fg_profile_parent(profile, order[i]);
        for (; path.count > 0 && FG_ARRAY_LAST(&path).node != parent; path.count--)
            if (FG_ARRAY_LAST(&path).call != NO_CALL)
                graph->calls.items[FG_ARRAY_LAST(&path).call].entries--;
        FG_ARRAY_PUSH(&path, (struct path_edge){order[i], enter_call(graph, order[i])});
    }
    FG_ARRAY_FREE(&path);
    fg_map_deinit(&graph->indexes);
}

static struct call_index group_calls(const struct call_graph *graph, enum call_end end)
{
    enum call_end own = end == CALLER ? CALLEE : CALLER;
    size_t name_count = fg_profile_name_count(graph->top->profile);
    uint32_t *starts = fg_allocate(name_count + 1, sizeof(*starts));
    uint32_t *calls = fg_allocate(graph->calls.count, sizeof(*calls));
    for (size_t i = 0; i < graph->calls.count; i++)
        starts[graph->calls.items[i].ends[own]]++;
    for (size_t name = 0; name < name_count; name++)
        starts[name + 1] += starts[name];
    /* Each entry is now its group's end, and moves back to the start as the group is filled. */
    for (uint32_t i = 0; i < graph->calls.count; i++)
        calls[--starts[graph->calls.items[i].ends[own]]] = i;
    return (struct call_index){end, starts, calls};
}

static void add_calls(struct fg_peek *peek, const struct call_graph *graph,
                      const struct call_index *index, fg_name function)
{
    const uint32_t *start = &index->starts[function];
    FG_AUTO_RANKING struct fg_ranking order = {0};
    for (uint32_t i = start[0]; i < start[1]; i++) {
        const struct call_edge *call = &graph->calls.items[index->calls[i]];
        fg_name name = call->ends[index->end];
        if (call->weight >= graph->top->minimum)
            FG_ARRAY_PUSH(&order, (struct fg_ranked){
                                      {call->weight}, fg_top_text(graph->top, name), .id = name});
    }
    fg_ranking_sort(&order, graph->top->options->rows);
    enum fg_peek_role role = index->end == CALLER ? FG_PEEK_CALLER : FG_PEEK_CALLEE;
    for (size_t i = 0; i < order.count; i++)
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){order.items[i].weights[0], order.items[i].id, role});
    peek->calls.all += start[1] - start[0];
    peek->calls.selected += order.count;
}

bool fg_top_peek(const struct fg_top *top, struct fg_peek *peek, struct fg_error *error)
{
    FG_AUTO_FREE bool *matches = fg_pattern_match_names(top->options->pattern, top->profile, error);
    if (!matches)
        return false;
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(top->profile, FG_AFTER);
    FG_AUTO_RANKING struct fg_ranking order = {0};
    peek->functions.all = rank_functions(top, functions, matches, &order);
    peek->functions.selected = order.count;
    fg_ranking_sort(&order, 0);
    FG_AUTO_FREE bool *is_shown =
        fg_allocate(fg_profile_name_count(top->profile), sizeof(*is_shown));
    for (size_t i = 0; i < order.count; i++)
        is_shown[order.items[i].id] = true;

    struct call_graph graph = {top, is_shown};
    count_calls(&graph);
    struct call_index indexes[END_COUNT] = {group_calls(&graph, CALLER),
                                            group_calls(&graph, CALLEE)};
    for (size_t i = 0; i < order.count; i++) {
        fg_name name = order.items[i].id;
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){functions[name].total, name, FG_PEEK_FUNCTION});
        add_calls(peek, &graph, &indexes[CALLER], name);
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){functions[name].innermost, name, FG_PEEK_SELF});
        add_calls(peek, &graph, &indexes[CALLEE], name);
    }
    for (enum call_end end = 0; end < END_COUNT; end++) {
        free(indexes[end].starts);
        free(indexes[end].calls);
    }
    FG_ARRAY_FREE(&graph.calls);
    return true;
}
