/* Computes the findings of fg-top --explain: CPU usage and precision from the facts, and the few
 * most important of the candidates for a hotspot. */
#include "fg/analyze/explain.h"

#include "fg/analyze/quality.h"
#include "hotspots.h"
#include "idle.h"
#include "waiters.h"

/* In CPUs kept busy, on average. */
#define MOSTLY_IDLE 0.5
#define ABOUT_ONE 0.85
#define MORE_THAN_ONE 1.15
/* In threads that are not idle, on average. */
#define NO_WORK 0.01
/* As shares. */
#define SATURATED 0.85
#define STARVED 0.2

enum {
    HOTSPOTS_PER_KIND = 3, /* unless there is room for more */
    CANDIDATE_LIMIT = 12,  /* of scattered functions, since each costs a pass over the tree */
    /* Percentages of the time of the threads that did work. */
    LEAST_OF_WORKING = 1,
    LEAST_UNSAMPLED = 10, /* a wait with no stack says little, unless it is wide */
    /* Percentages of the time that was spent running or in a delay. */
    LEAST_OF_BUSY = 5,
    URGENT_OF_BUSY = 10,
};

/* The weights against which a candidate is judged. */
struct scale {
    fg_weight working; /* all but the sleep of idle threads */
    fg_weight busy;    /* running, and waiting for a CPU, a lock or the disk */
};

enum priority {
    /* Other waits are often wider, but may be waits for work, which cost nothing. */
    PRIORITY_DELAY,
    PRIORITY_BY_WEIGHT,
    PRIORITY_REMARK,
    PRIORITY_NONE,
};

static enum priority priority_of(const struct fg_top *top, const struct fg_hotspot *hotspot,
                                 struct scale scale)
{
    bool is_wait = hotspot->kind == FG_HOTSPOT_WAIT;
    if (is_wait && top->roles[fg_profile_name(top->profile, hotspot->call)] == FG_ROLE_UNSAMPLED &&
        hotspot->weight * 100 < scale.working * LEAST_UNSAMPLED)
        return PRIORITY_NONE;
    if (hotspot->kind == FG_HOTSPOT_FLAT)
        return scale.busy * 2 >= scale.working ? PRIORITY_REMARK : PRIORITY_NONE;
    if (hotspot->kind == FG_HOTSPOT_WRAPPER)
        return PRIORITY_REMARK;
    fg_weight busy = is_wait ? hotspot->delay : hotspot->weight;
    if (is_wait && busy * 100 >= scale.busy * URGENT_OF_BUSY &&
        (busy - hotspot->runnable) * 2 > hotspot->weight)
        return PRIORITY_DELAY;
    bool is_wide = hotspot->weight * 100 >= scale.working * LEAST_OF_WORKING ||
                   (busy > 0 && busy * 100 >= scale.busy * LEAST_OF_BUSY);
    return is_wide ? PRIORITY_BY_WEIGHT : PRIORITY_NONE;
}

struct candidate {
    const struct fg_hotspot *hotspot;
    enum priority priority;
    bool is_chosen;
};

struct candidates {
    struct candidate *items;
    size_t count;
    size_t capacity;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *first = left;
    const struct candidate *second = right;
    const struct fg_hotspot *a = first->hotspot;
    const struct fg_hotspot *b = second->hotspot;
    if (first->priority != second->priority)
        return FG_COMPARE(first->priority, second->priority);
    if (first->priority == PRIORITY_REMARK && a->kind != b->kind)
        return FG_COMPARE(a->kind, b->kind);
    if (a->weight != b->weight)
        return FG_COMPARE(b->weight, a->weight);
    int order = fg_span_compare(a->text, b->text);
    return order ? order : FG_COMPARE(a, b);
}

/* A scattered function makes its callees look scattered too. So each must lie mostly in other
 * stacks than the ones before it. */
static void drop_repeated_scatter(const struct fg_top *top, struct candidates *candidates)
{
    FG_AUTO_FREE bool *is_listed =
        fg_allocate(fg_profile_name_count(top->profile), sizeof(*is_listed));
    fg_weight covered = 0;
    size_t kept = 0;
    for (size_t i = 0, tried = 0; i < candidates->count; i++) {
        const struct fg_hotspot *hotspot = candidates->items[i].hotspot;
        if (hotspot->kind == FG_HOTSPOT_SCATTERED_TOTAL) {
            if (tried++ >= CANDIDATE_LIMIT)
                continue;
            is_listed[hotspot->name] = true;
            fg_weight wider = fg_weight_through(top->profile, is_listed, FG_AFTER);
            is_listed[hotspot->name] = wider - covered > hotspot->weight / 2;
            if (!is_listed[hotspot->name])
                continue;
            covered = wider;
        }
        candidates->items[kept++] = candidates->items[i];
    }
    candidates->count = kept;
}

/* First a few of each kind, so that one kind does not crowd out the rest, then any others, and then
 * one remark of each kind. */
