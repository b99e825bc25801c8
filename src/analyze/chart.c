/* Arranges a flame chart. A sample whose callers are not known would cut every box that was running
 * in two, and giving it its neighbours' callers would be a guess. So it is held back, and placed
 * when the last frame that it is known to have ends. */
#include "fg/analyze/chart.h"

#include "fg/analyze/frame_name.h"
#include "fg/profile/modes.h"

/* A stretch is brief if it is within either limit. A longer one is a phase of its own. */
#define BRIEF_SAMPLES 3
#define BRIEF_PERCENT_OF_TOWER 2

struct run_list {
    size_t *items;
    size_t count;
    size_t capacity;
};

struct arranger {
    const struct fg_profile *profile;
    const struct fg_run *runs;
    size_t run_count;
    fg_node *towers;  /* by node: its stack's first frame */
    fg_node *marks;   /* by node: its stack's outermost [truncated] or [unsampled], or FG_ROOT */
    uint32_t *depths; /* by node */
    size_t deepest;
    bool *is_moved;                 /* by run */
    struct run_list order;          /* the runs as they are drawn */
    FG_ARRAY(struct run_list) held; /* by the depth of their marks' callers */
};

/* Returns whether any stack has a mark. */
static bool classify_nodes(struct arranger *arranger)
{
    const struct fg_profile *profile = arranger->profile;
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    size_t count = fg_profile_node_count(profile);
    fg_node *towers = arranger->towers = fg_allocate(count, sizeof(*towers));
    fg_node *marks = arranger->marks = fg_allocate(count, sizeof(*marks));
    uint32_t *depths = arranger->depths = fg_allocate(count, sizeof(*depths));
    bool has_marks = false;
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        fg_node parent = fg_profile_parent(profile, node);
        uint8_t role = roles[fg_profile_name(profile, node)];
        bool is_mark = role == FG_ROLE_TRUNCATED || role == FG_ROLE_UNSAMPLED;
        towers[node] = parent == FG_ROOT ? node : towers[parent];
        marks[node] = is_mark && marks[parent] == FG_ROOT ? node : marks[parent];
        depths[node] = depths[parent] + 1;
        arranger->deepest = FG_MAX(arranger->deepest, (size_t)depths[node]);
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

/* The number of frames at the start of two stacks that have the same names. */
static size_t shared_depth(const struct arranger *arranger, fg_node a, fg_node b)
{
    const struct fg_profile *profile = arranger->profile;
    const uint32_t *depths = arranger->depths;
    while (depths[a] > depths[b])
        a = fg_profile_parent(profile, a);
    while (depths[b] > depths[a])
        b = fg_profile_parent(profile, b);
    size_t depth = depths[a];
    for (; a != b; a = fg_profile_parent(profile, a), b = fg_profile_parent(profile, b))
        if (fg_profile_name(profile, a) != fg_profile_name(profile, b))
            depth = depths[a] - 1;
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

/* The weight of the tower that holds run `first`, from that run on. */
static fg_weight weigh_tower(const struct arranger *arranger, size_t first)
{
    const struct fg_run *runs = arranger->runs;
    fg_node tower = arranger->towers[runs[first].node];
    fg_weight weight = 0;
    for (size_t i = first; i < arranger->run_count && arranger->towers[runs[i].node] == tower; i++)
        weight += runs[i].weights[FG_AFTER];
    return weight;
}

/* Fills `order` and `is_moved`, and returns whether anything moved. */
static bool order_runs(struct arranger *arranger)
{
    const struct fg_run *runs = arranger->runs;
    fg_weight few_samples = BRIEF_SAMPLES * sample_weight(arranger->profile);
    fg_weight total = fg_profile_total(arranger->profile, FG_AFTER);
    fg_weight tower_weight = 0;
    fg_node last = FG_ROOT; /* of the latest run that stays in place */
    bool has_moved = false;
    for (size_t i = 0; i < arranger->run_count;) {
        if (i == 0 || arranger->towers[runs[i].node] != arranger->towers[runs[i - 1].node])
            tower_weight = weigh_tower(arranger, i);
        struct stretch stretch = stretch_at(arranger, i);
        fg_weight whole = stretch.caller == FG_ROOT ? total : tower_weight;
        size_t depth = shared_depth(arranger, last, runs[i].node);
        if (stretch.is_marked && stretch.end < arranger->run_count &&
            stretch.weight <= FG_MAX(few_samples, whole * BRIEF_PERCENT_OF_TOWER / 100) &&
            depth == arranger->depths[stretch.caller] &&
            shared_depth(arranger, last, runs[stretch.end].node) > depth) {
            has_moved = true;
            for (; i < stretch.end; i++)
                hold(arranger, i, depth);
            continue;
        }
        release(arranger, depth + 1);
        for (; i < stretch.end; i++)
            FG_ARRAY_PUSH(&arranger->order, i);
        last = runs[i - 1].node;
    }
    release(arranger, 0);
    return has_moved;
}

static struct fg_profile *copy_in_order(const struct arranger *arranger)
{
    const struct fg_profile *profile = arranger->profile;
    struct fg_profile *copy = fg_profile_create_like(profile);
    /* Both by depth, for the stack last copied. */
    FG_AUTO_FREE fg_name *names = fg_allocate(arranger->deepest + 1, sizeof(*names));
    FG_AUTO_FREE fg_node *copies = fg_allocate(arranger->deepest + 1, sizeof(*copies));
    struct fg_error unused; /* the same stacks fitted before */
    const size_t *order = arranger->order.items;
    for (size_t i = 0; i < arranger->order.count; i++) {
        const struct fg_run *run = &arranger->runs[order[i]];
        size_t depth = arranger->depths[run->node];
        /* Ids rise with time, so a run shares with the one before it the frames that are no newer
         * than that one's end. */
        fg_node newest_shared = i > 0 && order[i] == order[i - 1] + 1 ? run[-1].node : FG_ROOT;
        size_t level = depth;
        for (fg_node node = run->node; node > newest_shared;
             node = fg_profile_parent(profile, node))
            names[level--] = fg_profile_name(profile, node);
        for (; level < depth; level++)
            copies[level + 1] = fg_profile_child(copy, copies[level], names[level + 1]);
        for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
            fg_profile_add_self(copy, copies[depth], side, run->weights[side], &unused);
    }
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
    if (classify_nodes(&arranger) && order_runs(&arranger))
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
    free(arranger.depths);
    free(arranger.is_moved);
    FG_ARRAY_FREE(&arranger.order);
    FG_ARRAY_FREE(&arranger.held);
    return chart;
}
