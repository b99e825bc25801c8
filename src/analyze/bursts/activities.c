/* Adds up windows by activity, and finds the function that tells two sets of windows apart. */
#include "activities.h"

#include <math.h>

#include "fg/analyze/functions.h"
#include "fg/profile/modes.h"

/* An activity stands out if its weight per second is this many times as much. Its share has to grow
 * too, or else there is only more of everything. */
#define LEVEL_RATIO 3
#define SHARE_RATIO 2

/* Callers and callees differ "about equally" down to this part of the greatest difference. */
#define ABOUT_EQUAL 0.85

/* A function is all but absent where it has less than this part of its weight per second. */
#define ABSENT 0.03

static const enum fg_role state_roles[FG_ACTIVITY_STATES] = {FG_ROLE_FUNCTION, FG_ROLE_BLOCKED,
                                                             FG_ROLE_RUNNABLE};

void fg_activities_init(struct fg_activities *activities, const struct fg_profile *profile)
{
    size_t name_count = fg_profile_name_count(profile);
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(profile, NULL, name_count);
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    FG_AUTO_FREE bool *is_kernel = fg_allocate(name_count, sizeof(*is_kernel));
    /* fg-record writes "sys_read" for kernel frames that it cannot see. */
    for (fg_name name = 0; name < name_count; name++)
        is_kernel[name] = fg_is_in_kernel(fg_profile_text(profile, name)) ||
                          fg_span_starts_with(fg_profile_text(profile, name), "sys_");

    struct fg_activity_node *nodes = fg_allocate(count, sizeof(*nodes));
    *activities = (struct fg_activities){profile, nodes, name_count * FG_ACTIVITY_STATES};
    if (fg_is_off_cpu(fg_profile_facts(profile)))
        nodes[FG_ROOT].state = FG_ACTIVITY_BLOCKED;
    for (fg_node id = FG_ROOT + 1; id < count; id++) {
        struct fg_activity_node *node = &nodes[id];
        *node = nodes[fg_profile_parent(profile, id)];
        node->name = fg_profile_name(profile, id);
        enum fg_role role = roles[node->name];
        if (is_waker && is_waker[id])
            continue;
        if (fg_role_is_state(role))
            node->state = role == FG_ROLE_BLOCKED ? FG_ACTIVITY_BLOCKED : FG_ACTIVITY_RUNNABLE;
        node->is_unsampled |= role == FG_ROLE_UNSAMPLED;
        if (!fg_role_is_code(role))
            continue;
        node->outer = node->code;
        node->code = id;
        node->is_in_kernel |= is_kernel[node->name];
        node->user = node->is_in_kernel ? node->user : id;
        node->has_symbol = role == FG_ROLE_FUNCTION;
        node->is_outermost = is_outermost[id];
    }
    for (struct fg_activity_node *node = nodes; node < nodes + count; node++) {
        if (node->is_unsampled && node->state == FG_ACTIVITY_RUNNING) {
            node->state = FG_ACTIVITY_UNPLACED;
            node->code = FG_ROOT;
        } else if (node->state != FG_ACTIVITY_RUNNING && node->user != FG_ROOT) {
            node->code = node->user;
        }
    }
}

void fg_activities_deinit(struct fg_activities *activities)
{
    free(activities->nodes);
}

bool *fg_stacks_with(const struct fg_activities *activities, fg_activity activity)
{
    const struct fg_activity_node *nodes = activities->nodes;
    size_t count = fg_profile_node_count(activities->profile);
    FG_AUTO_FREE bool *has_name = fg_allocate(count, sizeof(*has_name));
    bool *has_activity = fg_allocate(count, sizeof(*has_activity));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node code = nodes[node].code;
        has_name[node] = code == node ? has_name[nodes[node].outer] ||
                                            nodes[node].name == activity / FG_ACTIVITY_STATES
                                      : has_name[code];
        has_activity[node] = has_name[node] && nodes[node].state == activity % FG_ACTIVITY_STATES;
    }
    return has_activity;
}

void fg_activity_totals_init(struct fg_activity_totals *totals,
                             const struct fg_activities *activities)
{
    *totals = (struct fg_activity_totals){
        fg_allocate(fg_profile_node_count(activities->profile), sizeof(*totals->by_stack)),
        fg_allocate(activities->count, sizeof(*totals->by_activity)),
    };
}

