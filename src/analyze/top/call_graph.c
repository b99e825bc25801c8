/* Prunes a profile to a call graph that can be read. Keeping the greatest totals would fill it with
 * chains of wrappers, so functions are ranked as pprof ranks them: by their self, and by how much
 * weight meets or divides in them. */
#include "fg/analyze/call_graph.h"

#include <math.h>

#include "fg/base/map.h"
#include "internal.h"

/* Among the indexes of functions, which count from 1 here. */
#define LEFT_OUT 0

/* One place in this many goes to the greatest selves, whatever their scores. */
#define SELF_SHARE 4

struct graph_calls {
    struct fg_graph_call *items;
    size_t count;
    size_t capacity;
};

void fg_call_graph_deinit(struct fg_call_graph *graph)
{
    fg_profile_destroy(graph->profile);
    FG_ARRAY_FREE(&graph->functions);
    FG_ARRAY_FREE(&graph->calls);
}

/* Fills the graph's profile with the stacks that match, without their source lines. `matches` is by
 * its names, of which there are no more than before. */
static bool copy_stacks(const struct fg_top *top, struct fg_call_graph *graph, bool *matches,
                        struct fg_error *error)
{
    const struct fg_profile *profile = top->profile;
    FG_AUTO_FREE fg_name *names = fg_allocate(fg_profile_name_count(profile), sizeof(*names));
    FG_AUTO_BUFFER struct fg_buffer function = {0};
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        function.count = 0;
        fg_source_of(fg_profile_text(profile, name), &function);
        names[name] = fg_profile_intern(graph->profile, fg_buffer_span(&function));
        if (top->options->pattern && function.count > 0 && !fg_role_is_state(top->roles[name]) &&
            !fg_top_match(top, fg_buffer_span(&function), &matches[names[name]], error))
            return false;
    }
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE fg_node *copies = fg_allocate(count, sizeof(*copies));
    FG_AUTO_FREE bool *is_kept = fg_allocate(count, sizeof(*is_kept));
    is_kept[FG_ROOT] = !top->options->pattern;
    for (fg_node node = FG_ROOT; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        fg_name name = names[fg_profile_name(profile, node)];
        if (node != FG_ROOT)
            copies[node] = fg_profile_child(graph->profile, copies[parent], name);
        is_kept[node] = is_kept[parent] || matches[name];
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        if (is_kept[node] && self > 0 &&
            !fg_profile_add_self(graph->profile, copies[node], FG_AFTER, self, error))
            return false;
    }
    return true;
}

/* The calls from each frame that has an index to the next that has one. `indexes` is by name. */
static struct graph_calls find_calls(const struct fg_profile *profile, const struct fg_tree *tree,
                                     const uint32_t *indexes)
{
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint32_t *nearest = fg_allocate(count, sizeof(*nearest));
    FG_AUTO_FREE uint32_t *keys = fg_allocate(count, sizeof(*keys)); /* a call's place plus one */
    struct graph_calls calls = {0};
    FG_ARRAY_RESERVE(&calls, 1);
    struct fg_map places = {0};
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        uint32_t caller = nearest[parent];
        uint32_t callee = indexes[fg_profile_name(profile, node)];
        nearest[node] = callee == LEFT_OUT ? caller : callee;
        if (caller == LEFT_OUT || callee == LEFT_OUT || fg_tree_total(tree, node, FG_AFTER) == 0)
            continue;
        struct fg_map_entry *place = fg_map_put(&places, (uint64_t)caller << 32 | callee);
        if (place->number == 0) {
            FG_ARRAY_PUSH(&calls, (struct fg_graph_call){0, caller - 1, callee - 1});
            place->number = calls.count;
        }
        keys[node] = (uint32_t)place->number;
        calls.items[keys[node] - 1].is_indirect |=
            indexes[fg_profile_name(profile, parent)] == LEFT_OUT;
    }
    fg_map_deinit(&places);
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(profile, keys, calls.count + 1);
    for (fg_node node = FG_ROOT + 1; node < count; node++)
        if (keys[node] > 0 && is_outermost[node])
            calls.items[keys[node] - 1].weight += fg_tree_total(tree, node, FG_AFTER);
    return calls;
}

/* Weights whose entropy is wanted. */
struct spread {
    double sum;
    double sum_of_logs; /* of each weight times its logarithm */
};

static void add_to_spread(struct spread *spread, fg_weight weight)
{
    double amount = fg_weight_to_double(weight);
    spread->sum += amount;
    spread->sum_of_logs += amount > 0 ? amount * log2(amount) : 0;
}

/* In bits. Where stacks start or end there is nothing to spread, which counts as one. */
static double entropy_of(struct spread spread)
{
    return spread.sum > 0 ? log2(spread.sum) - spread.sum_of_logs / spread.sum : 1;
}

struct candidate {
    struct fg_graph_function function;
    fg_name name;
    struct spread callers;
    struct spread callees;
    float score; /* rounded, so that equal weights tie and the name decides */
};

struct candidates {
    struct candidate *items;
    size_t count;
    size_t capacity;
};

