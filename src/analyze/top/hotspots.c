/* Computes the findings of fg-top --explain: CPU usage and precision from the facts, and hotspots
 * from the shape of the call tree. Every candidate for a hotspot is listed, and then the heaviest
 * few of each kind are kept. */
#include "fg/analyze/explain.h"

#include "fg/analyze/quality.h"
#include "fg/base/map.h"

/* In CPUs kept busy, on average. */
#define MOSTLY_IDLE 0.5
#define ABOUT_ONE 0.85
#define MORE_THAN_ONE 1.15
/* As shares. */
#define SATURATED 0.85
#define STARVED 0.2

enum {
    HOTSPOTS_PER_KIND = 3,
    WAIT_HOTSPOTS = 5,
    CANDIDATE_LIMIT = 12, /* each costs a pass over the tree */
    /* Percentages of the running time. */
    NARROWEST_PLATEAU = 3,
    LEAST_SCATTERED_SELF = 2,
    LEAST_SCATTERED_TOTAL = 5,
    /* A function is scattered if it is this many times its widest frame. */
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
    return fg_tree_total(explainer->top->tree, node, FG_AFTER) -
           (explainer->waits ? fg_wait_total(explainer->waits[node]) : 0);
}

static void add_hotspot(struct explainer *explainer, struct fg_hotspot hotspot)
{
    FG_ARRAY_PUSH(&explainer->result.hotspots, hotspot);
}

static void find_plateaus(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    fg_weight widest = 0;
    size_t count = fg_profile_node_count(top->profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_weight self = fg_profile_self(top->profile, node, FG_AFTER);
        fg_name name = fg_profile_name(top->profile, node);
        if (self == 0 || !is_code(top, name))
            continue;
        widest = FG_MAX(widest, self);
        if (reaches(self, NARROWEST_PLATEAU, explainer->result.running))
            add_hotspot(explainer,
                        (struct fg_hotspot){FG_HOTSPOT_PLATEAU, name, self, .node = node});
    }
    if (widest > 0 && !reaches(widest, NARROWEST_PLATEAU, explainer->result.running))
        add_hotspot(explainer, (struct fg_hotspot){FG_HOTSPOT_FLAT, .weight = widest});
}

/* How a function's running time is split among its frames. */
struct spread {
    fg_weight widest;
    size_t frame_count;
};

struct function_spread {
    struct spread self;
    struct spread total;
};

static void add_frame(struct spread *spread, fg_weight weight)
{
    spread->widest = FG_MAX(spread->widest, weight);
    spread->frame_count += weight > 0;
}

static void find_scattered(struct explainer *explainer)
{
    const struct fg_top *top = explainer->top;
    const struct fg_profile *profile = top->profile;
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE struct function_spread *spreads = fg_allocate(name_count, sizeof(*spreads));
    for (fg_node node = FG_ROOT + 1, count = (fg_node)fg_profile_node_count(profile); node < count;
         node++) {
        struct function_spread *own = &spreads[fg_profile_name(profile, node)];
        add_frame(&own->self, fg_profile_self(profile, node, FG_AFTER));
        add_frame(&own->total, running_through(explainer, node));
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile);
    fg_weight running = explainer->result.running;
    for (fg_name name = 0; name < name_count; name++) {
        /* A name such as [unknown] stands for many functions. */
        bool is_one =
            top->roles[name] == FG_ROLE_FUNCTION || fg_span_find(fg_top_text(top, name), "@0x");
        if (!is_one || !is_code(top, name))
            continue;
        const struct function_spread *own = &spreads[name];
        fg_weight self = functions[name].self - fg_wait_total(functions[name].self_wait);
        fg_weight total = functions[name].total - fg_wait_total(functions[name].total_wait);
        if (reaches(self, LEAST_SCATTERED_SELF, running) && self > SCATTER * own->self.widest)
            add_hotspot(explainer,
                        (struct fg_hotspot){FG_HOTSPOT_SCATTERED_SELF, name, self, own->self.widest,
                                            .frame_count = own->self.frame_count});
        else if (reaches(total, LEAST_SCATTERED_TOTAL, running) &&
                 total > SCATTER * own->total.widest &&
                 !reaches(own->total.widest, LEAST_SCATTERED_TOTAL, running))
            add_hotspot(explainer, (struct fg_hotspot){FG_HOTSPOT_SCATTERED_TOTAL, name, total,
                                                       own->total.widest,
                                                       .frame_count = own->total.frame_count});
    }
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
    for (size_t i = 0; i < firsts.entries.count; i++) {
        fg_node callee = (fg_node)firsts.entries.items[i].key;
        fg_node first = (fg_node)firsts.entries.items[i].number;
        add_hotspot(explainer,
                    (struct fg_hotspot){FG_HOTSPOT_WRAPPER, fg_profile_name(top->profile, first),
                                        fg_tree_total(top->tree, first, FG_AFTER),
                                        fg_tree_total(top->tree, callee, FG_AFTER), .node = callee,
                                        .first = first});
    }
    fg_map_deinit(&firsts);
}

