/* Computes the findings of fg-top --explain: CPU usage and precision from the facts, and hotspots
 * from the shape of the call tree. */
#include <math.h>

#include "fg/analyze/quality.h"
#include "fg/base/map.h"
#include "internal.h"

/* In CPUs kept busy, on average. */
#define MOSTLY_IDLE 0.5
#define ABOUT_ONE 0.85
#define MORE_THAN_ONE 1.15
/* As shares. */
#define SATURATED 0.85
#define STARVED 0.2

enum {
    HOTSPOTS_PER_KIND = 3,
    CANDIDATE_LIMIT = 12, /* each costs a pass over the tree */
    /* Percentages of the running time. */
    NARROWEST_PLATEAU = 3,
    LEAST_SCATTERED_SELF = 2,
    LEAST_SCATTERED_TOTAL = 5,
    /* A function is scattered if it is this many times its widest box. */
    SCATTER = 3,
    /* Percentages of the profile, and of the wrapper. */
    NARROWEST_WRAPPER = 20,
    PASSED_ON = 98,
};

struct explainer {
    const struct fg_top *top;
    const struct fg_wait *waits; /* by node, or NULL */
    struct fg_explanation result;
};

static bool reaches(fg_weight part, unsigned percent, fg_weight whole)
{
    return part * 100 >= whole * percent;
}

/* Whether the name stands for code, and is not a mark. */
static bool is_code(const struct fg_top *top, fg_name name)
{
    return fg_role_is_code(top->roles[name]) && name != fg_profile_name(top->profile, FG_ROOT);
}

static fg_weight running_through(const struct explainer *explainer, fg_node node)
{
    struct fg_wait wait = explainer->waits ? explainer->waits[node] : (struct fg_wait){0};
    return fg_tree_total(explainer->top->tree, node, FG_AFTER) - wait.blocked - wait.runnable;
}

static void add_hotspot(struct explainer *explainer, struct fg_hotspot hotspot)
{
    FG_ARRAY_PUSH(&explainer->result.hotspots, hotspot);
}

static void find_plateaus(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    FG_AUTO_RANKING struct fg_ranking plateaus = {0};
    fg_weight widest = 0;
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_weight self = fg_profile_self(top->profile, node, FG_AFTER);
        fg_name name = fg_profile_name(top->profile, node);
        if (self == 0 || !is_code(top, name))
            continue;
        widest = FG_MAX(widest, self);
        if (reaches(self, NARROWEST_PLATEAU, explainer->result.running))
            FG_ARRAY_PUSH(&plateaus,
                          (struct fg_ranked){{self}, fg_top_text(top, name), .id = node});
    }
    fg_ranking_sort(&plateaus, HOTSPOTS_PER_KIND);
    for (size_t i = 0; i < plateaus.count; i++) {
        fg_node node = plateaus.items[i].id;
        add_hotspot(explainer,
                    (struct fg_hotspot){FG_HOTSPOT_PLATEAU, fg_profile_name(top->profile, node),
                                        plateaus.items[i].weights[0], .node = node});
    }
    if (plateaus.count == 0 && widest > 0)
        add_hotspot(explainer, (struct fg_hotspot){FG_HOTSPOT_FLAT, .weight = widest});
}

/* How a function's running time is split among its boxes. */
struct box_spread {
    fg_weight sum;
    fg_weight widest;
    size_t boxes;
};

struct function_spread {
    struct box_spread self;
    struct box_spread total;
};

static void add_box(struct box_spread *spread, fg_weight weight)
{
    spread->widest = FG_MAX(spread->widest, weight);
    spread->boxes += weight > 0;
}

/* By name. */
static struct function_spread *spreads_of(const struct explainer *explainer)
{
    const struct fg_profile *profile = explainer->top->profile;
    struct function_spread *spreads = fg_allocate(fg_profile_name_count(profile), sizeof(*spreads));
    size_t count = fg_profile_node_count(profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        struct function_spread *own = &spreads[fg_profile_name(profile, node)];
        add_box(&own->self, fg_profile_self(profile, node, FG_AFTER));
        add_box(&own->total, running_through(explainer, node));
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile, FG_AFTER);
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++) {
        const struct fg_function_weight *own = &functions[name];
        spreads[name].self.sum = own->self - own->self_wait.blocked - own->self_wait.runnable;
        spreads[name].total.sum = own->total - own->total_wait.blocked - own->total_wait.runnable;
    }
    return spreads;
}

static bool is_scattered(const struct explainer *explainer, const struct box_spread *spread,
                         unsigned least)
{
    return reaches(spread->sum, least, explainer->result.running) &&
           spread->sum > SCATTER * spread->widest;
}

/* A scattered function makes its callees look scattered too. Keeps those that mostly lie in other
 * stacks than the ones before them. */
