/* Encodes the profile for the viewer, whose profile.js decodes it. Numbers are unsigned LEB128, and
 * lists are in columns, which compress better than records. In order:
 *
 *   features   as enum feature
 *   names      the length of their text, and the text, with LF between them; the last is OMITTED
 *              a byte for each name, with its role and flags
 *              the number of colours that a name has; for each, the reds, greens and blues
 *   tree       the number of nodes, and their names, in preorder
 *              for each but the root, how many frames return between the node before and it
 *   windows    their number, and for each its start and length in nanoseconds and its number of
 *              stacks; a profile that is not in windows has one
 *   stacks     the node at which each ends, as a zigzag difference from the one before
 *   paths      their number, their names, and how many extensions each has; none unless pruned
 *   segments   their number, on a flame chart's axis
 *   weights    the start, length and time of each segment
 *              by side, of each stack
 *              by side, each name's self, if the tree is pruned
 *              by column that the profile has, of each path */
#include "payload.h"

#include "fg/analyze/paths.h"
#include "fg/analyze/prune.h"
#include "fg/profile/windows.h"
#include "paint.h"
#include "xml.h"

/* A frame or a stack takes two to four bytes of the file. These limits keep their part of it to
 * about 2 MB, and a pass over all the frames to a few milliseconds of the viewer's time. */
#define MOST_WHOLE_FRAMES 400000
#define KEPT_FRAMES 200000
#define MOST_STACKS 400000

/* To have fewer stacks, neighbouring windows are joined, but not to fewer than this. */
#define FEWEST_WINDOWS 32

#define OMITTED "[omitted]"

/* JavaScript's numbers are exact up to here. */
#define LARGEST_EXACT_NUMBER ((fg_weight)1 << 53)

enum feature {
    IS_DIFFERENTIAL = 1,
    HAS_STATES = 2,
    IS_CHART = 4,
    IS_PRUNED = 8,
    NEEDS_BIGINTS = 16,
};

/* Beside an enum fg_role. */
enum name_flag {
    IS_KERNEL = 8,
    IS_HIGHLIGHTED = 16,
};
_Static_assert((int)FG_ROLE_RUNNABLE < (int)IS_KERNEL, "a role has three bits");

struct encoder {
    const struct fg_graph *graph;
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    const struct fg_wait *waits; /* by node, or NULL */
    const fg_weight *vanished;   /* likewise */
    size_t name_count;
    size_t side_count;
    struct fg_pruned pruned;
    fg_name *names;    /* by rank */
    uint32_t *indices; /* by node of the pruned tree: its place in preorder */

    struct fg_buffer bytes;
    FG_ARRAY(fg_weight) weights; /* written last, once their common divisor is known */
};

static void add_number(struct fg_buffer *bytes, fg_weight number)
{
    for (; number >= 0x80; number >>= 7)
        fg_buffer_add_byte(bytes, (char)(number | 0x80));
    fg_buffer_add_byte(bytes, (char)number);
}

static uint8_t flags_of(const struct fg_graph *graph, fg_name name)
{
    struct fg_span text = fg_profile_text(graph->profile, name);
    return (uint8_t)(fg_role_of(text) | (fg_is_in_kernel(text) ? IS_KERNEL : 0) |
                     (graph->matches && graph->matches[name] ? IS_HIGHLIGHTED : 0));
}

static void add_names(struct encoder *encoder)
{
    const struct fg_graph *graph = encoder->graph;
    struct fg_buffer *bytes = &encoder->bytes;
    size_t count = encoder->name_count;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        fg_add_legible(&text, fg_graph_text(graph, encoder->names[i]));
        fg_buffer_add_byte(&text, '\n');
    }
    fg_buffer_add_text(&text, OMITTED);
    add_number(bytes, text.count);
    fg_buffer_add(bytes, fg_buffer_span(&text));

    for (size_t i = 0; i < count; i++)
        fg_buffer_add_byte(bytes, (char)flags_of(graph, encoder->names[i]));
    fg_buffer_add_byte(bytes, FG_ROLE_UNNAMED);

    size_t colour_count = fg_colouring_of(graph)->colour_count;
    add_number(bytes, colour_count);
    FG_AUTO_FREE uint32_t *colours = fg_allocate(count + 1, sizeof(*colours));
    for (size_t variant = 0; variant < colour_count; variant++) {
        for (size_t i = 0; i < count; i++)
            colours[i] = fg_colour_of_name(graph, encoder->names[i], variant);
        for (int shift = 16; shift >= 0; shift -= 8)
            for (size_t i = 0; i <= count; i++)
                fg_buffer_add_byte(bytes, (char)(colours[i] >> shift));
    }
}

