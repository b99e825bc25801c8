/* Merges the runs into one differential profile, whose sides are the means of their runs. */
#include <math.h>

#include "internal.h"

/* The facts that are in the weights' unit. */
static const char *const counter_keys[] = {"of",       "lost",    "unsampled",
                                           "stitched", "missing", "shortened"};

/* Three decimals are plenty, unless the whole profile weighs next to nothing. */
static fg_weight multiply(fg_weight weight, double factor, double total)
{
    if (factor == 1)
        return weight;
    long double amount = (long double)weight / FG_WEIGHT_ONE * factor;
    fg_weight step = total * factor >= 1 ? FG_WEIGHT_ONE / 1000 : 1;
    return (fg_nearest_weight(amount) + step / 2) / step * step;
}

/* Scales one run's weights and adds them to a side. */
struct weight_scaler {
    struct fg_profile *to;
    enum fg_side side;
    double factor;
    double total;
    fg_weight read;
    fg_weight written;
};

static bool add_scaled(struct weight_scaler *scaler, fg_node node, fg_weight self,
                       struct fg_error *error)
{
    if (self == 0)
        return true;
    /* Round the running sum and not each weight, so that the errors do not add up. */
    fg_weight before = scaler->written;
    scaler->read += self;
    scaler->written = multiply(scaler->read, scaler->factor, scaler->total);
    return fg_profile_add_self(scaler->to, node, scaler->side, scaler->written - before, error);
}

/* Runs of one program list much the same stacks in the same order, so the node after `previous` is
 * tried first: unlike the hash table, it is already in the cache. */
static fg_node child_after(struct fg_profile *to, fg_node previous, fg_node parent, fg_name name)
{
    fg_node next = previous + 1;
    bool is_next = next < fg_profile_node_count(to) && fg_profile_parent(to, next) == parent &&
                   fg_profile_name(to, next) == name;
    return is_next ? next : fg_profile_child(to, parent, name);
}

bool fg_diff_copy(const struct fg_profile *from, struct fg_diff_options options, double factor,
                  struct fg_profile *to, enum fg_side side, struct fg_error *error)
{
    FG_AUTO_FREE fg_name *names = fg_diff_map_names(from, options, to);
    size_t count = fg_profile_node_count(from);
    FG_AUTO_FREE fg_node *nodes = fg_allocate(count, sizeof(*nodes));
    double total = fg_weight_to_double(fg_profile_total(from, FG_AFTER));
    struct weight_scaler scaler = {to, side, factor, total};
    for (fg_node node = FG_ROOT; node < count; node++) {
        if (node != FG_ROOT)
            nodes[node] = child_after(to, nodes[node - 1], nodes[fg_profile_parent(from, node)],
                                      names[fg_profile_name(from, node)]);
        if (!add_scaled(&scaler, nodes[node], fg_profile_self(from, node, FG_AFTER), error))
            return false;
    }
    return true;
}

/* As fg_diff_copy to a new profile, but the run's own becomes that profile. */
static bool scale_in_place(const struct fg_diff_run *run, double factor, struct fg_error *error)
{
    struct fg_profile *profile = run->profile;
    struct weight_scaler scaler = {profile, run->side, factor, run->total};
    fg_profile_forget_facts(profile);
    for (fg_node node = FG_ROOT; node < fg_profile_node_count(profile); node++)
        if (!add_scaled(&scaler, node, fg_profile_take_self(profile, node), error))
            return false;
    return true;
}