void fg_activity_totals_deinit(struct fg_activity_totals *totals)
{
    free(totals->by_stack);
    free(totals->by_activity);
    FG_ARRAY_FREE(&totals->stacks);
}

void fg_activity_totals_clear(struct fg_activity_totals *totals,
                              const struct fg_activities *activities)
{
    for (size_t i = 0; i < totals->stacks.count; i++) {
        fg_node stack = totals->stacks.items[i];
        totals->by_stack[stack] = 0;
        FG_FOR_EACH_CODE_FRAME (frame, activities, stack)
            totals->by_activity[fg_activity_at(activities, frame, stack)] = 0;
    }
    totals->stacks.count = 0;
    totals->all = totals->running = totals->seconds = 0;
}

void fg_activity_totals_add(struct fg_activity_totals *totals,
                            const struct fg_activities *activities, const struct fg_window *window)
{
    totals->seconds += (double)window->length / FG_SECOND;
    for (size_t i = 0; i < window->run_count; i++) {
        fg_node stack = window->runs[i].node;
        double weight = fg_weight_to_double(window->runs[i].weights[FG_AFTER]);
        if (activities->nodes[stack].state == FG_ACTIVITY_UNPLACED)
            continue;
        if (totals->by_stack[stack] == 0 && weight > 0)
            FG_ARRAY_PUSH(&totals->stacks, stack);
        totals->by_stack[stack] += weight;
        totals->all += weight;
        totals->running += activities->nodes[stack].state == FG_ACTIVITY_RUNNING ? weight : 0;
    }
}

void fg_activity_totals_finish(struct fg_activity_totals *totals,
                               const struct fg_activities *activities)
{
    for (size_t i = 0; i < totals->stacks.count; i++) {
        fg_node stack = totals->stacks.items[i];
        FG_FOR_EACH_CODE_FRAME (frame, activities, stack)
            if (activities->nodes[frame].is_outermost)
                totals->by_activity[fg_activity_at(activities, frame, stack)] +=
                    totals->by_stack[stack];
    }
}

static double share_of(const struct fg_activity_totals *totals, fg_activity activity)
{
    return totals->all > 0 ? totals->by_activity[activity] / totals->all : 0;
}

static double level_of(const struct fg_activity_totals *totals, fg_activity activity)
{
    return totals->seconds > 0 ? totals->by_activity[activity] / totals->seconds : 0;
}

struct comparison {
    const struct fg_activities *activities;
    const struct fg_activity_totals *more;
    const struct fg_activity_totals *less;
    bool is_running_only;
};

/* How much more weight per second the activity has; 0 if it does not stand out. */
static double difference_of(const struct comparison *comparison, fg_activity activity)
{
    const struct fg_activity_totals *more = comparison->more;
    const struct fg_activity_totals *less = comparison->less;
    /* Next to nothing has no shares to speak of. */
    bool is_less_idle = less->all * more->seconds * 20 < more->all * less->seconds;
    if ((comparison->is_running_only && activity % FG_ACTIVITY_STATES != FG_ACTIVITY_RUNNING) ||
        level_of(more, activity) < LEVEL_RATIO * level_of(less, activity) ||
        (!is_less_idle && share_of(more, activity) < SHARE_RATIO * share_of(less, activity)))
        return 0;
    return level_of(more, activity) - level_of(less, activity);
}

static double greatest_difference(const struct comparison *comparison)
{
    double greatest = 0;
    for (size_t i = 0; i < comparison->more->stacks.count; i++) {
        fg_node stack = comparison->more->stacks.items[i];
        FG_FOR_EACH_CODE_FRAME (frame, comparison->activities, stack)
            greatest =
                fmax(greatest, difference_of(comparison,
                                             fg_activity_at(comparison->activities, frame, stack)));
    }
    return greatest;
}

/* The frames of one stack that stand out. */
struct path {
    fg_node stack;
    fg_node innermost;
    fg_node branch; /* or FG_ROOT */
    size_t count;
};

