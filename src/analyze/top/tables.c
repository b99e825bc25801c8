/* Prepares a profile for fg-top, and selects and sorts the rows of its three tables. */
#include "fg/analyze/top.h"

#include <math.h>

#include "fg/base/map.h"
#include "fg/profile/modes.h"
#include "internal.h"

static bool has_state_as_caller(const struct fg_top *top)
{
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        if (fg_top_is_state(top, fg_profile_parent(top->profile, node)) &&
            (!fg_top_starts_waker(top, node) || fg_profile_is_reversed(top->profile)))
            return true;
    return false;
}

/* How far a stack has got in the copy. */
struct copied_stack {
    fg_node node;
    fg_name state; /* that is still to be added */
    bool is_in_waker;
};

static fg_node add_state(struct fg_profile *copy, struct copied_stack stack)
{
    return stack.state ? fg_profile_child(copy, stack.node, stack.state) : stack.node;
}

/* Extends `stack`, which is the copy of the parent of `node`. */
static struct copied_stack copy_frame(const struct fg_top *top, struct fg_profile *copy,
                                      struct copied_stack stack, fg_node node)
{
    if (fg_top_starts_waker(top, node)) {
        if (!fg_profile_is_reversed(top->profile))
            stack = (struct copied_stack){add_state(copy, stack), .is_in_waker = true};
        else if (top->hides_wakers)
            return (struct copied_stack){FG_ROOT};
    }
    if (stack.is_in_waker && top->hides_wakers)
        return stack;
    fg_name name = fg_profile_name(top->profile, node);
    if (!fg_top_is_state(top, node))
        stack.node = fg_profile_child(copy, stack.node, name);
    else if (!stack.is_in_waker)
        stack.state = name;
    return stack;
}

/* A copy with no time order, with each stack's state at the end of its own frames, and without the
 * wakers if they are hidden. */
static struct fg_profile *normalize(const struct fg_top *top)
{
    const struct fg_profile *profile = top->profile;
    struct fg_profile *copy = fg_profile_create();
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        fg_profile_intern(copy, fg_profile_text(profile, name));

    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE struct copied_stack *stacks = fg_allocate(count, sizeof(*stacks));
    struct fg_error unused; /* the same weights and facts fitted before */
    for (fg_node node = FG_ROOT; node < count; node++) {
        if (node != FG_ROOT)
            stacks[node] = copy_frame(top, copy, stacks[fg_profile_parent(profile, node)], node);
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (self > 0)
            fg_profile_add_self(copy, add_state(copy, stacks[node]), FG_AFTER, self, &unused);
    }
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(profile));
    fg_facts_remove(&facts, "order");
    fg_profile_end_part(copy, &facts, "the profile", NULL, &unused);
    return copy;
}

fg_weight fg_top_minimum_of(const struct fg_top *top, fg_weight whole)
{
    /* In whole numbers, so that a row of exactly the minimum stays. */
    const fg_weight parts = 100000000;
    fg_weight share = (fg_weight)llround(top->options->minimum / 100 * (double)parts);
    return FG_MAX(whole * share / parts, 1);
}

static void set_totals(struct fg_top *top)
{
    top->total = fg_profile_total(top->profile, FG_AFTER);
    if (!fg_facts_get_number(fg_profile_facts(top->profile), "of", &top->original) ||
        top->original < top->total)
        top->original = top->total;
    top->whole = top->options->is_relative ? top->total : top->original;
    top->minimum = fg_top_minimum_of(top, top->whole);
}

