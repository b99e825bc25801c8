/* Moves from place to place, and rebuilds the index, the graph and the matches as they need it. */
#include "explorer.h"

#include "fg/render/summary.h"

#define RECENT_LIMIT ((size_t)64 << 20)
#define SUM_LIMIT ((size_t)128 << 20)
#define HISTORY_LIMIT 200

/* Going to a match of fewer cells than the first number zooms in, until it has one part in the
 * second of the width. */
#define LEGIBLE_CELLS 3
#define MATCH_PARTS 10

const char *const fg_view_order_names[] = {[FG_FLAME_BY_NAME] = "name",
                                           [FG_FLAME_BY_WEIGHT] = "weight",
                                           [FG_FLAME_BY_TIME] = "time",
                                           NULL};

void fg_explorer_init(struct fg_explorer *explorer, const struct fg_view_options *options)
{
    *explorer = (struct fg_explorer){
        options,
        {RECENT_LIMIT, SUM_LIMIT, .shows_sum = options->shows_sum},
        .place.kind = options->is_inverted ? FG_FLAME_INVERTED : FG_FLAME_GRAPH,
        .order = options->order,
        .matches_case = options->matches_case,
        .wanted_peek = options->peek,
        .wanted_zoom = options->zoom,
        .has_jumped = true,
        .layout.width = 1,
    };
    fg_replace_text(&explorer->search, fg_span_of(options->search ? options->search : ""));
}

static void place_deinit(struct fg_place *place)
{
    fg_buffer_deinit(&place->function);
    fg_buffer_deinit(&place->zoom);
    fg_buffer_deinit(&place->selection);
}

static void forget_tour(struct fg_explorer *explorer)
{
    explorer->tour.frames.count = 0;
    explorer->tour_position = 0;
}

static void forget_flame(struct fg_explorer *explorer)
{
    fg_flame_destroy(explorer->flame);
    explorer->flame = NULL;
    explorer->layout.tiles.count = 0;
    forget_tour(explorer);
}

void fg_explorer_deinit(struct fg_explorer *explorer)
{
    forget_flame(explorer);
    fg_matches_deinit(&explorer->matches);
    fg_call_index_deinit(&explorer->index);
    fg_window_store_deinit(&explorer->windows);
    place_deinit(&explorer->place);
    for (size_t i = 0; i < explorer->history.count; i++)
        place_deinit(&explorer->history.items[i]);
    FG_ARRAY_FREE(&explorer->history);
    FG_ARRAY_FREE(&explorer->tour.frames);
    fg_layout_deinit(&explorer->layout);
    fg_buffer_deinit(&explorer->search);
    fg_buffer_deinit(&explorer->cautions);
    fg_buffer_deinit(&explorer->remarks);
    fg_buffer_deinit(&explorer->tour_zoom);
}

void fg_explorer_change_search(struct fg_explorer *explorer)
{
    explorer->is_search_done = false;
    explorer->has_toured = false;
    forget_tour(explorer);
}

void fg_explorer_end_input(struct fg_explorer *explorer, bool has_failed)
{
    explorer->input = has_failed ? FG_INPUT_FAILED : FG_INPUT_ENDED;
    explorer->windows.shows_sum |= !explorer->has_chosen_window && !explorer->windows.is_paused;
}

static void take_window(struct fg_explorer *explorer, struct fg_window_range shown)
{
    bool is_first = explorer->shown.first == 0;
    forget_flame(explorer);
    explorer->is_search_done = false;
    explorer->shown = shown;
    struct fg_call_index *index = &explorer->index;
    fg_call_index_deinit(index);
    fg_call_index_init(index, shown.profile);
    explorer->cautions.count = explorer->remarks.count = 0;
    fg_describe_quality(&explorer->cautions, &explorer->remarks, index->profile, index->tree);
    if (is_first && fg_profile_is_reversed(shown.profile))
        explorer->place.kind = explorer->options->is_inverted ? FG_FLAME_GRAPH : FG_FLAME_INVERTED;
    bool has_only_before = fg_profile_total(shown.profile, FG_AFTER) == 0 &&
                           fg_profile_total(shown.profile, FG_BEFORE) > 0;
    if (has_only_before)
        explorer->side = FG_BEFORE;
}

