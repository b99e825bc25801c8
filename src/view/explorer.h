/* What is being looked at: a window or a sum, a view of it, a zoom, a selection and a search. All
 * of that is kept as text, so it carries over to the next window. There is no terminal here. */
#ifndef FG_VIEW_EXPLORER_H
#define FG_VIEW_EXPLORER_H

#include "fg/analyze/window_store.h"
#include "fg/view/view.h"
#include "layout.h"

/* What Escape goes back to. */
struct fg_place {
    enum fg_flame_kind kind;
    struct fg_buffer function;
    bool is_of_wakers;
    struct fg_buffer zoom; /* paths, as flame.h has them */
    struct fg_buffer selection;
    unsigned magnification;
};

enum fg_input_state {
    FG_INPUT_ENDED,
    FG_INPUT_OPEN,
    FG_INPUT_INTERRUPTED, /* still open */
    FG_INPUT_FAILED,
};

struct fg_explorer {
    const struct fg_view_options *options;
    struct fg_window_store windows;
    enum fg_input_state input;
    bool has_chosen_window; /* or the sum */

    struct fg_place place;
    FG_ARRAY(struct fg_place) history;
    enum fg_flame_order order;
    enum fg_side side;
    struct fg_buffer search;
    bool matches_case;
    const char *wanted_peek; /* the options' texts, until some window has a match */
    const char *wanted_zoom;
    struct fg_error wanted_error; /* of a bad pattern in them; otherwise its message is empty */

    /* The rest follows from those, and is brought up to date by fg_explorer_update. */
    struct fg_window_range shown;
    struct fg_call_index index;
    struct fg_buffer cautions;
    struct fg_buffer remarks;
    struct fg_flame *flame;
    struct fg_matches matches;
    struct fg_error search_error; /* if there is a search but there are no `matches` */
    bool is_search_done;
    struct fg_layout layout; /* has the zoom and the selection; its tiles are left to the caller */
    bool is_zoom_missing;    /* this window lacks it, so the nearest frame stands in */
    struct fg_flame_frame *deepest; /* the selection, or where it came from towards the root */
    bool has_jumped; /* to another zoom or view; whoever scrolls to that resets this */

    /* Going from match to match, which counts as one step in the history. */
    bool has_toured; /* since the search changed */
    bool is_touring; /* it has left `tour_zoom` */
    struct fg_buffer tour_zoom;
    struct fg_match_list tour;
    size_t tour_position; /* from 1; 0 if the selection is not a match that was gone to */
};

static inline bool fg_shows_differential(const struct fg_explorer *explorer)
{
    return fg_profile_is_differential(explorer->index.profile);
}

static inline void fg_replace_text(struct fg_buffer *buffer, struct fg_span text)
{
    buffer->count = 0;
    fg_buffer_add(buffer, text);
}

/* `options` outlives it. Add a window before anything else. */
void fg_explorer_init(struct fg_explorer *explorer, const struct fg_view_options *options);
void fg_explorer_deinit(struct fg_explorer *explorer);

/* Call it after changing the windows, and before the explorer is next read. */
void fg_explorer_update(struct fg_explorer *explorer);

/* A last window is seldom whole, so this turns to the sum unless the user has chosen. */
void fg_explorer_end_input(struct fg_explorer *explorer, bool has_failed);

/* Takes effect at the next update, so that typing does not wait for it. */
void fg_explorer_change_search(struct fg_explorer *explorer);

/* The rest leave the explorer up to date. */

/* The frame is on the way to the zoom, or beyond it. */
void fg_explorer_select(struct fg_explorer *explorer, struct fg_flame_frame *frame);
void fg_explorer_zoom(struct fg_explorer *explorer, struct fg_flame_frame *frame);

/* The frame in the next row (`step` is 1) or the previous (-1); NULL if there is none. */
struct fg_flame_frame *fg_explorer_next_row(struct fg_explorer *explorer,
                                            struct fg_flame_frame *frame, int step);

void fg_explorer_show(struct fg_explorer *explorer, enum fg_flame_kind kind);
void fg_explorer_peek(struct fg_explorer *explorer, struct fg_span function, bool is_of_wakers);
void fg_explorer_arrange(struct fg_explorer *explorer, enum fg_flame_order order,
                         enum fg_side side);

/* These two return false if there is nowhere to go. */
bool fg_explorer_go_back(struct fg_explorer *explorer);
bool fg_explorer_go_to_match(struct fg_explorer *explorer, bool is_forwards);

#endif