bool fg_top_init(struct fg_top *top, const struct fg_profile *profile,
                 const struct fg_top_options *options, struct fg_error *error)
{
    *top = (struct fg_top){options, profile, profile, .roles = fg_roles_of(profile)};
    if (fg_profile_is_differential(profile))
        return fg_fail(error, "the input is a differential, with two weights a stack; for a table "
                              "of the changes use fg-diff --report BEFORE AFTER");
    static const char *const forward_views[] = {[FG_TOP_EXPLAIN] = "--explain",
                                                [FG_TOP_GROUPS] = "--by",
                                                [FG_TOP_LISTING] = "--list",
                                                [FG_TOP_CALL_GRAPH] = "--format dot"};
    if (forward_views[options->view] && fg_profile_is_reversed(profile))
        return fg_fail(error, "%s: the stacks are reversed; fg-filter --reverse turns them back",
                       forward_views[options->view]);
    set_totals(top);
    const struct fg_facts *facts = fg_profile_facts(profile);
    enum fg_thread_states states = fg_mode_of(facts)->states;
    /* A live table must have the same columns in every window, even one with no waits. */
    top->has_states =
        states == FG_STATES_ALL &&
        (fg_facts_get(facts, "backend") || fg_facts_is(facts, "event", FG_EVENT_THREAD_STATES));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        top->has_states |= fg_role_is_state(top->roles[name]);
    top->has_unknown_states = !top->has_states && (states & FG_STATES_WAITING);

    top->has_wakers = fg_profile_has_name(profile, fg_span_of("--"));
    top->hides_wakers =
        top->has_wakers && options->view != FG_TOP_TREE && options->view != FG_TOP_EXPLAIN;

    if (fg_profile_is_time_ordered(profile) || top->hides_wakers ||
        (top->has_states && has_state_as_caller(top)))
        top->profile = top->copy = normalize(top);
    top->tree = fg_tree_create(top->profile);
    return true;
}

void fg_top_deinit(struct fg_top *top)
{
    fg_tree_destroy(top->tree);
    fg_profile_destroy(top->copy);
    free(top->roles);
}

/* A sort key: the greatest weights first, and then by name. */
struct ranked {
    fg_weight weights[2];
    struct fg_span text;
    uint32_t id;
};

struct ranking {
    struct ranked *items;
    size_t count;
    size_t capacity;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    for (size_t i = 0; i < FG_COUNT(a->weights); i++)
        if (a->weights[i] != b->weights[i])
            return FG_COMPARE(b->weights[i], a->weights[i]);
    int order = fg_span_compare(a->text, b->text);
    return order ? order : FG_COMPARE(a->id, b->id);
}

/* Sorts, and keeps the first `limit`; 0 keeps all. */
static void sort_ranking(struct ranking *ranking, size_t limit)
{
    FG_ARRAY_SORT(ranking, compare_ranked);
    if (limit > 0)
        ranking->count = FG_MIN(ranking->count, limit);
}

struct fg_span fg_top_text(const struct fg_top *top, fg_name name)
{
    struct fg_span text = fg_profile_text(top->profile, name);
    return text.length > 0 ? text : fg_span_of("[nameless]");
}

/* The sort key for the order that the options ask for. */
static struct ranked rank(const struct fg_top *top, uint32_t id, struct fg_span text,
                          fg_weight self, fg_weight total)
{
    struct ranked row = {.text = text, .id = id};
    if (top->options->order != FG_TOP_BY_NAME) {
        bool is_by_self = top->options->order == FG_TOP_BY_SELF;
        row.weights[0] = is_by_self ? self : total;
        row.weights[1] = is_by_self ? total : self;
    }
    return row;
}

/* Adds to `rows`, unsorted, the functions that reach the minimum. Returns how many have any weight.
 */
static size_t rank_functions(const struct fg_top *top, const struct fg_function_weight *functions,
                             struct ranking *rows)
{
    size_t count = 0;
    for (fg_name name = 0; name < fg_profile_name_count(top->profile); name++) {
        count += functions[name].total > 0;
        if (functions[name].total >= top->minimum)
            FG_ARRAY_PUSH(rows, rank(top, name, fg_top_text(top, name), functions[name].self,
                                     functions[name].total));
    }
    return count;
}

/* The root is not a function, and has a row only for the stacks with no frames. */
static void keep_only_self(struct fg_function_weight *root)
{
    root->total = root->self;
    root->total_wait = root->self_wait;
}

