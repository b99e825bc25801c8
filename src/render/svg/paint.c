/* Colours each box by its name, by the thread's state or by its change, and builds the legend's
 * key. */
#include "paint.h"

#define GROWTH 0xf0594aU
#define SHRINKAGE 0x5a9bf0U
#define REMAINING_CALLER 0xffffffU
#define SEPARATOR 0xaaa49cU

/* So that the smallest change can still be told from none. */
#define FAINTEST_CHANGE 0.12

/* How far towards white a frame fades when others are highlighted. */
#define FADING 0.55

enum {
    RUNNING,
    RUNNABLE,
    BLOCKED,
    STATE_COUNT,
    WAKER = STATE_COUNT, /* no state, but a colour beside theirs */
};

static const struct {
    enum fg_ramp ramp;
    const char *meaning;
} states[] = {
    [RUNNING] = {FG_RAMP_WARM, "on a CPU"},
    [RUNNABLE] = {FG_RAMP_PURPLE, "waiting for a CPU"},
    [BLOCKED] = {FG_RAMP_BLUE, "blocked"},
    [WAKER] = {FG_RAMP_GREEN, "the waker, from its leaf at -- to its thread"},
};

/* The name alone picks the shade, so a function looks the same in every picture. */
static uint32_t shade_of_name(const struct fg_graph *graph, fg_name name, uint64_t seed)
{
    uint32_t hash = fg_hash_span(fg_graph_title(graph, name));
    return graph->options->is_random ? hash ^ fg_hash_number(seed) : hash;
}

static uint32_t shade_of(const struct fg_graph *graph, const struct fg_box *box)
{
    return shade_of_name(graph, fg_profile_name(graph->profile, box->node),
                         (uint64_t)box->start + box->depth);
}

static struct fg_paint plain(uint32_t colour)
{
    return (struct fg_paint){{{colour, 1}}, 1};
}

static void divide(const struct fg_graph *graph, fg_weight total, struct fg_wait wait,
                   fg_weight parts[STATE_COUNT])
{
    parts[RUNNABLE] = wait.runnable;
    parts[BLOCKED] = wait.blocked;
    /* In an off-CPU profile, a stack with no state was not running either. */
    parts[RUNNING] = 0;
    parts[graph->is_off_cpu ? BLOCKED : RUNNING] += total - fg_wait_total(wait);
}