static void add_tree(struct encoder *encoder)
{
    const struct fg_profile *frames = encoder->pruned.frames;
    size_t count = fg_profile_node_count(frames);
    encoder->indices = fg_allocate(count, sizeof(*encoder->indices));
    add_number(&encoder->bytes, count);

    FG_AUTO_BUFFER struct fg_buffer returns = {0};
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(frames);
    FG_AUTO_TREE_ITERATOR struct fg_tree_iterator iterator = fg_tree_iterate(tree);
    uint32_t index = 0;
    uint32_t depth = 0;
    for (struct fg_tree_position visit; fg_tree_next(&iterator, &visit); depth = visit.depth) {
        fg_name name = fg_profile_name(frames, visit.node);
        add_number(&encoder->bytes, name < encoder->name_count ? fg_tree_rank(encoder->tree, name)
                                                               : encoder->name_count);
        if (visit.node != FG_ROOT)
            add_number(&returns, depth + 1 - visit.depth);
        encoder->indices[visit.node] = index++;
    }
    fg_buffer_add(&encoder->bytes, fg_buffer_span(&returns));
}

/* The stacks as they are written, in which `node` is a place in preorder. */
struct stack_list {
    FG_ARRAY(struct fg_run) runs;
    struct fg_buffer windows;

    /* Of the present window, by place in preorder; and the places that have weight. */
    fg_weight (*sums)[FG_SIDE_COUNT];
    FG_ARRAY(uint32_t) places;
};