/* In any state: a caller that only began to wait is not where the paths part. */
static bool is_absent_from_less(const struct comparison *comparison, fg_activity activity)
{
    fg_activity first = activity - activity % FG_ACTIVITY_STATES;
    double level = 0;
    for (fg_activity other = first; other < first + FG_ACTIVITY_STATES; other++)
        level += comparison->is_running_only && other != activity
                     ? 0
                     : level_of(comparison->less, other);
    return level <= ABSENT * level_of(comparison->more, activity);
}

static struct path path_of(const struct comparison *comparison, fg_node stack, double least)
{
    const struct fg_activities *activities = comparison->activities;
    struct path path = {stack};
    FG_FOR_EACH_CODE_FRAME (frame, activities, stack) {
        if (!activities->nodes[frame].is_outermost ||
            difference_of(comparison, fg_activity_at(activities, frame, stack)) < least)
            continue;
        if (path.count++ == 0 || (activities->nodes[path.innermost].is_in_kernel &&
                                  !activities->nodes[frame].is_in_kernel))
            path.innermost = frame;
        if (activities->nodes[frame].has_symbol &&
            is_absent_from_less(comparison, fg_activity_at(activities, frame, stack)))
            path.branch = frame;
    }
    return path;
}

struct fg_contrast fg_contrast_of(const struct fg_activities *activities,
                                  const struct fg_activity_totals *more,
                                  const struct fg_activity_totals *less, double least_weight,
                                  bool is_running_only)
{
    struct comparison comparison = {activities, more, less, is_running_only};
    double greatest = greatest_difference(&comparison);
    if (greatest == 0 || greatest * fmin(more->seconds, less->seconds) < least_weight)
        return (struct fg_contrast){FG_ROOT};

    struct path best = {0};
    for (size_t i = 0; i < more->stacks.count; i++) {
        struct path path = path_of(&comparison, more->stacks.items[i], ABOUT_EQUAL * greatest);
        if (path.count > best.count ||
            (path.count == best.count && more->by_stack[path.stack] > more->by_stack[best.stack]))
            best = path;
    }
    fg_node branch = best.branch != FG_ROOT ? FG_MIN(best.branch, best.innermost) : best.innermost;
    fg_activity activity = fg_activity_at(activities, best.innermost, best.stack);
    size_t state = activity % FG_ACTIVITY_STATES;
    /* On a busy machine, code that seldom runs also waits for a CPU when it does. */
    if (state == FG_ACTIVITY_RUNNABLE &&
        difference_of(&comparison, activity - state) >= greatest / 10)
        state = FG_ACTIVITY_RUNNING;
    return (struct fg_contrast){best.innermost, branch, state_roles[state]};
}

fg_activity fg_activity_of(const struct fg_activities *activities,
                           const struct fg_contrast *contrast)
{
    size_t state = FG_ACTIVITY_STATES - 1;
    while (state > 0 && state_roles[state] != contrast->state)
        state--;
    return (fg_activity)activities->nodes[contrast->node].name * FG_ACTIVITY_STATES + state;
}

void fg_measure_contrast(struct fg_contrast *contrast, const struct fg_activities *activities,
                         const struct fg_activity_totals *inside,
                         const struct fg_activity_totals *outside)
{
    if (contrast->node == FG_ROOT)
        return;
    fg_activity activity = fg_activity_of(activities, contrast);
    contrast->share_inside = share_of(inside, activity);
    contrast->share_outside = share_of(outside, activity);
    contrast->level_inside = level_of(inside, activity);
    contrast->level_outside = level_of(outside, activity);
}

double fg_activity_distance(const struct fg_activities *activities,
                            const struct fg_activity_totals *one,
                            const struct fg_activity_totals *other)
{
    const struct fg_activity_totals *both[] = {one, other};
    double distance = 0;
    for (size_t side = 0; side < FG_COUNT(both); side++) {
        for (size_t i = 0; i < both[side]->stacks.count; i++) {
            fg_node stack = both[side]->stacks.items[i];
            FG_FOR_EACH_CODE_FRAME (frame, activities, stack) {
                fg_activity activity = fg_activity_at(activities, frame, stack);
                distance =
                    fmax(distance, fabs(share_of(one, activity) - share_of(other, activity)));
            }
        }
    }
    return distance;
}