static void follow_place(struct fg_explorer *explorer)
{
    struct fg_layout *layout = &explorer->layout;
    const struct fg_place *place = &explorer->place;
    layout->flame = explorer->flame;
    layout->matches = &explorer->matches;
    layout->magnification = place->magnification;
    explorer->is_zoom_missing =
        !fg_flame_follow(explorer->flame, fg_buffer_span(&place->zoom), &layout->zoom);
    fg_flame_follow(explorer->flame, fg_buffer_span(&place->selection), &layout->selection);
    if (!fg_flame_holds(layout->zoom, layout->selection) &&
        !fg_flame_holds(layout->selection, layout->zoom))
        layout->selection = layout->zoom;
    explorer->deepest = layout->selection;
}

static void build_flame(struct fg_explorer *explorer)
{
    const struct fg_place *place = &explorer->place;
    forget_flame(explorer);
    explorer->flame = fg_flame_create(
        &explorer->index,
        (struct fg_flame_shape){place->kind, explorer->order, explorer->side,
                                fg_buffer_span(&place->function), place->is_of_wakers});
    follow_place(explorer);
}

static void run_search(struct fg_explorer *explorer)
{
    fg_matches_deinit(&explorer->matches);
    if (explorer->search.count > 0)
        fg_matches_init(&explorer->matches, &explorer->index, fg_buffer_span(&explorer->search),
                        !explorer->matches_case, explorer->side, &explorer->search_error);
    explorer->is_search_done = true;
}

static bool find(struct fg_explorer *explorer, const char *text, struct fg_matches *matches)
{
    explorer->wanted_error.message[0] = '\0';
    return text &&
           fg_matches_init(matches, &explorer->index, fg_span_of(text), !explorer->matches_case,
                           explorer->side, &explorer->wanted_error) &&
           matches->name_count > 0;
}

/* Of the functions that match, the one with the greatest total. One that is only ever in wakers'
 * stacks has none, and is shown there. */
static void peek_at_wanted(struct fg_explorer *explorer)
{
    FG_CLEANUP(fg_matches_deinit) struct fg_matches matches = {0};
    if (!find(explorer, explorer->wanted_peek, &matches))
        return;
    const struct fg_profile *profile = explorer->index.profile;
    const struct fg_function_sides *functions = fg_call_index_functions(&explorer->index);
    fg_name best = 0;
    fg_weight most = 0;
    for (fg_name name = 1; name < fg_profile_name_count(profile); name++) {
        fg_weight total = FG_MAX(functions[name].total[FG_AFTER], functions[name].total[FG_BEFORE]);
        if (matches.by_name[name] && (best == 0 || total > most)) {
            best = name;
            most = total;
        }
    }
    if (most > 0 && functions[best].total[explorer->side] == 0)
        fg_explorer_arrange(explorer, explorer->order, FG_BEFORE);
    const char *wanted_zoom = explorer->wanted_zoom;
    fg_explorer_peek(explorer, fg_profile_text(profile, best),
                     most == 0 && !fg_role_is_state(explorer->index.roles[best]));
    explorer->wanted_zoom = wanted_zoom;
}

static void zoom_to_wanted(struct fg_explorer *explorer)
{
    FG_CLEANUP(fg_matches_deinit) struct fg_matches matches = {0};
    if (!find(explorer, explorer->wanted_zoom, &matches))
        return;
    if (matches.weights[explorer->side] == 0 && matches.weights[FG_BEFORE] > 0) {
        fg_explorer_arrange(explorer, explorer->order, FG_BEFORE);
        fg_matches_deinit(&matches);
        find(explorer, explorer->wanted_zoom, &matches);
    }
    struct fg_match_list list = {0};
    fg_list_matches(&list, &matches, explorer->flame, &explorer->flame->root);
    if (list.frames.count > 0) {
        fg_explorer_zoom(explorer, list.frames.items[0]);
        explorer->wanted_zoom = NULL;
    }
    FG_ARRAY_FREE(&list.frames);
}