static void keep_distinct(const struct fg_profile *profile, struct fg_ranking *functions)
{
    fg_ranking_sort(functions, CANDIDATE_LIMIT);
    FG_AUTO_FREE bool *is_kept = fg_allocate(fg_profile_name_count(profile), sizeof(*is_kept));
    fg_weight covered = 0;
    size_t kept = 0;
    for (size_t i = 0; i < functions->count && kept < HOTSPOTS_PER_KIND; i++) {
        struct fg_ranked function = functions->items[i];
        is_kept[function.id] = true;
        fg_weight wider = fg_weight_through(profile, is_kept, FG_AFTER);
        is_kept[function.id] = wider - covered > function.weights[0] / 2;
        if (is_kept[function.id]) {
            covered = wider;
            functions->items[kept++] = function;
        }
    }
    functions->count = kept;
}

static void add_scattered(struct explainer *explainer, enum fg_hotspot_kind kind, fg_name name,
                          struct box_spread spread)
{
    add_hotspot(explainer, (struct fg_hotspot){kind, name, spread.sum, spread.widest,
                                               .frame_count = spread.boxes});
}

static void find_scattered(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    FG_AUTO_FREE struct function_spread *spreads = spreads_of(explainer);
    FG_AUTO_RANKING struct fg_ranking by_self = {0};
    FG_AUTO_RANKING struct fg_ranking by_total = {0};
    for (fg_name name = 0; name < fg_profile_name_count(top->profile); name++) {
        struct fg_span text = fg_top_text(top, name);
        const struct function_spread *own = &spreads[name];
        /* A name such as [unknown] stands for many functions. */
        bool is_one = top->roles[name] == FG_ROLE_FUNCTION || fg_span_find(text, "@0x");
        if (!is_one || !is_code(top, name))
            continue;
        if (is_scattered(explainer, &own->self, LEAST_SCATTERED_SELF))
            FG_ARRAY_PUSH(&by_self, (struct fg_ranked){{own->self.sum}, text, .id = name});
        else if (is_scattered(explainer, &own->total, LEAST_SCATTERED_TOTAL) &&
                 !reaches(own->total.widest, LEAST_SCATTERED_TOTAL, explainer->result.running))
            FG_ARRAY_PUSH(&by_total, (struct fg_ranked){{own->total.sum}, text, .id = name});
    }
    fg_ranking_sort(&by_self, HOTSPOTS_PER_KIND);
    keep_distinct(top->profile, &by_total);
    for (size_t i = 0; i < by_self.count; i++)
        add_scattered(explainer, FG_HOTSPOT_SCATTERED_SELF, by_self.items[i].id,
                      spreads[by_self.items[i].id].self);
    for (size_t i = 0; i < by_total.count; i++)
        add_scattered(explainer, FG_HOTSPOT_SCATTERED_TOTAL, by_total.items[i].id,
                      spreads[by_total.items[i].id].total);
}

/* Whether `node` is wide, and it and its caller are different functions. */
static bool may_be_wrapped(const struct explainer *explainer, fg_node node)
{
    const struct fg_top *top = explainer->top;
    const struct fg_profile *profile = top->profile;
    if (!reaches(running_through(explainer, node), NARROWEST_WRAPPER, top->total))
        return false;
    fg_node parent = fg_profile_parent(profile, node);
    /* A recording's outermost frames are the names of its threads. */
    if (fg_profile_parent(profile, parent) == FG_ROOT &&
        fg_facts_get(fg_profile_facts(profile), "event"))
        return false;
    fg_name name = fg_profile_name(profile, node);
    fg_name caller = fg_profile_name(profile, parent);
    return name != caller && is_code(top, name) && is_code(top, caller);
}

/* A wrapper is a chain of frames that each pass nearly all of the first one's weight to the next.
 */
static void find_wrappers(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    struct fg_map firsts = {0}; /* each chain's first frame, by the callee after its last */
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        if (!may_be_wrapped(explainer, node))
            continue;
        fg_node parent = fg_profile_parent(top->profile, node);
        const struct fg_map_entry *chain = fg_map_find(&firsts, parent);
        fg_node first = chain ? (fg_node)chain->number : parent;
        if (!reaches(fg_tree_total(top->tree, node, FG_AFTER), PASSED_ON,
                     fg_tree_total(top->tree, first, FG_AFTER)))
            continue;
        if (chain)
            fg_map_remove(&firsts, parent);
        fg_map_put(&firsts, node)->number = first;
    }
    FG_AUTO_RANKING struct fg_ranking callees = {0};
    for (size_t i = 0; i < firsts.entries.count; i++) {
        fg_node callee = (fg_node)firsts.entries.items[i].key;
        FG_ARRAY_PUSH(&callees, (struct fg_ranked){{fg_tree_total(top->tree, callee, FG_AFTER)},
                                                   fg_span_of(""),
                                                   .id = callee});
    }
    fg_ranking_sort(&callees, HOTSPOTS_PER_KIND);
    for (size_t i = 0; i < callees.count; i++) {
        fg_node callee = callees.items[i].id;
        fg_node first = (fg_node)fg_map_put(&firsts, callee)->number;
        add_hotspot(explainer,
                    (struct fg_hotspot){FG_HOTSPOT_WRAPPER, fg_profile_name(top->profile, first),
                                        fg_tree_total(top->tree, first, FG_AFTER), .node = callee,
                                        .first = first});
    }
    fg_map_deinit(&firsts);
}