struct fg_top_table fg_top_select(const struct fg_top *top,
                                  const struct fg_function_weight *weights,
                                  const struct fg_span *texts, size_t count)
{
    struct ranking order = {0};
    struct fg_top_table table = {0};
    for (uint32_t id = 0; id < count; id++) {
        table.count.all += weights[id].total > 0;
        if (weights[id].total >= top->minimum)
            FG_ARRAY_PUSH(&order, rank(top, id, texts[id], weights[id].self, weights[id].total));
    }
    sort_ranking(&order, top->options->rows);
    table.count.selected = order.count;
    for (size_t i = 0; i < order.count; i++)
        FG_ARRAY_PUSH(&table.rows,
                      (struct fg_top_row){weights[order.items[i].id], order.items[i].id});
    FG_ARRAY_FREE(&order);
    return table;
}

struct fg_top_table fg_top_functions(const struct fg_top *top)
{
    size_t count = fg_profile_name_count(top->profile);
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(top->profile);
    keep_only_self(&functions[fg_profile_name(top->profile, FG_ROOT)]);
    FG_AUTO_FREE struct fg_span *texts = fg_allocate(count, sizeof(*texts));
    for (fg_name name = 0; name < count; name++)
        texts[name] = fg_top_text(top, name);
    return fg_top_select(top, functions, texts, count);
}

struct fg_function_weight *fg_top_sum_by(const struct fg_top *top,
                                         const struct fg_function_weight *functions,
                                         const uint32_t *keys, size_t key_count)
{
    struct fg_function_weight *sums = fg_allocate(key_count, sizeof(*sums));
    for (fg_name name = 0; name < fg_profile_name_count(top->profile); name++) {
        sums[keys[name]].self += functions[name].self;
        fg_wait_add(&sums[keys[name]].self_wait, functions[name].self_wait);
    }
    size_t count = fg_profile_node_count(top->profile);
    FG_AUTO_FREE uint32_t *node_keys = fg_allocate(count, sizeof(*node_keys));
    for (fg_node node = FG_ROOT; node < count; node++)
        node_keys[node] = keys[fg_profile_name(top->profile, node)];
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(top->profile, node_keys, key_count);
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(top->profile);
    for (fg_node node = FG_ROOT; node < count; node++) {
        if (!is_outermost[node] || fg_top_is_state(top, node))
            continue;
        sums[node_keys[node]].total += fg_tree_total(top->tree, node, FG_AFTER);
        if (waits)
            fg_wait_add(&sums[node_keys[node]].total_wait, waits[node]);
    }
    return sums;
}

/* A node of the tree view. FG_ROOT stands for no node. */
struct tree_row {
    fg_weight self;
    struct fg_wait self_wait;
    fg_node first_callee;
    fg_node next_sibling;
};

struct tree_view {
    const struct fg_top *top;
    const struct fg_wait *waits; /* by node, or NULL */
    struct tree_row *rows;       /* by node */
};

static struct fg_function_weight weights_of(const struct tree_view *view, fg_node node)
{
    return (struct fg_function_weight){
        view->rows[node].self, fg_tree_total(view->top->tree, node, FG_AFTER),
        .self_wait = view->rows[node].self_wait,
        .total_wait = view->waits ? view->waits[node] : (struct fg_wait){0}};
}

/* A stack's weight is self weight of its last frame before the state and the waker. */
static void sum_selves(const struct tree_view *view)
{
    const struct fg_top *top = view->top;
    size_t count = fg_profile_node_count(top->profile);
    bool wakers_follow = top->has_wakers && !fg_profile_is_reversed(top->profile);
    FG_AUTO_FREE fg_node *owners = fg_allocate(count, sizeof(*owners));
    for (fg_node node = FG_ROOT; node < count; node++) {
        fg_node parent = fg_profile_parent(top->profile, node);
        bool is_state = fg_top_is_state(top, node);
        bool is_past_end = is_state || owners[parent] != parent ||
                           (wakers_follow && fg_top_starts_waker(top, node));
        owners[node] = is_past_end ? owners[parent] : node;
        struct tree_row *owner = &view->rows[owners[node]];
        owner->self += fg_profile_self(top->profile, node, FG_AFTER);
        if (is_state && owners[parent] == parent)
            fg_wait_add(&owner->self_wait, view->waits[node]);
    }
}