void fg_explorer_update(struct fg_explorer *explorer)
{
    struct fg_window_range shown = fg_window_store_shown(&explorer->windows);
    bool is_new = shown.first != explorer->shown.first || shown.last != explorer->shown.last;
    if (is_new) {
        take_window(explorer, shown);
        build_flame(explorer);
    }
    if (!explorer->is_search_done)
        run_search(explorer);
    if (is_new && explorer->wanted_peek)
        peek_at_wanted(explorer);
    if (is_new && !explorer->wanted_peek)
        zoom_to_wanted(explorer);
}

static void remember_place(struct fg_explorer *explorer)
{
    if (explorer->history.count == HISTORY_LIMIT) {
        place_deinit(&explorer->history.items[0]);
        memmove(explorer->history.items, explorer->history.items + 1,
                --explorer->history.count * sizeof(struct fg_place));
    }
    const struct fg_place *place = &explorer->place;
    struct fg_place copy = {place->kind, .is_of_wakers = place->is_of_wakers,
                            .magnification = place->magnification};
    fg_replace_text(&copy.function, fg_buffer_span(&place->function));
    fg_replace_text(&copy.zoom, fg_buffer_span(&place->zoom));
    fg_replace_text(&copy.selection, fg_buffer_span(&place->selection));
    FG_ARRAY_PUSH(&explorer->history, copy);
}

/* Going elsewhere also gives up waiting for what the options asked for. */
static void leave_place(struct fg_explorer *explorer)
{
    explorer->wanted_peek = explorer->wanted_zoom = NULL;
    explorer->is_touring = false;
    explorer->has_jumped = true;
    forget_tour(explorer);
}

void fg_explorer_select(struct fg_explorer *explorer, struct fg_flame_frame *frame)
{
    explorer->layout.selection = frame;
    explorer->tour_position = 0;
    if (!fg_flame_holds(frame, explorer->deepest))
        explorer->deepest = frame;
    fg_flame_set_path(&explorer->place.selection, explorer->flame, frame);
}

static void set_zoom(struct fg_explorer *explorer, struct fg_flame_frame *frame)
{
    explorer->layout.zoom = explorer->deepest = frame;
    explorer->layout.magnification = explorer->place.magnification = 0;
    explorer->is_zoom_missing = false;
    fg_flame_set_path(&explorer->place.zoom, explorer->flame, frame);
}

void fg_explorer_zoom(struct fg_explorer *explorer, struct fg_flame_frame *frame)
{
    if (frame != explorer->layout.zoom || explorer->is_zoom_missing ||
        explorer->place.magnification > 0) {
        remember_place(explorer);
        leave_place(explorer);
        set_zoom(explorer, frame);
    }
    fg_explorer_select(explorer, frame);
}

struct fg_flame_frame *fg_explorer_next_row(struct fg_explorer *explorer,
                                            struct fg_flame_frame *frame, int step)
{
    if (frame->row * step < 0)
        return frame->parent;
    struct fg_flame_frame *zoom = explorer->layout.zoom;
    bool leads_to_zoom = abs(frame->row) < abs(zoom->row);
    struct fg_flame_frame *goal = leads_to_zoom ? zoom : explorer->deepest;
    if (goal->row * step > frame->row * step) {
        while (goal->row != frame->row + step)
            goal = goal->parent;
        if (goal->parent == frame)
            return goal;
    }
    if (leads_to_zoom)
        return NULL;
    struct fg_flame_frame *owner = !frame->parent && step < 0 ? &explorer->flame->callers : frame;
    struct fg_flame_frame *widest = NULL;
    fg_flame_expand(explorer->flame, owner);
    for (size_t i = 0; i < owner->child_count; i++)
        if (!widest || fg_flame_weight(explorer->flame, &owner->children[i]) >
                           fg_flame_weight(explorer->flame, widest))
            widest = &owner->children[i];
    return widest;
}

