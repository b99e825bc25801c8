#include "paint.h"

#include "colour_file.h"
#include "fg/analyze/frame_name.h"
#include "scheme.h"

#define GROWTH 0xf0594aU
#define SHRINKAGE 0x5a9bf0U
#define UNCHANGED 0xebe7e0U
#define SURVIVOR 0xffffffU
#define MATCH 0xe86ae0U
#define SEPARATOR 0xaaa49cU

/* So that the smallest change can still be told from none. */
#define FAINTEST_CHANGE 0.12

/* How far towards white a frame fades when others are highlighted. */
#define FADING 0.55

enum method {
    BY_NAME,
    BY_STATE,
    BY_CHANGE,
};

struct fg_painter {
    enum method method;
    struct fg_scheme scheme;
    struct fg_colour_file kept;
    bool *matches; /* by name; NULL if nothing is highlighted */
    struct fg_buffer match_text;
    struct fg_key key;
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

static bool is_off_cpu(const struct fg_scene *scene)
{
    return fg_facts_is(fg_profile_facts(scene->profile), "mode", "off-cpu");
}

static struct fg_span raw_name(const struct fg_scene *scene, fg_node node)
{
    return fg_node_text(scene->profile, node);
}

/* The name alone picks the shade, so a function looks the same in every picture. */
static uint32_t shade_of(const struct fg_scene *scene, const struct fg_box *box)
{
    uint32_t hash = fg_hash_span(fg_scene_name(scene, box->node));
    if (scene->options->is_random)
        hash ^= fg_hash_number((uint64_t)box->start + box->depth);
    return hash;
}

static struct fg_paint plain(uint32_t colour)
{
    return (struct fg_paint){{{colour, 1}}, 1};
}

/* Divides the node's total among the states, and returns that total. */
static fg_weight divide(const struct fg_scene *scene, fg_node node, fg_weight parts[STATE_COUNT])
{
    fg_weight total = fg_tree_total(scene->tree, node, FG_AFTER);
    parts[RUNNABLE] = scene->waits[node].runnable;
    parts[BLOCKED] = scene->waits[node].blocked;
    /* Off the CPU, a stack that was cut short of its mark was not running either. */
    parts[RUNNING] = 0;
    parts[is_off_cpu(scene) ? BLOCKED : RUNNING] += total - parts[RUNNABLE] - parts[BLOCKED];
    return total;
}

static struct fg_paint paint_states(const struct fg_scene *scene, const struct fg_box *box)
{
    struct fg_paint paint = {0};
    fg_weight parts[STATE_COUNT];
    fg_weight total = divide(scene, box->node, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            paint.bands[paint.count++] =
                (struct fg_band){fg_ramp_colour(states[state].ramp, shade_of(scene, box)),
                                 (double)parts[state] / (double)total};
    return paint;
}

static uint32_t change_colour(const struct fg_scene *scene, bool is_growth)
{
    return is_growth != scene->options->is_negated ? GROWTH : SHRINKAGE;
}

/* The depth of colour is the share of the frame that came or went, so the ink in a box follows the
 * size of its change. In the vanished pane, callers that live on are only a way there. */
static uint32_t colour_by_change(const struct fg_scene *scene, const struct fg_box *box)
{
    fg_weight before = fg_tree_total(scene->tree, box->node, FG_BEFORE);
    fg_weight after = fg_tree_total(scene->tree, box->node, FG_AFTER);
    if (box->pane == FG_PANE_VANISHED && after > 0)
        return SURVIVOR;
    if (before == after)
        return UNCHANGED;
    double share = 1 - (double)FG_MIN(before, after) / (double)FG_MAX(before, after);
    return fg_blend(UNCHANGED, change_colour(scene, after > before),
                    FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * share);
}

static uint32_t colour_by_scheme(const struct fg_painter *painter, const struct fg_scene *scene,
                                 const struct fg_box *box, enum fg_role role)
{
    size_t class = fg_scheme_class(&painter->scheme, scene->profile, box->node);
    uint32_t colour = fg_ramp_colour(painter->scheme.classes[class].ramp, shade_of(scene, box));
    return role == FG_ROLE_UNNAMED ? fg_blend(colour, FG_COLOUR_NEUTRAL, 0.75) : colour;
}

static uint32_t colour_by_name(const struct fg_painter *painter, const struct fg_scene *scene,
                               const struct fg_box *box, enum fg_role role)
{
    uint32_t colour = FG_COLOUR_NEUTRAL;
    if (box->node == FG_ROOT || role > FG_ROLE_UNNAMED ||
        fg_colour_file_find(&painter->kept, raw_name(scene, box->node), &colour))
        return colour;
    return colour_by_scheme(painter, scene, box, role);
}

static struct fg_paint paint_unhighlighted(const struct fg_scene *scene, const struct fg_box *box,
                                           enum fg_role role)
{
    if (role == FG_ROLE_TRUNCATED || role == FG_ROLE_UNSAMPLED)
        return plain(FG_COLOUR_HATCHED);
    if (role == FG_ROLE_SEPARATOR)
        return plain(SEPARATOR);
    if (scene->painter->method == BY_STATE)
        return paint_states(scene, box);
    return plain(scene->painter->method == BY_CHANGE
                     ? colour_by_change(scene, box)
                     : colour_by_name(scene->painter, scene, box, role));
}

struct fg_paint fg_paint_box(const struct fg_scene *scene, const struct fg_box *box)
{
    enum fg_role role = fg_role_of(raw_name(scene, box->node));
    struct fg_paint paint = paint_unhighlighted(scene, box, role);
    const bool *matches = scene->painter->matches;
    for (size_t i = 0; matches && i < paint.count; i++)
        if (paint.bands[i].colour != FG_COLOUR_HATCHED)
            paint.bands[i].colour = fg_blend(paint.bands[i].colour, 0xffffff, FADING);
    if (matches && matches[fg_profile_name(scene->profile, box->node)])
        paint = plain(MATCH);
    paint.is_doubtful = role != FG_ROLE_FUNCTION;
    return paint;
}

static void add_swatch(struct fg_painter *painter, uint32_t colour, struct fg_span meaning)
{
    if (painter->matches && colour != MATCH)
        colour = fg_blend(colour, 0xffffff, FADING);
    FG_ARRAY_PUSH(&painter->key.swatches, (struct fg_swatch){colour, meaning});
}

static void explain_change(struct fg_painter *painter, const struct fg_scene *scene)
{
    painter->key.summary = "colour is deeper as more of the frame came or went";
    add_swatch(painter, change_colour(scene, true), fg_span_of("grew"));
    add_swatch(painter, UNCHANGED, fg_span_of("same"));
    add_swatch(painter, change_colour(scene, false), fg_span_of("shrank"));
}

static void explain_states(struct fg_painter *painter, const struct fg_scene *scene)
{
    painter->key.summary = "each box is divided by state";
    fg_weight parts[STATE_COUNT];
    divide(scene, FG_ROOT, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            add_swatch(painter, fg_ramp_swatch(states[state].ramp),
                       fg_span_of(states[state].meaning));
}

static void explain_scheme(struct fg_painter *painter, const struct fg_scene *scene)
{
    const struct fg_scheme *scheme = &painter->scheme;
    bool is_drawn[FG_MOST_CLASSES] = {0};
    for (size_t i = 1; i < scene->layout.boxes.count; i++)
        is_drawn[fg_scheme_class(scheme, scene->profile, scene->layout.boxes.items[i].node)] = true;
    painter->key.summary = scheme->summary;
    for (size_t i = 0; i < FG_MOST_CLASSES; i++)
        if (is_drawn[i] && scheme->classes[i].meaning.length > 0)
            add_swatch(painter, fg_ramp_swatch(scheme->classes[i].ramp),
                       scheme->classes[i].meaning);
}

/* The file's colours may have come from any palette, and then the key cannot vouch for them. */
static bool keep_colours(struct fg_painter *painter, const struct fg_scene *scene,
                         struct fg_error *error)
{
    const char *path = scene->options->palette_file;
    if (!fg_colour_file_read(&painter->kept, path, error))
        return false;

    for (size_t i = 1; i < scene->layout.boxes.count; i++) {
        const struct fg_box *box = &scene->layout.boxes.items[i];
        struct fg_span name = raw_name(scene, box->node);
        if (fg_role_of(name) > FG_ROLE_UNNAMED)
            continue;
        uint32_t colour = colour_by_scheme(painter, scene, box, fg_role_of(name));
        fg_colour_file_add(&painter->kept, name, colour);
        if (colour_by_name(painter, scene, box, fg_role_of(name)) != colour) {
            painter->key.swatches.count = 0;
            painter->key.summary = "colours are kept from earlier pictures";
        }
    }
    return fg_colour_file_write(&painter->kept, path, error);
}

/* A name matches as the input has it, or as it is shown. */
static bool find_matches(struct fg_painter *painter, const struct fg_scene *scene,
                         struct fg_error *error)
{
    struct fg_pattern *pattern = scene->options->highlight;
    painter->matches = fg_pattern_match_names(pattern, scene->profile, error);
    for (fg_name name = 0; painter->matches && name < fg_profile_name_count(scene->profile);
         name++) {
        struct fg_span label = fg_label_of(&scene->labels, name);
        if (!painter->matches[name] &&
            !fg_span_equals(label, fg_profile_text(scene->profile, name)) &&
            !fg_pattern_match(pattern, label, &painter->matches[name], error))
            return false;
    }
    return painter->matches != NULL;
}

static void explain_highlight(struct fg_painter *painter, const struct fg_scene *scene,
                              const struct fg_log *log)
{
    const struct fg_profile *profile = scene->profile;
    const char *pattern = fg_pattern_text(scene->options->highlight);
    enum fg_side side = fg_profile_total(profile, FG_AFTER) > 0 ? FG_AFTER : FG_BEFORE;
    fg_weight weight = fg_weight_through(profile, painter->matches, side);
    if (!memchr(painter->matches, true, fg_profile_name_count(profile)))
        fg_log(log, "--highlight: no frame matches '%s'", pattern);
    fg_add_share(&painter->match_text, weight,
                 FG_MAX(fg_profile_total(profile, side), scene->options->total));
    fg_buffer_printf(&painter->match_text, " in or under %s", pattern);
    add_swatch(painter, MATCH, fg_buffer_span(&painter->match_text));
}

static bool prepare(struct fg_painter *painter, const struct fg_scene *scene,
                    const struct fg_log *log, struct fg_error *error)
{
    const struct fg_svg_options *options = scene->options;
    if (options->highlight && !find_matches(painter, scene, error))
        return false;
    if (fg_profile_is_differential(scene->profile)) {
        painter->method = BY_CHANGE;
        explain_change(painter, scene);
    } else if (scene->waits && !options->palette && !options->palette_file) {
        painter->method = BY_STATE;
        explain_states(painter, scene);
    } else {
        const char *usual = is_off_cpu(scene) ? "io" : "hot";
        fg_scheme_init(&painter->scheme, options->palette ? options->palette : usual,
                       scene->profile, scene->tree, scene->is_reversed, log);
        explain_scheme(painter, scene);
        if (options->palette_file && !keep_colours(painter, scene, error))
            return false;
    }
    if (options->highlight)
        explain_highlight(painter, scene, log);
    return true;
}

struct fg_painter *fg_painter_create(const struct fg_scene *scene, const struct fg_log *log,
                                     struct fg_error *error)
{
    struct fg_painter *painter = FG_NEW(struct fg_painter);
    if (prepare(painter, scene, log, error))
        return painter;
    fg_painter_destroy(painter);
    return NULL;
}

void fg_painter_destroy(struct fg_painter *painter)
{
    if (!painter)
        return;
    fg_scheme_deinit(&painter->scheme);
    fg_colour_file_deinit(&painter->kept);
    free(painter->matches);
    fg_buffer_deinit(&painter->match_text);
    FG_ARRAY_FREE(&painter->key.swatches);
    free(painter);
}

const struct fg_key *fg_paint_key(const struct fg_scene *scene)
{
    return &scene->painter->key;
}