static int compare_weights(const void *left, const void *right)
{
    const struct fg_graph_function *a = &((const struct candidate *)left)->function;
    const struct fg_graph_function *b = &((const struct candidate *)right)->function;
    if (a->self != b->self)
        return FG_COMPARE(b->self, a->self);
    return a->total != b->total ? FG_COMPARE(b->total, a->total)
                                : fg_span_compare(a->name, b->name);
}

static int compare_scores(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->function.is_match != b->function.is_match)
        return a->function.is_match ? -1 : 1;
    return a->score != b->score ? FG_COMPARE(b->score, a->score) : compare_weights(a, b);
}

static struct graph_calls calls_between(const struct fg_profile *profile,
                                        const struct fg_tree *tree,
                                        const struct candidates *candidates)
{
    FG_AUTO_FREE uint32_t *indexes = fg_allocate(fg_profile_name_count(profile), sizeof(*indexes));
    for (uint32_t i = 0; i < candidates->count; i++)
        indexes[candidates->items[i].name] = i + 1;
    return find_calls(profile, tree, indexes);
}

static void keep_best(const struct fg_profile *profile, const struct fg_tree *tree,
                      struct candidates *candidates, size_t limit)
{
    struct graph_calls calls = calls_between(profile, tree, candidates);
    for (size_t i = 0; i < calls.count; i++) {
        add_to_spread(&candidates->items[calls.items[i].callee].callers, calls.items[i].weight);
        add_to_spread(&candidates->items[calls.items[i].caller].callees, calls.items[i].weight);
    }
    FG_ARRAY_FREE(&calls);
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = &candidates->items[i];
        if (candidate->callees.sum > 0)
            add_to_spread(&candidate->callees, candidate->function.self);
        float bits = roundf(1000 * (float)(entropy_of(candidate->callers) +
                                           entropy_of(candidate->callees))) /
                     1000;
        candidate->score = (float)(bits * fg_weight_to_double(candidate->function.total) +
                                   fg_weight_to_double(candidate->function.self));
    }
    /* Or the many functions of a large recursion would crowd out those that do the work. */
    FG_ARRAY_SORT(candidates, compare_weights);
    for (size_t i = 0; i < limit / SELF_SHARE && candidates->items[i].function.self > 0; i++)
        candidates->items[i].score = INFINITY;
    FG_ARRAY_SORT(candidates, compare_scores);
    candidates->count = limit;
}

static struct candidates find_candidates(struct fg_call_graph *graph, const bool *matches)
{
    FG_AUTO_FREE struct fg_function_weight *weights = fg_functions_of(graph->profile);
    struct candidates candidates = {0};
    for (fg_name name = 0; name < fg_profile_name_count(graph->profile); name++) {
        struct fg_graph_function function = {fg_profile_text(graph->profile, name),
                                             weights[name].innermost, weights[name].total,
                                             weights[name].total_wait, matches[name]};
        if (function.total == 0 || function.name.length == 0)
            continue;
        graph->function_count++;
        if (function.total >= graph->minimum)
            FG_ARRAY_PUSH(&candidates, (struct candidate){function, name});
        else
            graph->small_function_count++;
    }
    return candidates;
}

static int compare_calls(const void *left, const void *right)
{
    const struct fg_graph_call *a = left;
    const struct fg_graph_call *b = right;
    if (a->weight != b->weight)
        return FG_COMPARE(b->weight, a->weight);
    return a->caller != b->caller ? FG_COMPARE(a->caller, b->caller)
                                  : FG_COMPARE(a->callee, b->callee);
}

/* A function keeps its heaviest call however small, so that it does not look like a root. */
static void keep_calls(struct fg_call_graph *graph, struct graph_calls *calls)
{
    FG_ARRAY_SORT(calls, compare_calls);
    FG_AUTO_FREE bool *has_caller = fg_allocate(graph->functions.count, sizeof(*has_caller));
    for (size_t i = 0; i < calls->count; i++) {
        struct fg_graph_call call = calls->items[i];
        bool is_first = call.caller != call.callee && !has_caller[call.callee];
        has_caller[call.callee] |= is_first;
        if (is_first || call.weight >= graph->minimum)
            FG_ARRAY_PUSH(&graph->calls, call);
        else
            graph->small_call_count++;
    }
}

bool fg_top_call_graph(const struct fg_top *top, struct fg_call_graph *graph,
                       struct fg_error *error)
{
    graph->profile = fg_profile_create();
    FG_AUTO_FREE bool *matches = fg_allocate(fg_profile_name_count(top->profile), sizeof(*matches));
    if (!copy_stacks(top, graph, matches, error))
        return false;
    graph->total = fg_profile_total(graph->profile, FG_AFTER);
    graph->minimum = fg_top_minimum_of(top, graph->total);

    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(graph->profile);
    struct candidates candidates = find_candidates(graph, matches);
    if (top->options->rows > 0 && candidates.count > top->options->rows)
        keep_best(graph->profile, tree, &candidates, top->options->rows);
    FG_ARRAY_SORT(&candidates, compare_weights);
    for (size_t i = 0; i < candidates.count; i++)
        FG_ARRAY_PUSH(&graph->functions, candidates.items[i].function);
    struct graph_calls calls = calls_between(graph->profile, tree, &candidates);
    keep_calls(graph, &calls);
    FG_ARRAY_FREE(&calls);
    FG_ARRAY_FREE(&candidates);
    return true;
}