/* Links the frames that reach the minimum to their callers. Returns the number of all frames. */
static size_t link_rows(const struct tree_view *view)
{
    const struct fg_top *top = view->top;
    size_t frame_count = 0;
    for (fg_node node = (fg_node)fg_profile_node_count(top->profile) - 1; node != FG_ROOT; node--) {
        if (fg_top_is_state(top, node))
            continue;
        frame_count++;
        fg_node parent = fg_profile_parent(top->profile, node);
        if (fg_top_is_state(top, parent))
            parent = fg_profile_parent(top->profile, parent);
        if (fg_tree_total(top->tree, node, FG_AFTER) >= top->minimum) {
            view->rows[node].next_sibling = view->rows[parent].first_callee;
            view->rows[parent].first_callee = node;
        }
    }
    return frame_count;
}

struct fg_top_table fg_top_tree(const struct fg_top *top)
{
    const struct fg_profile *profile = top->profile;
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(profile);
    FG_AUTO_FREE struct tree_row *rows = fg_allocate(fg_profile_node_count(profile), sizeof(*rows));
    struct tree_view view = {top, waits, rows};
    sum_selves(&view);
    struct fg_top_table table = {.count.all = link_rows(&view)};
    size_t limit = top->options->rows > 0 ? top->options->rows : SIZE_MAX;
    struct ranking callees = {0};
    FG_ARRAY(struct fg_tree_position) pending = {0};
    FG_ARRAY_PUSH(&pending, (struct fg_tree_position){FG_ROOT});
    while (pending.count > 0 && table.rows.count < limit) {
        struct fg_tree_position at = pending.items[--pending.count];
        if (at.node != FG_ROOT) {
            FG_ARRAY_PUSH(&table.rows,
                          (struct fg_top_row){weights_of(&view, at.node),
                                              fg_profile_name(profile, at.node), at.depth});
            if (at.depth == top->options->depth)
                continue;
        }
        for (fg_node node = rows[at.node].first_callee; node != FG_ROOT;
             node = rows[node].next_sibling) {
            struct fg_function_weight weights = weights_of(&view, node);
            FG_ARRAY_PUSH(&callees,
                          rank(top, node, fg_top_text(top, fg_profile_name(profile, node)),
                               weights.self, weights.total));
        }
        sort_ranking(&callees, 0);
        while (callees.count > 0)
            FG_ARRAY_PUSH(&pending, (struct fg_tree_position){callees.items[--callees.count].id,
                                                              at.depth + 1});
    }
    FG_ARRAY_FREE(&pending);
    FG_ARRAY_FREE(&callees);
    table.count.selected = table.rows.count;
    struct fg_top_row root = {weights_of(&view, FG_ROOT), fg_profile_name(profile, FG_ROOT), 1};
    keep_only_self(&root.weights);
    if (root.weights.self >= top->minimum)
        FG_ARRAY_PUSH(&table.rows, root);
    return table;
}

enum call_end {
    CALLER,
    CALLEE,
    END_COUNT,
};

/* One function calling another, wherever in the tree. */
struct call_edge {
    fg_weight weight; /* of the stacks that hold it, however many times */
    fg_name ends[END_COUNT];
    uint32_t next[END_COUNT]; /* the next call with the same function at the other end */
};

/* Each function has a list of its callers and one of its callees. Sorting each list by itself is
 * several times faster than sorting millions of calls together. */
struct call_graph {
    const struct fg_top *top;
    uint32_t (*lists)[END_COUNT];     /* by name */
    FG_ARRAY(struct call_edge) calls; /* index 0 stands for no call */
};