static void choose_candidates(struct candidates *candidates, size_t limit)
{
    size_t chosen[FG_HOTSPOT_KIND_COUNT] = {0};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < candidates->count && limit > 0; i++) {
            struct candidate *candidate = &candidates->items[i];
            size_t most = round == 0 ? HOTSPOTS_PER_KIND : SIZE_MAX;
            if (candidate->priority == PRIORITY_REMARK)
                most = round == 0 && candidate->hotspot->kind == FG_HOTSPOT_WRAPPER ? 0 : 1;
            if (candidate->is_chosen || chosen[candidate->hotspot->kind] >= most)
                continue;
            candidate->is_chosen = true;
            chosen[candidate->hotspot->kind]++;
            limit--;
        }
    }
}

static struct fg_hotspots select_hotspots(const struct fg_top *top, struct fg_hotspots all,
                                          struct scale scale, size_t limit)
{
    struct candidates candidates = {0};
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].text = fg_top_text(top, all.items[i].name);
        enum priority priority = priority_of(top, &all.items[i], scale);
        if (priority != PRIORITY_NONE)
            FG_ARRAY_PUSH(&candidates, (struct candidate){&all.items[i], priority});
    }
    FG_ARRAY_SORT(&candidates, compare_candidates);
    drop_repeated_scatter(top, &candidates);
    choose_candidates(&candidates, limit);
    struct fg_hotspots chosen = {0};
    for (size_t i = 0; i < candidates.count; i++)
        if (candidates.items[i].is_chosen)
            FG_ARRAY_PUSH(&chosen, *candidates.items[i].hotspot);
    FG_ARRAY_FREE(&candidates);
    return chosen;
}

static void find_hotspots(const struct fg_top *top, const struct fg_wait *node_waits, size_t limit,
                          struct fg_explanation *result)
{
    FG_CLEANUP(fg_waits_deinit) struct fg_waits waits = {0};
    struct fg_hotspots all = {0};
    if (result->running < top->total) {
        fg_waits_init(&waits, top);
        result->idle = fg_find_idle_threads(&waits);
        /* If nothing else is left, the program may have hung, and where it sleeps is the finding.
         */
        double rest = fg_weight_to_double(top->total - result->idle.weight);
        result->is_all_idle = result->idle.weight > 0 &&
                              (rest == 0 || fg_seconds_of(fg_profile_facts(top->profile), rest) <
                                                NO_WORK * result->duration);
        if (result->is_all_idle)
            result->idle = (struct fg_idle_threads){0};
        fg_find_waiters(&waits, result->is_all_idle, &all);
    }
    struct scale scale = {top->total - result->idle.weight, result->running};
    for (size_t i = 0; i < all.count; i++)
        scale.busy += all.items[i].delay;
    if (result->is_all_idle)
        scale.busy = scale.working;
    if (result->running > 0 && !result->is_all_idle)
        fg_find_hotspots(top, node_waits, result->running, &all);

    result->hotspots = select_hotspots(top, all, scale, limit);
    for (size_t i = 0; i < result->hotspots.count; i++) {
        struct fg_hotspot *hotspot = &result->hotspots.items[i];
        if (hotspot->node != FG_ROOT)
            hotspot->path = fg_short_path_to(top->profile, hotspot->node, hotspot->call);
        if (hotspot->kind == FG_HOTSPOT_WAIT)
            hotspot->waker = fg_find_waker(&waits, result->is_all_idle, hotspot);
    }
    FG_ARRAY_FREE(&all);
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

/* perf record -a samples idle CPUs too, as the thread "swapper", which may have ids after it. */
static fg_weight idle_cpu_weight(const struct fg_top *top)
{
    fg_weight weight = 0;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(top->profile); node++) {
        struct fg_span rest = fg_node_text(top->profile, node);
        if (fg_profile_parent(top->profile, node) == FG_ROOT && fg_span_skip(&rest, "swapper") &&
            (rest.length == 0 || fg_span_starts_with(rest, "/") ||
             fg_span_starts_with(rest, "-0") || fg_span_starts_with(rest, "-?")))
            weight += fg_tree_total(top->tree, node, FG_AFTER);
    }
    return weight;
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
    if (states == FG_STATES_ALL) {
        result->usage = FG_USAGE_NO_STATES;
        return;
    }
    /* A filter scales the lost and unsampled weight along with the total. */
    double unseen = (fg_facts_get_real(facts, "lost") + fg_facts_get_real(facts, "unsampled")) *
                    ((double)top->original / (double)top->total);
    double busy = fg_weight_to_double(top->original) - fg_weight_to_double(idle_cpu_weight(top));
    result->cpu_seconds = fg_seconds_of(facts, busy + unseen);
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

struct fg_explanation fg_top_explain(const struct fg_top *top, size_t limit)
{
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(top->profile);
    struct fg_explanation result = {0};
    if (waits)
        result.wait = waits[FG_ROOT];
    /* Other profilers do not mark the states. */
    if (fg_is_off_cpu(fg_profile_facts(top->profile)) || (top->has_wakers && !waits))
        result.wait.blocked = top->total - result.wait.runnable;
    result.running = top->total - fg_wait_total(result.wait);

    find_usage(top, &result);
    find_hotspots(top, waits, limit, &result);
    find_precision(top, &result);
    return result;
}