/* The run's facts as its part of the mean run has them. Only `samples` still adds up. */
static void scale_facts(const struct fg_diff *diff, const struct fg_diff_run *run,
                        struct fg_facts *facts)
{
    fg_facts_copy(facts, fg_profile_facts(run->profile));
    fg_facts_copy(facts, &diff->measure);
    fg_facts_remove(facts, "order");
    fg_facts_remove(facts, "window");
    fg_facts_remove(facts, "elapsed");
    fg_facts_remove(facts, "ticks");
    double factor = fg_run_factor(diff, run);
    fg_weight number = fg_profile_total(run->profile, FG_AFTER);
    fg_facts_set_number(facts, "total", multiply(number, factor, run->total));
    for (size_t i = 0; i < FG_COUNT(counter_keys); i++)
        if (fg_facts_get_number(facts, counter_keys[i], &number))
            fg_facts_set_number(facts, counter_keys[i], multiply(number, factor, run->total));
    if (fg_facts_get_number(facts, "duration", &number))
        fg_facts_set_number(facts, "duration", number / diff->counts[run->side]);
}

static void add_side_facts(const struct fg_diff *diff, enum fg_side side, struct fg_facts *facts)
{
    FG_AUTO_FACTS struct fg_facts merged = {0};
    for (size_t i = 0; i < diff->runs.count; i++) {
        if (diff->runs.items[i].side != side)
            continue;
        FG_AUTO_FACTS struct fg_facts own = {0};
        scale_facts(diff, &diff->runs.items[i], &own);
        /* The runs were checked as they came, and now share a rate, so the merge cannot fail. */
        struct fg_error unused;
        if (merged.list.count == 0)
            fg_facts_copy(&merged, &own);
        else
            fg_facts_merge(&merged, &own, &unused);
    }
    if (diff->counts[side] > 1)
        fg_facts_set_number(&merged, "runs", fg_weight_of(diff->counts[side]));
    for (size_t i = 0; i < merged.list.count; i++) {
        const struct fg_fact *fact = &merged.list.items[i];
        if (fg_facts_get(&diff->measure, fact->key) ||
            fg_span_starts_with(fg_span_of(fact->key), FG_BEFORE_PREFIX))
            continue;
        FG_AUTO_FREE char *key =
            fg_format("%s%s", side == FG_BEFORE ? FG_BEFORE_PREFIX : "", fact->key);
        fg_facts_set(facts, key, fg_span_of(fact->value));
    }
}

void fg_diff_facts(const struct fg_diff *diff, struct fg_facts *facts)
{
    fg_facts_copy(facts, &diff->measure);
    add_side_facts(diff, FG_AFTER, facts);
    add_side_facts(diff, FG_BEFORE, facts);
    fg_facts_set(facts, "diff", fg_span_of("1"));
    if (diff->options.compares_shares)
        fg_facts_set(facts, "normalized", fg_span_of("1"));
}

/* Leaves each run without its profile, which is destroyed unless it is `merged` itself. */
static bool move_runs(struct fg_diff *diff, struct fg_profile *merged, struct fg_error *error)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_diff_facts(diff, &facts);
    fg_profile_make_differential(merged);
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct fg_diff_run *run = &diff->runs.items[i];
        double factor = fg_run_factor(diff, run);
        bool is_moved = run->profile == merged ? scale_in_place(run, factor, error)
                                               : fg_diff_copy(run->profile, diff->options, factor,
                                                              merged, run->side, error);
        if (run->profile != merged)
            fg_profile_destroy(run->profile);
        run->profile = NULL;
        if (!is_moved) {
            fg_error_locate(error, "%s", run->origin);
            return false;
        }
    }
    return fg_profile_end_part(merged, &facts, "the differential", NULL, error);
}

struct fg_profile *fg_diff_merge(struct fg_diff *diff, struct fg_error *error)
{
    struct fg_profile *first = diff->runs.items[0].profile;
    bool keeps_its_tree = !fg_diff_renames(diff->options) && !fg_profile_is_time_ordered(first);
    struct fg_profile *merged = keeps_its_tree ? first : fg_profile_create();
    bool is_filled = move_runs(diff, merged, error);
    if (is_filled && !diff->is_reversed)
        return merged;
    struct fg_profile *reversed = is_filled ? fg_profile_reverse(merged) : NULL;
    fg_profile_destroy(merged);
    return reversed;
}
