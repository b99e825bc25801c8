/* Colours each box by its name, by the thread's state or by its change, and builds the legend's
 * key. */
#include <errno.h>
#include <inttypes.h>

#include "fg/base/input.h"
#include "fg/base/number.h"
#include "graph.h"
#include "palette.h"

#define GROWTH 0xf0594aU
#define SHRINKAGE 0x5a9bf0U
#define UNCHANGED 0xebe7e0U
#define REMAINING_CALLER 0xffffffU
#define MATCH 0xe86ae0U
#define SEPARATOR 0xaaa49cU

/* So that the smallest change can still be told from none. */
#define FAINTEST_CHANGE 0.12

/* How far towards white a frame fades when others are highlighted. */
#define FADING 0.55

enum colouring {
    BY_NAME,
    BY_STATE,
    BY_CHANGE,
};

/* The file of --cp, shared with flamegraph.pl: a line "NAME->rgb(R,G,B)" for each frame's name. */
struct palette_map {
    struct fg_strings names;
    FG_ARRAY(uint32_t) colours; /* by the id of the name */
};

#define ARROW "->rgb"

/* Gives `name` this colour, unless it has one. */
static void palette_map_add(struct palette_map *file, struct fg_span name, uint32_t colour)
{
    if (fg_strings_intern(&file->names, name) == file->colours.count)
        FG_ARRAY_PUSH(&file->colours, colour);
}

static bool parse_line(struct fg_span line, struct fg_span *name, uint32_t *colour)
{
    const char *open = fg_span_find_last(line, '(');
    if (!open || fg_span_find(line, ")\r") || !fg_span_ends_with(line, ")"))
        return false;
    *name = fg_span_between(line.bytes, open);
    if (!fg_span_ends_with(*name, ARROW))
        return false;
    name->length -= strlen(ARROW);

    struct fg_span numbers = fg_span_between(open + 1, line.bytes + line.length - 1);
    *colour = 0;
    for (int part = 0; part < 3; part++) {
        uint64_t number;
        if (!fg_parse_decimal(fg_span_trim(fg_span_split(&numbers, ',')), &number) || number > 0xff)
            return false;
        *colour = *colour << 8 | (uint32_t)number;
    }
    return numbers.length == 0;
}

/* A missing file is empty. A bad line is an error, so that writing the file again loses nothing. */
static bool palette_map_read(struct palette_map *file, const char *path, struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, NULL, error);
    if (!input)
        return error->number == ENOENT;
    struct fg_span line;
    enum fg_read status;
    while ((status = fg_input_line(input, &line, error)) == FG_READ_MORE) {
        while (line.length > 0 && fg_is_blank(line.bytes[line.length - 1]))
            line.length--;
        struct fg_span name;
        uint32_t colour;
        if (parse_line(line, &name, &colour))
            palette_map_add(file, name, colour);
        else if (line.length > 0)
            return fg_fail(
                error, "%s:%" PRIu64 ": this is not NAME->rgb(R,G,B); correct or remove the line",
                path, fg_input_line_number(input));
    }
    return status == FG_READ_END;
}

static bool palette_map_write(const struct palette_map *file, const char *path,
                              struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(path, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    for (uint32_t id = 0; id < file->colours.count; id++) {
        uint32_t colour = file->colours.items[id];
        fg_output_write(output, fg_strings_get(&file->names, id));
        fg_buffer_printf(fg_output_buffer(output), ARROW "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")\n",
                         colour >> 16, colour >> 8 & 0xff, colour & 0xff);
    }
    return fg_output_finish(output, error);
}

static bool palette_map_find(const struct palette_map *file, struct fg_span name, uint32_t *colour)
{
    uint32_t id;
    if (!fg_strings_find(&file->names, name, &id))
        return false;
    *colour = file->colours.items[id];
    return true;
}

struct fg_painter {
    enum colouring method;
    struct fg_palette palette;
    struct palette_map kept;
    bool *matches; /* by name; NULL if nothing is highlighted */
    struct fg_buffer match_text;
    struct fg_colour_key key;
};

enum {
    RUNNING,
    RUNNABLE,
    BLOCKED,
    STATE_COUNT,
};

static const struct {
    enum fg_ramp ramp;
    const char *meaning;
} states[STATE_COUNT] = {
    [RUNNING] = {FG_RAMP_WARM, "on a CPU"},
    [RUNNABLE] = {FG_RAMP_PURPLE, "waiting for a CPU"},
    [BLOCKED] = {FG_RAMP_BLUE, "blocked"},
};

/* The name alone picks the shade, so a function looks the same in every picture. */
static uint32_t shade_of(const struct fg_graph *graph, const struct fg_box *box)
{
    uint32_t hash = fg_hash_span(fg_graph_name(graph, box->node));
    if (graph->options->is_random)
        hash ^= fg_hash_number((uint64_t)box->start + box->depth);
    return hash;
}

