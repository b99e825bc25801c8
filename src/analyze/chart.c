/* Arranges a flame chart. A sample whose callers are not known would cut every box that was running
 * in two, and giving it its neighbours' callers would be a guess. So it is held back, and placed
 * when the last frame that it is known to have ends. */
#include "fg/analyze/chart.h"

#include "fg/analyze/frame_name.h"
#include "fg/profile/modes.h"

/* A stretch is brief if it is within either limit. A longer one is a phase of its own. */
#define BRIEF_SAMPLES 3
#define BRIEF_PERCENT_OF_TOWER 2

struct stack {
    fg_name *items;
    size_t count;
    size_t capacity;
};

struct run_list {
    size_t *items;
    size_t count;
    size_t capacity;
};

struct arranger {
    const struct fg_profile *profile;
    const struct fg_run *runs;
    size_t run_count;
    fg_node *towers; /* by node: its stack's first frame */
    fg_node *marks;  /* by node: its stack's outermost [truncated] or [unsampled], or FG_ROOT */
    bool *is_moved;  /* by run */
    struct run_list order;          /* the runs as they are drawn */
    FG_ARRAY(struct run_list) held; /* by the depth of their marks' callers */
};

/* Returns whether any stack has a mark. */
static bool find_towers_and_marks(struct arranger *arranger)
{
    const struct fg_profile *profile = arranger->profile;
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    size_t count = fg_profile_node_count(profile);
    fg_node *towers = arranger->towers = fg_allocate(count, sizeof(*towers));
    fg_node *marks = arranger->marks = fg_allocate(count, sizeof(*marks));
    bool has_marks = false;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        uint8_t role = roles[fg_profile_name(profile, node)];
        bool is_mark = role == FG_ROLE_TRUNCATED || role == FG_ROLE_UNSAMPLED;
        towers[node] = parent == FG_ROOT ? node : towers[parent];
        marks[node] = is_mark && marks[parent] == FG_ROOT ? node : marks[parent];
        has_marks |= is_mark;
    }
    return has_marks;
}

/* No fact says whether the first frames are threads. fg-record always names them. In other input, a
 * first frame that comes back is taken for a function, since a chart has each thread only once. */
static bool towers_are_threads(const struct arranger *arranger)
{
    const struct fg_profile *profile = arranger->profile;
    FG_AUTO_FREE bool *is_seen = fg_allocate(fg_profile_name_count(profile), sizeof(*is_seen));
    bool comes_back = false;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        if (arranger->towers[node] != node)
            continue;
        if (arranger->marks[node] == node)
            return false;
        comes_back |= is_seen[fg_profile_name(profile, node)];
        is_seen[fg_profile_name(profile, node)] = true;
    }
    const struct fg_facts *facts = fg_profile_facts(profile);
    return fg_facts_get(facts, "backend") || (fg_facts_get(facts, "unit") && !comes_back);
}

/* The usual weight of one sample. */
static fg_weight sample_weight(const struct fg_profile *profile)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    double samples_in_one = fg_seconds_of(facts, 1) * fg_facts_get_real(facts, "rate");
    if (samples_in_one > 0 && !fg_counts_samples(facts))
        return fg_nearest_weight(1 / samples_in_one);
    fg_weight samples;
    if (fg_facts_get_number(facts, "samples", &samples) && samples >= FG_WEIGHT_ONE)
        return fg_profile_total(profile, FG_AFTER) / (samples / FG_WEIGHT_ONE);
    return FG_WEIGHT_ONE;
}

static void read_stack(struct stack *stack, const struct fg_profile *profile, fg_node node)
{
    stack->count = fg_profile_depth(profile, node);
    FG_ARRAY_RESERVE(stack, stack->count);
    fg_profile_frames(profile, node, stack->items, stack->count);
}

static size_t shared_depth(const struct stack *a, const struct stack *b)
{
    size_t depth = 0;
    while (depth < a->count && depth < b->count && a->items[depth] == b->items[depth])
        depth++;
    return depth;
}

static void hold(struct arranger *arranger, size_t run, size_t depth)
{
    while (arranger->held.count <= depth)
        FG_ARRAY_PUSH(&arranger->held, (struct run_list){0});
    FG_ARRAY_PUSH(&arranger->held.items[depth], run);
    arranger->is_moved[run] = true;
}

/* Places the runs that are held at `depth` or deeper, the deepest first. */
static void release(struct arranger *arranger, size_t depth)
{
    while (arranger->held.count > depth) {
        struct run_list *list = &arranger->held.items[--arranger->held.count];
        for (size_t i = 0; i < list->count; i++)
            FG_ARRAY_PUSH(&arranger->order, list->items[i]);
        FG_ARRAY_FREE(list);
    }
}

/* Consecutive runs that have a mark under one caller, or else a single run with no mark. */
struct stretch {
    size_t end;
    fg_weight weight;
    bool is_marked;
    fg_node caller;
};

static struct stretch stretch_at(const struct arranger *arranger, size_t first)
{
    fg_node mark = arranger->marks[arranger->runs[first].node];
    struct stretch stretch = {first + 1, arranger->runs[first].weights[FG_AFTER], mark != FG_ROOT,
                              fg_profile_parent(arranger->profile, mark)};
    for (; stretch.is_marked && stretch.end < arranger->run_count; stretch.end++) {
        const struct fg_run *run = &arranger->runs[stretch.end];
        mark = arranger->marks[run->node];
        if (mark == FG_ROOT || fg_profile_parent(arranger->profile, mark) != stretch.caller)
            break;
        stretch.weight += run->weights[FG_AFTER];
    }
    return stretch;
}