static int compare_hotspots(const void *left, const void *right)
{
    const struct fg_hotspot *a = left;
    const struct fg_hotspot *b = right;
    if (a->kind != b->kind)
        return FG_COMPARE(a->kind, b->kind);
    int order = a->kind == FG_HOTSPOT_WRAPPER ? FG_COMPARE(b->widest, a->widest)
                : a->weight != b->weight      ? FG_COMPARE(b->weight, a->weight)
                                              : fg_span_compare(a->text, b->text);
    return order ? order : FG_COMPARE(a->node, b->node);
}

static void select_hotspots(const struct fg_top *top, struct fg_explanation *result)
{
    struct fg_hotspot *hotspots = result->hotspots.items;
    size_t count = result->hotspots.count;
    for (size_t i = 0; i < count; i++)
        hotspots[i].text = fg_top_text(top, hotspots[i].name);
    FG_ARRAY_SORT(&result->hotspots, compare_hotspots);

    size_t kept[FG_HOTSPOT_KIND_COUNT] = {0};
    FG_AUTO_FREE bool *is_listed =
        fg_allocate(fg_profile_name_count(top->profile), sizeof(*is_listed));
    fg_weight covered = 0;
    result->hotspots.count = 0;
    for (size_t i = 0, tried = 0; i < count; i++) {
        struct fg_hotspot hotspot = hotspots[i];
        if (kept[hotspot.kind] ==
            (hotspot.kind == FG_HOTSPOT_WAIT ? WAIT_HOTSPOTS : HOTSPOTS_PER_KIND))
            continue;
        /* A scattered function makes its callees look scattered too. So each must lie mostly in
         * other stacks than the ones before it. */
        if (hotspot.kind == FG_HOTSPOT_SCATTERED_TOTAL) {
            if (tried++ >= CANDIDATE_LIMIT)
                continue;
            is_listed[hotspot.name] = true;
            fg_weight wider = fg_weight_through(top->profile, is_listed, FG_AFTER);
            is_listed[hotspot.name] = wider - covered > hotspot.weight / 2;
            if (!is_listed[hotspot.name])
                continue;
            covered = wider;
        }
        kept[hotspot.kind]++;
        hotspots[result->hotspots.count++] = hotspot;
    }
}

static enum fg_cpu_usage classify_load(const struct fg_top *top, double busy, double cpus)
{
    if (cpus > 0 && busy >= SATURATED * cpus)
        return FG_USAGE_SATURATED;
    if (busy >= ABOUT_ONE)
        return busy < MORE_THAN_ONE ? FG_USAGE_ONE_CPU : FG_USAGE_SEVERAL_CPUS;
    /* perf without privilege leaves out the time in the kernel, and its text does not say so. */
    const struct fg_facts *facts = fg_profile_facts(top->profile);
    if (!fg_facts_get(facts, "unsampled") && !fg_is_user_space_backend(facts) &&
        !fg_has_kernel_entry(top->profile))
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
    result->running = top->total - fg_wait_total(result->wait);

    find_usage(top, result);
    fg_find_waits(top, result);
    if (result->running > 0) {
        find_plateaus(&explainer);
        find_scattered(&explainer);
        find_wrappers(&explainer);
    }
    select_hotspots(top, result);
    find_precision(top, result);
    return *result;
}