/* Adds the calls to and from the functions that reach the minimum. */
static void count_calls(struct call_graph *graph, const struct fg_function_weight *functions)
{
    const struct fg_top *top = graph->top;
    size_t count = fg_profile_node_count(top->profile);
    FG_AUTO_FREE uint32_t *calls = fg_allocate(count, sizeof(*calls)); /* that lead to each node */
    struct fg_map indexes = {0};
    FG_ARRAY_EXTEND(&graph->calls, 1);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(top->profile, node);
        fg_name caller = fg_profile_name(top->profile, parent);
        fg_name callee = fg_profile_name(top->profile, node);
        if (FG_MAX(functions[caller].total, functions[callee].total) < top->minimum ||
            parent == FG_ROOT || fg_top_is_state(top, node) ||
            fg_tree_total(top->tree, node, FG_AFTER) == 0)
            continue;
        struct fg_map_entry *index = fg_map_put(&indexes, (uint64_t)caller << 32 | callee);
        if (index->number == 0) {
            uint32_t *callers = &graph->lists[callee][CALLER];
            uint32_t *callees = &graph->lists[caller][CALLEE];
            FG_ARRAY_PUSH(&graph->calls,
                          (struct call_edge){0, {caller, callee}, {*callers, *callees}});
            index->number = *callers = *callees = (uint32_t)graph->calls.count - 1;
        }
        calls[node] = (uint32_t)index->number;
    }
    fg_map_deinit(&indexes);
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(top->profile, calls, graph->calls.count);
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        if (is_outermost[node])
            graph->calls.items[calls[node]].weight += fg_tree_total(top->tree, node, FG_AFTER);
}

static void add_calls(struct fg_peek *peek, const struct call_graph *graph, fg_name function,
                      enum call_end end)
{
    struct ranking order = {0};
    for (uint32_t i = graph->lists[function][end]; i != 0; i = graph->calls.items[i].next[end]) {
        const struct call_edge *call = &graph->calls.items[i];
        fg_name name = call->ends[end];
        peek->calls.all++;
        if (call->weight >= graph->top->minimum)
            FG_ARRAY_PUSH(&order,
                          (struct ranked){{call->weight}, fg_top_text(graph->top, name), name});
    }
    sort_ranking(&order, graph->top->options->rows);
    enum fg_peek_role role = end == CALLER ? FG_PEEK_CALLER : FG_PEEK_CALLEE;
    for (size_t i = 0; i < order.count; i++)
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){order.items[i].weights[0], order.items[i].id, role});
    peek->calls.selected += order.count;
    FG_ARRAY_FREE(&order);
}

bool fg_top_match(const struct fg_top *top, struct fg_span name, bool *is_match,
                  struct fg_error *error)
{
    struct fg_pattern *pattern = top->options->pattern;
    if (!fg_pattern_match(pattern, name, is_match, error))
        return false;
    return *is_match || fg_take_module(&name).length == 0 ||
           fg_pattern_match(pattern, name, is_match, error);
}

bool fg_top_peek(const struct fg_top *top, struct fg_peek *peek, struct fg_error *error)
{
    size_t name_count = fg_profile_name_count(top->profile);
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(top->profile);
    for (fg_name name = 0; name < name_count; name++) {
        bool is_match = false;
        if (name != fg_profile_name(top->profile, FG_ROOT) &&
            !fg_top_match(top, fg_profile_text(top->profile, name), &is_match, error))
            return false;
        /* A function with no total is neither counted nor shown. */
        if (!is_match)
            functions[name].total = 0;
    }
    struct ranking order = {0};
    peek->functions.all = rank_functions(top, functions, &order);
    peek->functions.selected = order.count;
    sort_ranking(&order, 0);

    struct call_graph graph = {top, fg_allocate(name_count, sizeof(*graph.lists))};
    count_calls(&graph, functions);
    for (size_t i = 0; i < order.count; i++) {
        fg_name name = order.items[i].id;
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){functions[name].total, name, FG_PEEK_FUNCTION});
        add_calls(peek, &graph, name, CALLER);
        FG_ARRAY_PUSH(&peek->rows,
                      (struct fg_peek_row){functions[name].innermost, name, FG_PEEK_SELF});
        add_calls(peek, &graph, name, CALLEE);
    }
    free(graph.lists);
    FG_ARRAY_FREE(&graph.calls);
    FG_ARRAY_FREE(&order);
    return true;
}