/* By node, the weight of the tower that starts there; for the root, of them all. */
static fg_weight *weigh_towers(const struct arranger *arranger)
{
    fg_weight *weights = fg_allocate(fg_profile_node_count(arranger->profile), sizeof(*weights));
    for (size_t i = 0; i < arranger->run_count; i++)
        weights[arranger->towers[arranger->runs[i].node]] += arranger->runs[i].weights[FG_AFTER];
    weights[FG_ROOT] = fg_profile_total(arranger->profile, FG_AFTER);
    return weights;
}

/* Fills `order` and `is_moved`, and returns whether anything moved. */
static bool order_runs(struct arranger *arranger)
{
    const struct fg_profile *profile = arranger->profile;
    FG_AUTO_FREE fg_weight *tower_weights = weigh_towers(arranger);
    fg_weight few_samples = BRIEF_SAMPLES * sample_weight(profile);
    struct stack last = {0}; /* of the latest run that stays in place */
    struct stack own = {0};
    struct stack next = {0};
    bool has_moved = false;
    for (size_t i = 0; i < arranger->run_count;) {
        struct stretch stretch = stretch_at(arranger, i);
        fg_weight tower = tower_weights[arranger->towers[stretch.caller]];
        read_stack(&own, profile, arranger->runs[i].node);
        size_t depth = shared_depth(&last, &own);
        bool moves = stretch.is_marked && stretch.end < arranger->run_count &&
                     stretch.weight <= FG_MAX(few_samples, tower * BRIEF_PERCENT_OF_TOWER / 100) &&
                     depth == fg_profile_depth(profile, stretch.caller);
        if (moves) {
            read_stack(&next, profile, arranger->runs[stretch.end].node);
            moves = shared_depth(&last, &next) > depth;
        }
        if (moves) {
            has_moved = true;
            for (; i < stretch.end; i++)
                hold(arranger, i, depth);
            continue;
        }
        release(arranger, depth + 1);
        for (; i < stretch.end; i++)
            FG_ARRAY_PUSH(&arranger->order, i);
        read_stack(&last, profile, arranger->runs[i - 1].node);
    }
    release(arranger, 0);
    FG_ARRAY_FREE(&last);
    FG_ARRAY_FREE(&own);
    FG_ARRAY_FREE(&next);
    return has_moved;
}

static struct fg_profile *copy_in_order(const struct arranger *arranger)
{
    struct fg_profile *copy = fg_profile_create_like(arranger->profile);
    struct stack stack = {0};
    struct fg_error unused; /* the same stacks fitted before */
    for (size_t i = 0; i < arranger->order.count; i++) {
        const struct fg_run *run = &arranger->runs[arranger->order.items[i]];
        read_stack(&stack, arranger->profile, run->node);
        fg_node node = fg_profile_place(copy, stack.items, stack.count);
        for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
            fg_profile_add_self(copy, node, side, run->weights[side], &unused);
    }
    FG_ARRAY_FREE(&stack);
    return copy;
}

/* By run, the time at its start. */
static fg_weight *time_runs(const struct arranger *arranger)
{
    const struct fg_run *runs = arranger->runs;
    bool restarts = towers_are_threads(arranger);
    fg_weight *times = fg_allocate(arranger->run_count, sizeof(*times));
    for (size_t i = 1; i < arranger->run_count; i++)
        if (!restarts || arranger->towers[runs[i].node] == arranger->towers[runs[i - 1].node])
            times[i] = times[i - 1] + runs[i - 1].weights[FG_AFTER];
    return times;
}

static void add_segment(struct fg_time_segments *segments, struct fg_time_segment segment)
{
    struct fg_time_segment *last = segments->count > 0 ? &FG_ARRAY_LAST(segments) : NULL;
    if (last && last->start + last->length == segment.start &&
        last->time + last->length == segment.time)
        last->length += segment.length;
    else if (segment.length > 0)
        FG_ARRAY_PUSH(segments, segment);
}

struct fg_chart fg_chart_of(const struct fg_profile *profile)
{
    struct arranger arranger = {.profile = profile};
    arranger.runs = fg_profile_runs(profile, &arranger.run_count);
    arranger.is_moved = fg_allocate(arranger.run_count, sizeof(*arranger.is_moved));
    struct fg_chart chart = {0};
    if (find_towers_and_marks(&arranger) && order_runs(&arranger))
        chart.rearranged = copy_in_order(&arranger);

    FG_AUTO_FREE fg_weight *times = time_runs(&arranger);
    fg_weight start = 0;
    for (size_t place = 0; place < arranger.run_count; place++) {
        size_t i = chart.rearranged ? arranger.order.items[place] : place;
        fg_weight weight = arranger.runs[i].weights[FG_AFTER];
        if (arranger.is_moved[i])
            chart.moved_weight += weight;
        else
            add_segment(&chart.segments, (struct fg_time_segment){start, weight, times[i]});
        start += weight;
    }
    free(arranger.towers);
    free(arranger.marks);
    free(arranger.is_moved);
    FG_ARRAY_FREE(&arranger.order);
    FG_ARRAY_FREE(&arranger.held);
    return chart;
}
