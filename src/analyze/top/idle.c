/* A thread is idle if it slept in one place for the whole recording, and not for a lock or a
 * transfer. Folded text merges threads of one name, such as all the processes of a database, so a
 * thread is also looked for further up the tree: a frame that is as wide as a whole number of
 * threads was on their stacks all the time. */
#include "idle.h"

#include <math.h>

#include "fg/profile/modes.h"

/* As shares of a frame's total. */
#define ASLEEP 0.99
#define RUNNING 0.001
/* As shares of the duration. A runtime starts its threads a moment after the recording begins. */
#define PRESENT 0.9
#define WHOLE_WITHIN 0.005
/* Past this many threads, a width is close to a whole number of them by chance too often. */
#define MOST_MERGED_THREADS 16

/* The widest sleep under a frame that has one owner. */
struct widest_sleep {
    fg_weight weight;
    fg_node owner;
};

static void merge_sleep(struct widest_sleep *widest, struct widest_sleep sleep)
{
    if (sleep.owner == widest->owner)
        widest->weight += sleep.weight;
    else if (sleep.weight > widest->weight)
        *widest = sleep;
}

/* By node, the outermost frame of its stack. The caller frees the array. */
static fg_node *threads_of(const struct fg_profile *profile)
{
    size_t count = fg_profile_node_count(profile);
    fg_node *threads = fg_allocate(count, sizeof(*threads));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        threads[node] = parent == FG_ROOT ? node : threads[parent];
    }
    return threads;
}

/* The frame's width, as a number of threads that are there all the time. */
static double threads_in(const struct fg_top *top, fg_node node)
{
    const struct fg_facts *facts = fg_profile_facts(top->profile);
    return fg_seconds_of(facts, fg_weight_to_double(fg_tree_total(top->tree, node, FG_AFTER))) /
           fg_facts_get_real(facts, "duration");
}

/* Whether the frame holds all that some threads did, from the start of the recording to its end.
 * `thread` is the outermost frame of its stack. */
static bool spans_recording(const struct fg_top *top, fg_node node, fg_node thread)
{
    double threads = threads_in(top, node);
    /* Only then does the profile have all the time in which the thread ran. */
    if (node == thread && !fg_is_off_cpu(fg_profile_facts(top->profile)) &&
        top->original == top->total)
        return threads >= PRESENT;
    /* With no other thread of the name, the rest of its time is this one's work. */
    if (node != thread && threads_in(top, thread) < threads + PRESENT)
        return false;
    double whole = round(threads);
    return whole >= 1 && whole <= MOST_MERGED_THREADS &&
           fabs(threads - whole) <= WHOLE_WITHIN * (node == thread ? whole : 1);
}

static void mark_sleepers(struct fg_waits *waits)
{
    const struct fg_top *top = waits->top;
    size_t count = fg_profile_node_count(top->profile);
    FG_AUTO_FREE struct widest_sleep *sleeps = fg_allocate(count, sizeof(*sleeps));
    FG_AUTO_FREE fg_weight *waiting = fg_allocate(count, sizeof(*waiting));
    for (size_t i = 0; i < waits->stacks.count; i++) {
        const struct fg_stack_wait *wait = &waits->stacks.items[i];
        waiting[wait->node] = wait->weight;
        if (wait->cause >= FG_CAUSE_EVENT)
            sleeps[wait->node] = (struct widest_sleep){wait->weight, wait->site.owner};
    }
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        fg_node parent = fg_profile_parent(top->profile, node);
        merge_sleep(&sleeps[parent], sleeps[node]);
        waiting[parent] += waiting[node];
    }
    FG_AUTO_FREE fg_node *threads = threads_of(top->profile);
    FG_AUTO_FREE bool *is_idle = fg_allocate(count, sizeof(*is_idle));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        double total = (double)fg_tree_total(top->tree, node, FG_AFTER);
        is_idle[node] = is_idle[fg_profile_parent(top->profile, node)] ||
                        ((double)sleeps[node].weight >= ASLEEP * total &&
                         total - (double)waiting[node] <= RUNNING * total &&
                         spans_recording(top, node, threads[node]));
    }
    for (size_t i = 0; i < waits->stacks.count; i++) {
        struct fg_stack_wait *wait = &waits->stacks.items[i];
        if (wait->cause == FG_CAUSE_EVENT && is_idle[wait->node])
            wait->cause = FG_CAUSE_NO_WORK;
    }
}

/* The frame that best says what the sleep is for. */
static fg_node sleeper_of(const struct fg_call_site *site)
{
    if (site->idler != 0)
        return site->idler;
    return site->traits & (FG_NAMES_WAIT | FG_NAMES_NOTHING) ? site->caller : site->owner;
}

/* Of many threads of one name, one may work all the time and still be a small share. */
static bool is_wholly_idle(const struct fg_top *top, fg_node thread, fg_weight idle)
{
    double share = (double)idle / (double)fg_tree_total(top->tree, thread, FG_AFTER);
    bool has_duration = fg_facts_get_real(fg_profile_facts(top->profile), "duration") > 0;
    return (1 - share) * (has_duration ? fmax(threads_in(top, thread), 1) : 1) <= 1 - PRESENT;
}

/* By name, the idle weight: under the thread's name if that is mostly idle, and otherwise under the
 * function that slept. The caller frees the array. */
static fg_weight *sum_by_name(const struct fg_waits *waits)
{
    const struct fg_profile *profile = waits->top->profile;
    FG_AUTO_FREE fg_node *threads = threads_of(profile);
    FG_AUTO_FREE fg_weight *by_thread =
        fg_allocate(fg_profile_name_count(profile), sizeof(*by_thread));
    for (size_t i = 0; i < waits->stacks.count; i++) {
        const struct fg_stack_wait *wait = &waits->stacks.items[i];
        if (wait->cause == FG_CAUSE_NO_WORK)
            by_thread[fg_profile_name(profile, threads[wait->node])] += wait->weight;
    }
    fg_weight *weights = fg_allocate(fg_profile_name_count(profile), sizeof(*weights));
    for (size_t i = 0; i < waits->stacks.count; i++) {
        const struct fg_stack_wait *wait = &waits->stacks.items[i];
        if (wait->cause != FG_CAUSE_NO_WORK)
            continue;
        fg_node node = threads[wait->node];
        if (!is_wholly_idle(waits->top, node, by_thread[fg_profile_name(profile, node)]))
            node = sleeper_of(&wait->site);
        weights[fg_profile_name(profile, node)] += wait->weight;
    }
    return weights;
}

struct fg_idle_threads fg_find_idle_threads(struct fg_waits *waits)
{
    const struct fg_top *top = waits->top;
    if (fg_facts_get_real(fg_profile_facts(top->profile), "duration") > 0)
        mark_sleepers(waits);
    FG_AUTO_FREE fg_weight *weights = sum_by_name(waits);
    size_t name_count = fg_profile_name_count(top->profile);
    struct fg_idle_threads idle = {0};
    for (fg_name name = 0; name < name_count; name++) {
        idle.weight += weights[name];
        idle.name_count += weights[name] > 0;
    }
    for (size_t i = 0; i < FG_MIN(idle.name_count, FG_IDLE_NAME_LIMIT); i++) {
        fg_name best = 0;
        for (fg_name name = 1; name < name_count; name++)
            if (weights[name] > weights[best] ||
                (weights[name] == weights[best] &&
                 fg_tree_rank(top->tree, name) < fg_tree_rank(top->tree, best)))
                best = name;
        idle.names[i] = best;
        weights[best] = 0;
    }
    return idle;
}
