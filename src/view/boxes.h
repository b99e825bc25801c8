/* Draws the tiles of a layout in colour, or without colour in ASCII. */
#ifndef FG_VIEW_BOXES_H
#define FG_VIEW_BOXES_H

#include "explorer.h"
#include "fg/terminal/canvas.h"

/* The rows of the canvas that show rows of the graph. */
struct fg_viewport {
    size_t top;
    size_t height;
    int32_t first_row;
    bool is_upright; /* the first row is at the bottom */
};

static inline size_t fg_viewport_offset(struct fg_viewport viewport, size_t offset)
{
    return viewport.is_upright ? viewport.height - 1 - offset : offset;
}

void fg_draw_tiles(struct fg_canvas *canvas, struct fg_viewport viewport,
                   const struct fg_explorer *explorer, bool shows_selection);

/* What a colour or a character in the graph means. */
struct fg_legend_entry {
    uint32_t character;
    struct fg_text_style style;
    const char *meaning;
};

#define FG_LEGEND_LIMIT 12

struct fg_legend {
    struct fg_legend_entry entries[FG_LEGEND_LIMIT];
    size_t count;
    size_t colour_count; /* the first entries, which are about changes, states and wakers */
};

/* The boxes' colours or fillings. */
struct fg_legend fg_legend_of(const struct fg_explorer *explorer, struct fg_display display);

/* Which of the marks for narrow frames are to be explained. */
struct fg_narrow_marks {
    bool has_crowd;
    bool has_trace;
    bool has_match;
};

void fg_legend_add_marks(struct fg_legend *legend, struct fg_display display,
                         struct fg_narrow_marks marks);

struct fg_text_style fg_match_style(struct fg_display display);

/* Adds a name as the display can show it, with \xNN for what it cannot. */
void fg_add_displayable(struct fg_buffer *text, struct fg_span name, struct fg_display display);

/* The same, shortened to `room` cells as fg_elide_name does it. */
void fg_add_fitted(struct fg_buffer *text, struct fg_span name, struct fg_display display,
                   size_t room);

#endif