static struct fg_paint plain(uint32_t colour)
{
    return (struct fg_paint){{{colour, 1}}, 1};
}

/* Divides the node's total among the states, and returns that total. */
static fg_weight divide(const struct fg_graph *graph, fg_node node, fg_weight parts[STATE_COUNT])
{
    fg_weight total = fg_tree_total(graph->tree, node, FG_AFTER);
    parts[RUNNABLE] = graph->waits[node].runnable;
    parts[BLOCKED] = graph->waits[node].blocked;
    /* In an off-CPU profile, a stack with no state was not running either. */
    parts[RUNNING] = 0;
    parts[graph->is_off_cpu ? BLOCKED : RUNNING] += total - parts[RUNNABLE] - parts[BLOCKED];
    return total;
}

static struct fg_paint paint_states(const struct fg_graph *graph, const struct fg_box *box)
{
    struct fg_paint paint = {0};
    fg_weight parts[STATE_COUNT];
    fg_weight total = divide(graph, box->node, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            paint.bands[paint.count++] =
                (struct fg_band){fg_ramp_colour(states[state].ramp, shade_of(graph, box)),
                                 (double)parts[state] / (double)total};
    return paint;
}

static uint32_t change_colour(const struct fg_graph *graph, bool is_growth)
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
        return UNCHANGED;
    double share = 1 - (double)FG_MIN(before, after) / (double)FG_MAX(before, after);
    return fg_blend(UNCHANGED, change_colour(graph, after > before),
                    FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * share);
}

static uint32_t colour_by_palette(const struct fg_painter *painter, const struct fg_graph *graph,
                                  const struct fg_box *box, enum fg_role role)
{
    size_t class = fg_palette_class(&painter->palette, graph->profile, box->node);
    uint32_t colour = fg_ramp_colour(painter->palette.classes[class].ramp, shade_of(graph, box));
    return role == FG_ROLE_UNNAMED ? fg_blend(colour, FG_COLOUR_NEUTRAL, 0.75) : colour;
}

static uint32_t colour_by_name(const struct fg_painter *painter, const struct fg_graph *graph,
                               const struct fg_box *box, enum fg_role role)
{
    uint32_t colour = FG_COLOUR_NEUTRAL;
    if (box->node == FG_ROOT || !fg_role_is_code(role) ||
        palette_map_find(&painter->kept, fg_node_text(graph->profile, box->node), &colour))
        return colour;
    return colour_by_palette(painter, graph, box, role);
}

static struct fg_paint paint_unhighlighted(const struct fg_graph *graph, const struct fg_box *box,
                                           enum fg_role role)
{
    if (role == FG_ROLE_TRUNCATED || role == FG_ROLE_UNSAMPLED)
        return plain(FG_COLOUR_HATCHED);
    if (role == FG_ROLE_SEPARATOR)
        return plain(SEPARATOR);
    if (graph->painter->method == BY_STATE)
        return paint_states(graph, box);
    return plain(graph->painter->method == BY_CHANGE
                     ? colour_by_change(graph, box)
                     : colour_by_name(graph->painter, graph, box, role));
}

struct fg_paint fg_paint_box(const struct fg_graph *graph, const struct fg_box *box)
{
    enum fg_role role = fg_role_of(fg_node_text(graph->profile, box->node));
    struct fg_paint paint = paint_unhighlighted(graph, box, role);
    const bool *matches = graph->painter->matches;
    for (size_t i = 0; matches && i < paint.count; i++)
        if (paint.bands[i].colour != FG_COLOUR_HATCHED)
            paint.bands[i].colour = fg_blend(paint.bands[i].colour, 0xffffff, FADING);
    if (matches && matches[fg_profile_name(graph->profile, box->node)])
        paint = plain(MATCH);
    paint.is_italic = role != FG_ROLE_FUNCTION;
    return paint;
}

static void add_swatch(struct fg_painter *painter, uint32_t colour, struct fg_span meaning)
{
    if (painter->matches && colour != MATCH)
        colour = fg_blend(colour, 0xffffff, FADING);
    FG_ARRAY_PUSH(&painter->key.swatches, (struct fg_swatch){colour, meaning});
}

static void explain_change(struct fg_painter *painter, const struct fg_graph *graph)
{
    painter->key.summary = "colour is deeper as more of the frame came or went";
    add_swatch(painter, change_colour(graph, true), fg_span_of("grew"));
    add_swatch(painter, UNCHANGED, fg_span_of("same"));
    add_swatch(painter, change_colour(graph, false), fg_span_of("shrank"));
}