static int compare_places(const void *a, const void *b)
{
    return FG_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void move_sums_to_runs(struct stack_list *list)
{
    FG_ARRAY_SORT(&list->places, compare_places);
    for (size_t i = 0; i < list->places.count; i++) {
        fg_weight *sums = list->sums[list->places.items[i]];
        FG_ARRAY_PUSH(&list->runs,
                      (struct fg_run){{sums[FG_AFTER], sums[FG_BEFORE]}, list->places.items[i]});
        sums[FG_AFTER] = sums[FG_BEFORE] = 0;
    }
    list->places.count = 0;
}

/* In time order a stack merges only with the one before, and otherwise with any of its window. */
static void add_stack(const struct encoder *encoder, struct stack_list *list, struct fg_run run)
{
    if (run.weights[FG_AFTER] == 0 && run.weights[FG_BEFORE] == 0)
        return;
    uint32_t place = encoder->indices[encoder->pruned.ends[run.node]];
    fg_weight *sums = list->sums[place];
    if (sums[FG_AFTER] == 0 && sums[FG_BEFORE] == 0) {
        if (fg_profile_is_time_ordered(encoder->profile))
            move_sums_to_runs(list);
        FG_ARRAY_PUSH(&list->places, place);
    }
    sums[FG_AFTER] += run.weights[FG_AFTER];
    sums[FG_BEFORE] += run.weights[FG_BEFORE];
}

static void end_window(struct stack_list *list, uint64_t start, uint64_t end, size_t first_run)
{
    move_sums_to_runs(list);
    add_number(&list->windows, start);
    add_number(&list->windows, end - start);
    add_number(&list->windows, list->runs.count - first_run);
}

/* Lists the stacks afresh, with every `step` windows joined into one. */
static void list_windows(const struct encoder *encoder, struct stack_list *list, size_t step)
{
    size_t count = 0;
    const struct fg_window *windows = fg_profile_windows(encoder->profile, &count);
    list->runs.count = list->windows.count = 0;
    add_number(&list->windows, (count + step - 1) / step);
    for (size_t first = 0; first < count; first += step) {
        const struct fg_window *last = &windows[FG_MIN(first + step, count) - 1];
        for (const struct fg_window *window = &windows[first]; window <= last; window++)
            for (size_t i = 0; i < window->run_count; i++)
                add_stack(encoder, list, window->runs[i]);
        end_window(list, windows[first].start, last->start + last->length, list->runs.count);
    }
}

static void list_stacks(const struct encoder *encoder, struct stack_list *list)
{
    size_t window_count = 0;
    fg_profile_windows(encoder->profile, &window_count);
    if (window_count == 0) {
        for (size_t i = 0; i < fg_profile_stack_count(encoder->profile); i++)
            add_stack(encoder, list, fg_profile_stack(encoder->profile, i));
        add_number(&list->windows, 1);
        end_window(list, 0, 0, 0);
        return;
    }
    size_t step = 1;
    do {
        list_windows(encoder, list, step);
        step *= 2;
    } while (list->runs.count > MOST_STACKS && window_count / step >= FEWEST_WINDOWS &&
             encoder->graph->minimum_width > 0);
}

static void add_stacks(struct encoder *encoder)
{
    size_t node_count = fg_profile_node_count(encoder->pruned.frames);
    struct stack_list list = {.sums = fg_allocate(node_count, sizeof(*list.sums))};
    list_stacks(encoder, &list);
    fg_buffer_add(&encoder->bytes, fg_buffer_span(&list.windows));
    for (size_t i = 0; i < list.runs.count; i++) {
        uint64_t place = list.runs.items[i].node;
        uint64_t last = i > 0 ? list.runs.items[i - 1].node : 0;
        add_number(&encoder->bytes, place >= last ? 2 * (place - last) : 2 * (last - place) - 1);
    }
    for (size_t side = 0; side < encoder->side_count; side++)
        for (size_t i = 0; i < list.runs.count; i++)
            FG_ARRAY_PUSH(&encoder->weights, list.runs.items[i].weights[side]);
    FG_ARRAY_FREE(&list.runs);
    FG_ARRAY_FREE(&list.places);
    fg_buffer_deinit(&list.windows);
    free(list.sums);
}

static void add_exact_weights(struct encoder *encoder)
{
    for (enum fg_side side = 0; side < encoder->side_count; side++) {
        FG_AUTO_FREE fg_weight *self = fg_self_weights_of(encoder->profile, side);
        for (size_t i = 0; i < encoder->name_count; i++)
            FG_ARRAY_PUSH(&encoder->weights, self[encoder->names[i]]);
    }
    struct fg_paths paths = fg_find_paths(encoder->profile, encoder->tree, encoder->waits,
                                          encoder->vanished, encoder->pruned.is_kept);
    add_number(&encoder->bytes, paths.count);
    for (size_t i = 0; i < paths.count; i++)
        add_number(&encoder->bytes, fg_tree_rank(encoder->tree, paths.items[i].name));
    for (size_t i = 0; i < paths.count; i++)
        add_number(&encoder->bytes, paths.items[i].longer_count);
    for (enum fg_column column = 0; column < FG_COLUMN_COUNT; column++) {
        bool is_present = column >= FG_COLUMN_BLOCKED ? encoder->graph->waits != NULL
                                                      : column == 0 || encoder->side_count > 1;
        for (size_t i = 0; is_present && i < paths.count; i++)
            FG_ARRAY_PUSH(&encoder->weights, paths.items[i].weights[column]);
    }
    FG_ARRAY_FREE(&paths);
}

static fg_weight thinnest_box(const struct fg_graph *graph, enum fg_pane_kind kind)
{
    const struct fg_pane *pane = &graph->panes[kind];
    if (pane->span == 0)
        return FG_WEIGHT_LIMIT;
    fg_weight weight = (fg_weight)((double)pane->span * (graph->minimum_width / pane->width));
    return graph->minimum_width > 0 ? FG_MAX(weight, 1) : 0;
}

/* Every frame that has a static box is kept, and with --minwidth=0 that is all of them. */
static struct fg_prune_limits limits_of(const struct fg_graph *graph)
{
    struct fg_prune_limits limits = {MOST_WHOLE_FRAMES, KEPT_FRAMES,
                                     thinnest_box(graph, FG_PANE_MAIN),
                                     thinnest_box(graph, FG_PANE_VANISHED)};
    size_t window_count = 0;
    fg_profile_windows(graph->callers_first, &window_count);
    /* A frame's weight is then written once for each window that has it. */
    if (window_count > 1)
        limits.kept /= 2;
    return limits;
}

static fg_weight common_divisor(const fg_weight *weights, size_t count)
{
    fg_weight divisor = 0;
    for (size_t i = 0; i < count; i++) {
        fg_weight other = weights[i];
        while (divisor > 0) {
            fg_weight remainder = other % divisor;
            other = divisor;
            divisor = remainder;
        }
        divisor = other;
    }
    return divisor;
}

static unsigned features_of(const struct encoder *encoder, fg_weight quantum)
{
    const struct fg_profile *profile = encoder->profile;
    fg_weight sum = fg_profile_total(profile, FG_AFTER) + fg_profile_total(profile, FG_BEFORE);
    return (fg_profile_is_differential(profile) ? IS_DIFFERENTIAL : 0) |
           (encoder->graph->waits ? HAS_STATES : 0) |
           (fg_profile_is_time_ordered(profile) ? IS_CHART : 0) |
           (encoder->pruned.is_whole ? 0 : IS_PRUNED) |
           (sum / quantum > LARGEST_EXACT_NUMBER ? NEEDS_BIGINTS : 0);
}

fg_weight fg_payload_add(struct fg_buffer *bytes, const struct fg_graph *graph)
{
    const struct fg_profile *profile = graph->callers_first;
    const struct fg_tree *tree = graph->callers_tree;
    /* The graph's own are by the nodes of the profile that it draws. */
    FG_AUTO_FREE struct fg_wait *waits = graph->is_reversed ? fg_waits_of(profile) : NULL;
    FG_AUTO_FREE fg_weight *vanished = graph->is_reversed ? fg_vanished_of(profile, tree) : NULL;
    struct encoder encoder = {
        .graph = graph,
        .profile = profile,
        .tree = tree,
        .waits = graph->is_reversed ? waits : graph->waits,
        .vanished = graph->is_reversed ? vanished : graph->vanished,
        .name_count = fg_profile_name_count(profile),
        .side_count = fg_profile_is_differential(profile) ? FG_SIDE_COUNT : 1,
    };
    encoder.pruned = fg_prune(profile, tree, encoder.vanished, limits_of(graph));
    encoder.names = fg_allocate(encoder.name_count, sizeof(*encoder.names));
    for (fg_name name = 0; name < encoder.name_count; name++)
        encoder.names[fg_tree_rank(encoder.tree, name)] = name;

    const struct fg_time_segments *segments = &graph->axis.segments;
    for (size_t i = 0; i < segments->count; i++) {
        FG_ARRAY_PUSH(&encoder.weights, segments->items[i].start);
        FG_ARRAY_PUSH(&encoder.weights, segments->items[i].length);
        FG_ARRAY_PUSH(&encoder.weights, segments->items[i].time);
    }
    add_names(&encoder);
    add_tree(&encoder);
    add_stacks(&encoder);
    if (encoder.pruned.is_whole)
        add_number(&encoder.bytes, 0);
    else
        add_exact_weights(&encoder);
    add_number(&encoder.bytes, segments->count);

    fg_weight quantum = FG_MAX(common_divisor(encoder.weights.items, encoder.weights.count), 1);
    add_number(bytes, features_of(&encoder, quantum));
    fg_buffer_add(bytes, fg_buffer_span(&encoder.bytes));
    for (size_t i = 0; i < encoder.weights.count; i++)
        add_number(bytes, encoder.weights.items[i] / quantum);

    FG_ARRAY_FREE(&encoder.weights);
    fg_buffer_deinit(&encoder.bytes);
    free(encoder.indices);
    free(encoder.names);
    fg_pruned_deinit(&encoder.pruned);
    return quantum;
}