static struct fg_paint paint_states(const struct fg_graph *graph, fg_weight total,
                                    struct fg_wait wait, uint32_t shade)
{
    struct fg_paint paint = {0};
    fg_weight parts[STATE_COUNT];
    divide(graph, total, wait, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            paint.bands[paint.count++] = (struct fg_band){fg_ramp_colour(states[state].ramp, shade),
                                                          (double)parts[state] / (double)total};
    return paint;
}

uint32_t fg_colour_of_change(const struct fg_graph *graph, bool is_growth)
{
    return is_growth != graph->options->is_negated ? GROWTH : SHRINKAGE;
}

/* The saturation is the share of the frame that was added or removed. In the vanished pane, callers
 * that still exist are white. */
static uint32_t colour_by_change(const struct fg_graph *graph, const struct fg_box *box)
{
    fg_weight before = fg_tree_total(graph->tree, box->node, FG_BEFORE);
    fg_weight after = fg_tree_total(graph->tree, box->node, FG_AFTER);
    if (box->pane == FG_PANE_VANISHED && after > 0)
        return REMAINING_CALLER;
    if (before == after)
        return FG_COLOUR_UNCHANGED;
    double share = 1 - (double)FG_MIN(before, after) / (double)FG_MAX(before, after);
    return fg_blend(FG_COLOUR_UNCHANGED, fg_colour_of_change(graph, after > before),
                    FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * share);
}

static size_t class_of(const struct fg_graph *graph, fg_node node)
{
    return graph->palette.by_node ? graph->palette.by_node[node]
                                  : graph->palette.by_name[fg_profile_name(graph->profile, node)];
}

static uint32_t colour_by_palette(const struct fg_graph *graph, fg_name name, size_t class,
                                  uint32_t shade)
{
    uint32_t colour = fg_ramp_colour(graph->palette.classes[class].ramp, shade);
    bool is_unnamed = fg_role_of(fg_profile_text(graph->profile, name)) == FG_ROLE_UNNAMED;
    return is_unnamed ? fg_blend(colour, FG_COLOUR_NEUTRAL, 0.75) : colour;
}

static uint32_t colour_by_name(const struct fg_graph *graph, fg_name name, size_t class,
                               uint32_t shade)
{
    struct fg_span text = fg_profile_text(graph->profile, name);
    if (text.length == 0 || !fg_role_is_code(fg_role_of(text)))
        return FG_COLOUR_NEUTRAL;
    uint32_t id;
    if (fg_strings_find(&graph->kept_colours.names, text, &id))
        return graph->kept_colours.colours.items[id];
    return colour_by_palette(graph, name, class, shade);
}

const struct fg_colouring *fg_colouring_of(const struct fg_graph *graph)
{
    static const struct fg_colouring by_change = {"change", 1},
                                     by_state = {"state", FG_COUNT(states)},
                                     by_thread = {"waker", 2}, at_random = {"random", 4},
                                     by_name = {"name", 1};
    if (fg_profile_is_differential(graph->profile))
        return &by_change;
    if (graph->colours_by_state)
        return &by_state;
    return graph->palette.by_node ? &by_thread : graph->options->is_random ? &at_random : &by_name;
}

uint32_t fg_colour_of_name(const struct fg_graph *graph, fg_name name, size_t variant)
{
    if (fg_role_of(fg_profile_text(graph->profile, name)) == FG_ROLE_SEPARATOR)
        return SEPARATOR;
    if (fg_profile_is_differential(graph->profile))
        return FG_COLOUR_UNCHANGED;
    uint32_t shade = shade_of_name(graph, name, variant);
    if (graph->colours_by_state)
        return fg_ramp_colour(states[variant].ramp, shade);
    return colour_by_name(graph, name,
                          graph->palette.by_node ? variant : graph->palette.by_name[name], shade);
}

/* Marks have colours of their own, and a highlight goes over all. */
static struct fg_paint finish_paint(const struct fg_graph *graph, fg_name name,
                                    struct fg_paint paint)
{
    enum fg_role role = fg_role_of(fg_profile_text(graph->profile, name));
    if (role == FG_ROLE_TRUNCATED || role == FG_ROLE_UNSAMPLED)
        paint = plain(FG_COLOUR_HATCHED);
    if (role == FG_ROLE_SEPARATOR)
        paint = plain(SEPARATOR);
    const bool *matches = graph->matches;
    for (size_t i = 0; matches && i < paint.count; i++)
        if (paint.bands[i].colour != FG_COLOUR_HATCHED)
            paint.bands[i].colour = fg_blend(paint.bands[i].colour, 0xffffff, FADING);
    if (matches && matches[name])
        paint = plain(FG_COLOUR_MATCH);
    paint.is_italic = role != FG_ROLE_FUNCTION;
    return paint;
}

struct fg_paint fg_paint_box(const struct fg_graph *graph, const struct fg_box *box)
{
    fg_name name = fg_profile_name(graph->profile, box->node);
    uint32_t shade = shade_of(graph, box);
    struct fg_paint paint;
    if (graph->colours_by_state && fg_graph_is_waker(graph, box->node))
        paint = plain(fg_ramp_colour(states[WAKER].ramp, shade));
    else if (graph->colours_by_state)
        paint = paint_states(graph, fg_tree_total(graph->tree, box->node, FG_AFTER),
                             graph->waits[box->node], shade);
    else if (fg_profile_is_differential(graph->profile))
        paint = plain(colour_by_change(graph, box));
    else
        paint = plain(colour_by_name(graph, name, class_of(graph, box->node), shade));
    return finish_paint(graph, name, paint);
}

struct fg_paint fg_paint_function(const struct fg_graph *graph, fg_name name,
                                  const fg_weight weights[FG_SIDE_COUNT], struct fg_wait wait)
{
    uint32_t shade = shade_of_name(graph, name, 0);
    struct fg_paint paint;
    if (graph->colours_by_state) /* in the key's own shades */
        paint = paint_states(graph, weights[FG_AFTER], wait, 0);
    else if (fg_profile_is_differential(graph->profile))
        paint = plain(fg_colour_of_change(graph, weights[FG_AFTER] > weights[FG_BEFORE]));
    else
        paint = plain(colour_by_name(graph, name, graph->palette.by_name[name], shade));
    return finish_paint(graph, name, paint);
}

static void add_swatch(struct fg_graph *graph, uint32_t colour, struct fg_span meaning)
{
    if (graph->matches && colour != FG_COLOUR_MATCH)
        colour = fg_blend(colour, 0xffffff, FADING);
    FG_ARRAY_PUSH(&graph->swatches, (struct fg_swatch){colour, meaning});
}

static void explain_change(struct fg_graph *graph)
{
    graph->colour_summary = "colour is deeper as more of the frame came or went";
    add_swatch(graph, fg_colour_of_change(graph, true), fg_span_of("grew"));
    add_swatch(graph, FG_COLOUR_UNCHANGED, fg_span_of("same"));
    add_swatch(graph, fg_colour_of_change(graph, false), fg_span_of("shrank"));
    for (size_t i = 0; i < graph->boxes.count; i++) {
        if (colour_by_change(graph, &graph->boxes.items[i]) == REMAINING_CALLER) {
            add_swatch(graph, REMAINING_CALLER, fg_span_of("remains, on a stack that is gone"));
            break;
        }
    }
}

static void explain_states(struct fg_graph *graph)
{
    graph->colour_summary = "each box is divided by state";
    fg_weight parts[STATE_COUNT];
    divide(graph, fg_profile_total(graph->profile, FG_AFTER), graph->waits[FG_ROOT], parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            add_swatch(graph, fg_ramp_colour(states[state].ramp, 0),
                       fg_span_of(states[state].meaning));
    if (graph->is_waker)
        add_swatch(graph, fg_ramp_colour(states[WAKER].ramp, 0), fg_span_of(states[WAKER].meaning));
}

static void explain_palette(struct fg_graph *graph)
{
    const struct fg_palette *palette = &graph->palette;
    bool is_drawn[FG_CLASS_LIMIT] = {0};
    for (size_t i = 1; i < graph->boxes.count; i++)
        is_drawn[class_of(graph, graph->boxes.items[i].node)] = true;
    graph->colour_summary = palette->summary;
    for (size_t i = 0; i < FG_CLASS_LIMIT; i++)
        if (is_drawn[i] && palette->classes[i].meaning.length > 0)
            add_swatch(graph, fg_ramp_colour(palette->classes[i].ramp, 0),
                       palette->classes[i].meaning);
}

/* The file's colours may have come from any palette, and then the key would be wrong. */
static bool keep_colours(struct fg_graph *graph, struct fg_error *error)
{
    const char *path = graph->options->palette_file;
    if (!fg_palette_map_read(&graph->kept_colours, path, error))
        return false;

    for (size_t i = 1; i < graph->boxes.count; i++) {
        const struct fg_box *box = &graph->boxes.items[i];
        struct fg_span name = fg_node_text(graph->profile, box->node);
        if (!fg_role_is_code(fg_role_of(name)))
            continue;
        fg_name id = fg_profile_name(graph->profile, box->node);
        size_t class = class_of(graph, box->node);
        uint32_t colour = colour_by_palette(graph, id, class, shade_of(graph, box));
        fg_palette_map_add(&graph->kept_colours, name, colour);
        if (colour_by_name(graph, id, class, shade_of(graph, box)) != colour) {
            graph->swatches.count = 0;
            graph->colour_summary = "colours are kept from earlier pictures";
        }
    }
    return fg_palette_map_write(&graph->kept_colours, path, error);
}

/* A name matches as the input has it, or as it is shown. The root's, the first, never does. */
static bool find_matches(struct fg_graph *graph, struct fg_error *error)
{
    struct fg_pattern *pattern = graph->options->highlight;
    size_t count = fg_profile_name_count(graph->profile);
    bool *matches = graph->matches = fg_allocate(count, sizeof(*matches));
    for (fg_name name = 1; name < count; name++) {
        struct fg_span text = fg_profile_text(graph->profile, name);
        struct fg_span label = fg_graph_label(graph, name);
        if (!fg_pattern_match(pattern, text, &matches[name], error))
            return false;
        if (!matches[name] && !fg_span_equals(label, text) &&
            !fg_pattern_match(pattern, label, &matches[name], error))
            return false;
    }
    return true;
}

static void explain_highlight(struct fg_graph *graph, const struct fg_log *log)
{
    const struct fg_profile *profile = graph->profile;
    const char *pattern = fg_pattern_text(graph->options->highlight);
    enum fg_side side = fg_profile_total(profile, FG_AFTER) > 0 ? FG_AFTER : FG_BEFORE;
    fg_weight weight = fg_weight_through(profile, graph->matches, side);
    if (!memchr(graph->matches, true, fg_profile_name_count(profile)))
        fg_log(log, "--highlight: no frame matches '%s'", pattern);
    fg_add_share(&graph->match_text, weight,
                 FG_MAX(fg_profile_total(profile, side), graph->options->total));
    fg_buffer_printf(&graph->match_text, " in or under %s", pattern);
    add_swatch(graph, FG_COLOUR_MATCH, fg_buffer_span(&graph->match_text));
}

bool fg_choose_colours(struct fg_graph *graph, const struct fg_log *log, struct fg_error *error)
{
    const struct fg_svg_options *options = graph->options;
    if (options->highlight && !find_matches(graph, error))
        return false;
    if (fg_profile_is_differential(graph->profile)) {
        explain_change(graph);
    } else if (graph->waits && !options->palette && !options->palette_file) {
        graph->colours_by_state = true;
        explain_states(graph);
    } else {
        const char *usual = graph->is_off_cpu ? "io" : "hot";
        fg_palette_init(&graph->palette, options->palette ? options->palette : usual,
                        graph->profile, graph->tree, log);
        explain_palette(graph);
        if (options->palette_file && !keep_colours(graph, error))
            return false;
    }
    if (options->highlight)
        explain_highlight(graph, log);
    return true;
}