/* perf without privilege leaves out the time in the kernel, and its text does not say so. */
static bool counts_kernel_time(const struct fg_profile *profile)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    if (fg_facts_get(facts, "unsampled") || fg_is_user_space_backend(facts))
        return true;
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        if (fg_is_kernel_entry(fg_profile_text(profile, name)))
            return true;
    return false;
}

static enum fg_cpu_usage classify_load(const struct fg_top *top, double busy, double cpus)
{
    if (cpus > 0 && busy >= SATURATED * cpus)
        return FG_USAGE_SATURATED;
    if (busy >= ABOUT_ONE)
        return busy < MORE_THAN_ONE ? FG_USAGE_ONE_CPU : FG_USAGE_SEVERAL_CPUS;
    if (!counts_kernel_time(top->profile))
        return FG_USAGE_IDLE_OR_KERNEL;
    return busy < MOSTLY_IDLE ? FG_USAGE_MOSTLY_IDLE : FG_USAGE_PARTLY_IDLE;
}

static void find_usage(const struct fg_top *top, struct fg_explanation *result)
{
    const struct fg_facts *facts = fg_profile_facts(top->profile);
    enum fg_thread_states states = fg_timed_mode_of(facts)->states;
    result->duration = fg_facts_get_real(facts, "duration");
    result->cpus = fg_facts_get_real(facts, "cpus");
    if (result->running < top->total || (top->has_states && states == FG_STATES_ALL)) {
        result->usage = top->has_states ? FG_USAGE_BY_STATE : FG_USAGE_UNKNOWN_STATES;
        result->cpu_seconds = fg_seconds_of(facts, fg_weight_to_double(result->running));
        fg_weight others = result->running > 0 ? result->running : result->wait.blocked;
        result->is_starved =
            (double)result->wait.runnable > STARVED * (double)(others + result->wait.runnable);
        return;
    }
    /* A filter scales the lost and unsampled weight along with the total. */
    double unseen = (fg_facts_get_real(facts, "lost") + fg_facts_get_real(facts, "unsampled")) *
                    ((double)top->original / (double)top->total);
    result->cpu_seconds = fg_seconds_of(facts, fg_weight_to_double(top->original) + unseen);
    if (states == FG_STATES_RUNNING && result->cpu_seconds > 0 && result->duration > 0)
        result->usage = classify_load(top, result->cpu_seconds / result->duration, result->cpus);
}

static void find_precision(const struct fg_top *top, struct fg_explanation *result)
{
    const struct fg_facts *facts = fg_profile_facts(top->profile);
    double total = fg_weight_to_double(top->total);
    double samples = fg_facts_get_real(facts, "samples");
    /* With a period of 1, each sample is one event. */
    bool has_every_event = fg_counts_events(facts) && samples == total &&
                           fg_facts_get_real(facts, "lost") == 0 &&
                           fg_facts_get_real(facts, "rate") == 0;
    if (samples == 0 && fg_counts_samples(facts))
        samples = total;
    if (result->running < top->total && !fg_counts_samples(facts)) {
        /* The `samples` fact includes the waits, which are timed and not sampled. */
        result->precision = FG_PRECISION_TIMED_WAITS;
        result->samples = fg_running_samples(facts, result->running);
    } else if (has_every_event) {
        result->precision = FG_PRECISION_EXACT;
    } else if (samples >= 1) {
        result->precision = FG_PRECISION_SAMPLED;
        result->samples = samples * (fg_weight_to_double(top->whole) / total);
    }
    if (result->samples > 0) {
        result->margin_at_half = fmin(FG_NORMAL_95 * 50 / sqrt(result->samples), 50);
        result->margin_at_twentieth = fmin(FG_NORMAL_95 * sqrt(5 * 95 / result->samples), 95);
    }
}

struct fg_explanation fg_top_explain(const struct fg_top *top)
{
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(top->profile);
    struct explainer explainer = {top, waits};
    struct fg_explanation *result = &explainer.result;
    if (waits)
        result->wait = waits[FG_ROOT];
    /* Other profilers do not mark the states. */
    if (fg_is_off_cpu(fg_profile_facts(top->profile)))
        result->wait.blocked = top->total - result->wait.runnable;
    result->running = top->total - result->wait.blocked - result->wait.runnable;

    find_usage(top, result);
    fg_find_waits(top, result);
    if (result->running > 0) {
        find_plateaus(&explainer);
        find_scattered(&explainer);
        find_wrappers(&explainer);
    }
    find_precision(top, result);
    return *result;
}