static void change_view(struct fg_explorer *explorer, enum fg_flame_kind kind,
                        struct fg_span function, bool is_of_wakers)
{
    struct fg_place *place = &explorer->place;
    if (kind == place->kind && fg_span_equals(function, fg_buffer_span(&place->function)) &&
        is_of_wakers == place->is_of_wakers) {
        fg_explorer_zoom(explorer, &explorer->flame->root);
        return;
    }
    remember_place(explorer);
    leave_place(explorer);
    place_deinit(place);
    *place = (struct fg_place){kind, .is_of_wakers = is_of_wakers};
    fg_replace_text(&place->function, function);
    build_flame(explorer);
}

void fg_explorer_show(struct fg_explorer *explorer, enum fg_flame_kind kind)
{
    change_view(explorer, kind, fg_span_of(""), false);
}

void fg_explorer_peek(struct fg_explorer *explorer, struct fg_span function, bool is_of_wakers)
{
    change_view(explorer, FG_FLAME_FUNCTION, function, is_of_wakers);
}

void fg_explorer_arrange(struct fg_explorer *explorer, enum fg_flame_order order, enum fg_side side)
{
    bool changes_side = side != explorer->side;
    explorer->order = order;
    explorer->side = side;
    build_flame(explorer);
    if (changes_side)
        run_search(explorer);
}

bool fg_explorer_go_back(struct fg_explorer *explorer)
{
    if (explorer->history.count == 0)
        return false;
    struct fg_place left = explorer->place;
    struct fg_place *place = &explorer->place;
    *place = explorer->history.items[--explorer->history.count];
    leave_place(explorer);
    explorer->layout.centres_selection = true;
    if (left.kind == place->kind && left.kind != FG_FLAME_FUNCTION)
        follow_place(explorer);
    else
        build_flame(explorer);
    place_deinit(&left);
    return true;
}

static struct fg_flame_frame *zoom_for_match(const struct fg_explorer *explorer,
                                             struct fg_flame_frame *match)
{
    fg_weight most = fg_flame_weight(explorer->flame, match) * MATCH_PARTS;
    struct fg_flame_frame *zoom = match;
    while (zoom->parent && fg_flame_weight(explorer->flame, zoom->parent) <= most)
        zoom = zoom->parent;
    return zoom;
}

bool fg_explorer_go_to_match(struct fg_explorer *explorer, bool is_forwards)
{
    if (!explorer->is_touring)
        fg_replace_text(&explorer->tour_zoom, fg_buffer_span(&explorer->place.zoom));
    struct fg_flame_frame *tour_zoom;
    fg_flame_follow(explorer->flame, fg_buffer_span(&explorer->tour_zoom), &tour_zoom);
    struct fg_match_list *tour = &explorer->tour;
    if (tour->frames.count == 0)
        fg_list_matches(tour, &explorer->matches, explorer->flame, tour_zoom);
    size_t count = tour->frames.count;
    if (count == 0)
        return false;

    size_t position = is_forwards ? 0 : count - 1;
    for (size_t i = 0; explorer->has_toured && i < count; i++)
        if (tour->frames.items[i] == explorer->layout.selection)
            position = (i + (is_forwards ? 1 : count - 1)) % count;
    struct fg_flame_frame *match = tour->frames.items[position];
    bool is_legible = fg_flame_holds(tour_zoom, match) &&
                      fg_flame_weight(explorer->flame, match) * explorer->layout.width >=
                          fg_flame_weight(explorer->flame, tour_zoom) * LEGIBLE_CELLS;
    struct fg_flame_frame *zoom = is_legible ? tour_zoom : zoom_for_match(explorer, match);
    if (zoom != explorer->layout.zoom) {
        if (!explorer->is_touring)
            remember_place(explorer);
        explorer->is_touring = explorer->has_jumped = true;
        set_zoom(explorer, zoom);
    }
    fg_explorer_select(explorer, match);
    explorer->tour_position = position + 1;
    explorer->has_toured = true;
    return true;
}