static void explain_states(struct fg_painter *painter, const struct fg_graph *graph)
{
    painter->key.summary = "each box is divided by state";
    fg_weight parts[STATE_COUNT];
    divide(graph, FG_ROOT, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            add_swatch(painter, fg_ramp_swatch(states[state].ramp),
                       fg_span_of(states[state].meaning));
}

static void explain_palette(struct fg_painter *painter, const struct fg_graph *graph)
{
    const struct fg_palette *palette = &painter->palette;
    bool is_drawn[FG_CLASS_LIMIT] = {0};
    for (size_t i = 1; i < graph->layout.boxes.count; i++)
        is_drawn[fg_palette_class(palette, graph->profile, graph->layout.boxes.items[i].node)] =
            true;
    painter->key.summary = palette->summary;
    for (size_t i = 0; i < FG_CLASS_LIMIT; i++)
        if (is_drawn[i] && palette->classes[i].meaning.length > 0)
            add_swatch(painter, fg_ramp_swatch(palette->classes[i].ramp),
                       palette->classes[i].meaning);
}

/* The file's colours may have come from any palette, and then the key would be wrong. */
static bool keep_colours(struct fg_painter *painter, const struct fg_graph *graph,
                         struct fg_error *error)
{
    const char *path = graph->options->palette_file;
    if (!palette_map_read(&painter->kept, path, error))
        return false;

    for (size_t i = 1; i < graph->layout.boxes.count; i++) {
        const struct fg_box *box = &graph->layout.boxes.items[i];
        struct fg_span name = fg_node_text(graph->profile, box->node);
        if (!fg_role_is_code(fg_role_of(name)))
            continue;
        uint32_t colour = colour_by_palette(painter, graph, box, fg_role_of(name));
        palette_map_add(&painter->kept, name, colour);
        if (colour_by_name(painter, graph, box, fg_role_of(name)) != colour) {
            painter->key.swatches.count = 0;
            painter->key.summary = "colours are kept from earlier pictures";
        }
    }
    return palette_map_write(&painter->kept, path, error);
}

/* A name matches as the input has it, or as it is shown. */
static bool find_matches(struct fg_painter *painter, const struct fg_graph *graph,
                         struct fg_error *error)
{
    struct fg_pattern *pattern = graph->options->highlight;
    painter->matches = fg_pattern_match_names(pattern, graph->profile, error);
    for (fg_name name = 0; painter->matches && name < fg_profile_name_count(graph->profile);
         name++) {
        struct fg_span label = fg_graph_label(graph, name);
        if (!painter->matches[name] &&
            !fg_span_equals(label, fg_profile_text(graph->profile, name)) &&
            !fg_pattern_match(pattern, label, &painter->matches[name], error))
            return false;
    }
    return painter->matches != NULL;
}

static void explain_highlight(struct fg_painter *painter, const struct fg_graph *graph,
                              const struct fg_log *log)
{
    const struct fg_profile *profile = graph->profile;
    const char *pattern = fg_pattern_text(graph->options->highlight);
    enum fg_side side = fg_profile_total(profile, FG_AFTER) > 0 ? FG_AFTER : FG_BEFORE;
    fg_weight weight = fg_weight_through(profile, painter->matches, side);
    if (!memchr(painter->matches, true, fg_profile_name_count(profile)))
        fg_log(log, "--highlight: no frame matches '%s'", pattern);
    fg_add_share(&painter->match_text, weight,
                 FG_MAX(fg_profile_total(profile, side), graph->options->total));
    fg_buffer_printf(&painter->match_text, " in or under %s", pattern);
    add_swatch(painter, MATCH, fg_buffer_span(&painter->match_text));
}

bool fg_choose_colours(struct fg_graph *graph, const struct fg_log *log, struct fg_error *error)
{
    struct fg_painter *painter = graph->painter = FG_NEW(struct fg_painter);
    const struct fg_svg_options *options = graph->options;
    if (options->highlight && !find_matches(painter, graph, error))
        return false;
    if (fg_profile_is_differential(graph->profile)) {
        painter->method = BY_CHANGE;
        explain_change(painter, graph);
    } else if (graph->waits && !options->palette && !options->palette_file) {
        painter->method = BY_STATE;
        explain_states(painter, graph);
    } else {
        const char *usual = graph->is_off_cpu ? "io" : "hot";
        fg_palette_init(&painter->palette, options->palette ? options->palette : usual,
                        graph->profile, graph->tree, graph->is_reversed, log);
        explain_palette(painter, graph);
        if (options->palette_file && !keep_colours(painter, graph, error))
            return false;
    }
    if (options->highlight)
        explain_highlight(painter, graph, log);
    return true;
}

void fg_painter_destroy(struct fg_painter *painter)
{
    if (!painter)
        return;
    fg_palette_deinit(&painter->palette);
    fg_strings_deinit(&painter->kept.names);
    FG_ARRAY_FREE(&painter->kept.colours);
    free(painter->matches);
    fg_buffer_deinit(&painter->match_text);
    FG_ARRAY_FREE(&painter->key.swatches);
    free(painter);
}

const struct fg_colour_key *fg_paint_key(const struct fg_graph *graph)
{
    return &graph->painter->key;
}
