/* Chooses each cell's colour or filling, and each box's label. The colours are those of fg-svg, as
 * near as the terminal's palette comes, and dark text can be read on all of them, whatever the
 * terminal's own background. */
#include "boxes.h"

#include "captions.h"
#include "fg/base/table.h"
#include "fg/base/utf8.h"
#include "fg/profile/modes.h"
#include "fg/render/amount.h"
#include "fg/render/elide.h"

enum tint {
    RUNNING,
    RUNNABLE,
    BLOCKED,
    WAKER,
    GREW,
    SAME,
    SHRANK,
    MATCH,
    UNNAMED,
    NEUTRAL,
    ANCESTOR,
};

#define SHADE_COUNT 4
#define SELECTION_MARK '@'

static const struct {
    uint8_t shades[SHADE_COUNT]; /* of 256 colours; for a change, from the faintest */
    uint8_t basic;               /* of 8 */
    char filling;                /* without colour */
    const char *meaning;
} tints[] = {
    [RUNNING] = {{209, 215, 221, 216}, 3, '=', "on a CPU"},
    [RUNNABLE] = {{140, 183, 141, 177}, 5, '+', "waiting for a CPU"},
    [BLOCKED] = {{75, 111, 117, 153}, 4, '-', "blocked"},
    [WAKER] = {{80, 116, 73, 152}, 6, '^', "the thread that woke it"},
    [GREW] = {{224, 217, 210, 203}, 1, '+', "grew"},
    [SAME] = {{252, 252, 252, 252}, 7, '=', "same"},
    [SHRANK] = {{189, 153, 111, 69}, 4, '-', "shrank"},
    [MATCH] = {{41, 41, 41, 41}, 2, '#', "match"},
    [UNNAMED] = {{187, 180, 144, 187}, 7, '='},
    [NEUTRAL] = {{251, 251, 251, 251}, 7, '='},
    [ANCESTOR] = {.filling = '_', "outside the zoom"},
};

enum {
    BLACK = 0,
    RED = 1,
    GREEN = 2,
    BLUE = 4,
    MAGENTA = 5,
    WHITE = 7,
    DARK_TEXT = 16, /* unlike BLACK, no theme changes it */
    DEEP_GREEN = 35,
    DEEP_PURPLE = 91,
    LIGHT_TEXT = 231,
    GREY = 244,
};

static struct fg_text_style selected_style(struct fg_display display)
{
    if (display.colours == 256)
        return (struct fg_text_style){FG_INK(LIGHT_TEXT), FG_INK(DEEP_PURPLE), FG_BOLD};
    if (display.colours == 0)
        return (struct fg_text_style){.attributes = FG_REVERSE | FG_BOLD};
    return (struct fg_text_style){FG_INK(WHITE), FG_INK(MAGENTA), FG_BOLD};
}

static struct fg_text_style style_of(struct fg_display display, enum tint tint, uint32_t shade)
{
    if (tint == ANCESTOR)
        return (struct fg_text_style){display.colours == 256 ? FG_INK(GREY) : 0};
    if (display.colours == 256)
        return (struct fg_text_style){FG_INK(DARK_TEXT),
                                      FG_INK(tints[tint].shades[shade % SHADE_COUNT])};
    if (display.colours == 0)
        return (struct fg_text_style){.attributes = tint == MATCH ? FG_BOLD | FG_UNDERLINE : 0};
    uint8_t colour = tints[tint].basic;
    return (struct fg_text_style){FG_INK(colour == BLUE || colour == RED ? WHITE : BLACK),
                                  FG_INK(colour)};
}

struct fg_text_style fg_match_style(struct fg_display display)
{
    return style_of(display, MATCH, 0);
}

static bool is_fancy(struct fg_display display)
{
    return display.colours == 256 && !display.is_ascii;
}

static uint32_t filling_of(struct fg_display display, enum tint tint)
{
    if (tint == ANCESTOR && is_fancy(display))
        return 0x2500;
    return display.colours == 0 || tint == ANCESTOR ? (uint32_t)tints[tint].filling : ' ';
}

static struct fg_legend_entry narrow_look(struct fg_display display, enum fg_tile_kind kind,
                                          bool hides_match)
{
    uint16_t green = display.colours ? FG_INK(display.colours == 256 ? DEEP_GREEN : GREEN) : 0;
    if (hides_match)
        return (struct fg_legend_entry){
            '*', {green, .attributes = FG_BOLD}, "a match in a narrow frame or beyond it"};
    struct fg_text_style style = {display.colours == 256 ? FG_INK(GREY) : 0};
    if (kind == FG_TILE_CROWD)
        return (struct fg_legend_entry){is_fancy(display) ? 0x2592 : ':', style,
                                        "frames narrower than a character"};
    return (struct fg_legend_entry){is_fancy(display) ? 0x00b7 : '.', style,
                                    "frames under half a character"};
}

/* In an off-CPU profile, a stack with no state was not running either. */
static enum tint stateless_tint(const struct fg_explorer *explorer)
{
    return fg_is_off_cpu(fg_profile_facts(explorer->index.profile)) ? BLOCKED : RUNNING;
}

/* A box is divided by state, from left to right. */
static enum tint state_at(const struct fg_explorer *explorer, const struct fg_tile *tile,
                          size_t column)
{
    const struct fg_flame_frame *frame = tile->frame;
    fg_weight total = frame->weights[FG_AFTER];
    fg_weight position = total * (2 * (column - tile->start) + 1) / (2 * (tile->end - tile->start));
    if (position < total - fg_wait_total(frame->wait))
        return stateless_tint(explorer);
    return position < total - frame->wait.blocked ? RUNNABLE : BLOCKED;
}

static enum tint tint_at(const struct fg_explorer *explorer, const struct fg_tile *tile,
                         size_t column)
{
    const struct fg_flame_frame *frame = tile->frame;
    enum fg_role role = explorer->index.roles[frame->name];
    if (fg_is_match(&explorer->matches, frame))
        return MATCH;
    if (tile->kind == FG_TILE_ANCESTOR)
        return ANCESTOR;
    if (fg_shows_differential(explorer))
        return frame->weights[FG_AFTER] > frame->weights[FG_BEFORE]   ? GREW
               : frame->weights[FG_AFTER] < frame->weights[FG_BEFORE] ? SHRANK
                                                                      : SAME;
    if (frame->is_waker)
        return WAKER;
    if (explorer->index.waits || stateless_tint(explorer) == BLOCKED)
        return state_at(explorer, tile, column);
    if (frame->name == 0 || !fg_role_is_code(role))
        return NEUTRAL;
    return role == FG_ROLE_UNNAMED ? UNNAMED : RUNNING;
}

/* The name picks the shade, or in a differential the share of the frame that came or went. */
static uint32_t shade_of(const struct fg_explorer *explorer, const struct fg_flame_frame *frame)
{
    if (!fg_shows_differential(explorer))
        return fg_hash_span(fg_profile_text(explorer->index.profile, frame->name)) >> 8;
    double most = (double)FG_MAX(frame->weights[FG_AFTER], frame->weights[FG_BEFORE]);
    double share = 1 - (double)FG_MIN(frame->weights[FG_AFTER], frame->weights[FG_BEFORE]) / most;
    return (share >= 0.1) + (share >= 0.33) + (share >= 0.66);
}

void fg_add_displayable(struct fg_buffer *text, struct fg_span name, struct fg_display display)
{
    for (size_t i = 0; display.is_ascii && i < name.length; i++) {
        if (name.bytes[i] & 0x80)
            fg_buffer_printf(text, "\\x%02x", (unsigned char)name.bytes[i]);
        else
            fg_add_printable(text, (struct fg_span){name.bytes + i, 1});
    }
    if (!display.is_ascii)
        fg_add_printable(text, name);
}

void fg_add_fitted(struct fg_buffer *text, struct fg_span name, struct fg_display display,
                   size_t room)
{
    FG_AUTO_BUFFER struct fg_buffer shown = {0};
    fg_add_displayable(&shown, name, display);
    struct fg_span rest = fg_buffer_span(&shown);
    /* The backslash of an escaped byte would be taken for the end of a PHP namespace. */
    if (shown.count == name.length || room < 3 || fg_columns_of(rest) <= room) {
        fg_elide_name(text, rest, room);
        return;
    }
    fg_buffer_add(text, fg_wrap_line(&rest, room - 1));
    fg_buffer_add_text(text, "\u2026");
}

/* The figure is added if the whole name fits beside it. A change matters more than the end of a
 * long name. */
static void add_label(struct fg_buffer *label, const struct fg_explorer *explorer,
                      const struct fg_flame_frame *frame, struct fg_display display, size_t room)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    FG_AUTO_BUFFER struct fg_buffer figure = {0};
    fg_add_displayable(&name, fg_frame_label(explorer, frame), display);
    fg_buffer_add_byte(&figure, ' ');
    if (fg_shows_differential(explorer))
        fg_add_relative_change(&figure, frame->weights);
    else
        fg_add_share(&figure, frame->weights[FG_AFTER], fg_whole_of(explorer, FG_AFTER));
    size_t least =
        FG_MIN(fg_cells_of(fg_buffer_span(&name)), fg_shows_differential(explorer) ? 10 : 40);
    if (least + figure.count > room)
        figure.count = 0;
    fg_add_fitted(label, fg_frame_label(explorer, frame), display, room - figure.count);
    fg_buffer_add(label, fg_buffer_span(&figure));
}

static void put(struct fg_canvas *canvas, size_t row, size_t column, uint32_t character,
                struct fg_text_style style)
{
    fg_pen_fill(&(struct fg_pen){canvas, row, column, column + 1}, character, style);
}

static void draw_box(struct fg_canvas *canvas, size_t row, const struct fg_explorer *explorer,
                     const struct fg_tile *tile, bool is_selected)
{
    struct fg_display display = canvas->display;
    bool is_plain = display.colours == 0;
    bool is_match = fg_is_match(&explorer->matches, tile->frame);
    struct fg_text_style unstyled = {0};
    for (size_t column = tile->start; column < tile->end; column++)
        put(canvas, row, column, filling_of(display, tint_at(explorer, tile, column)), unstyled);

    /* Without colour, a filling that tells something must show in at least one cell. */
    size_t end = tile->end - (tile->shares_last || tile->continues_right);
    if (is_plain && (is_match || fg_shows_differential(explorer)) && end > tile->start)
        end--;
    struct fg_pen pen = {canvas, row, tile->start + 1, end};
    if (pen.column < pen.end) {
        FG_AUTO_BUFFER struct fg_buffer label = {0};
        add_label(&label, explorer, tile->frame, display, pen.end - pen.column);
        fg_buffer_add_text(&label, label.count > 0 ? " " : "");
        fg_pen_write(&pen, fg_buffer_span(&label), unstyled);
    }
    if (tile->continues_right)
        put(canvas, row, tile->end - 1, '>', unstyled);
    uint32_t edge = is_fancy(display) ? 0x258f : '|';
    if (is_plain && is_match && tile->end - tile->start == 1)
        edge = (uint32_t)tints[MATCH].filling;
    if (is_selected && !is_fancy(display))
        edge = SELECTION_MARK;
    put(canvas, row, tile->start, tile->continues_left ? '<' : edge, unstyled);

    uint32_t shade = shade_of(explorer, tile->frame);
    for (size_t column = tile->start; column < tile->end; column++)
        fg_canvas_at(canvas, row, column)->style =
            is_selected ? selected_style(display)
                        : style_of(display, tint_at(explorer, tile, column), shade);
}

static void draw_narrow(struct fg_canvas *canvas, size_t row, const struct fg_tile *tile)
{
    struct fg_legend_entry look = narrow_look(canvas->display, tile->kind, tile->hides_match);
    struct fg_text_style below = fg_canvas_at(canvas, row, tile->start)->style;
    bool is_on_box = below.background || below.attributes;
    if (fg_canvas_at(canvas, row, tile->start)->characters[0] != SELECTION_MARK)
        put(canvas, row, tile->start, look.character, is_on_box ? below : look.style);
}

static bool find_row(struct fg_viewport viewport, int32_t graph_row, size_t *row)
{
    if (graph_row < viewport.first_row ||
        (size_t)(graph_row - viewport.first_row) >= viewport.height)
        return false;
    *row = viewport.top + fg_viewport_offset(viewport, (size_t)(graph_row - viewport.first_row));
    return true;
}

/* A line leads to it through the narrow frames that are not drawn. */
static void draw_narrow_selection(struct fg_canvas *canvas, struct fg_viewport viewport,
                                  const struct fg_layout *layout)
{
    for (const struct fg_flame_frame *frame = layout->selection; fg_layout_is_narrow(layout, frame);
         frame = frame->parent) {
        size_t row;
        bool is_end = frame == layout->selection;
        if (find_row(viewport, frame->row, &row))
            put(canvas, row, layout->selection_column, is_end ? SELECTION_MARK : ':',
                is_end ? selected_style(canvas->display)
                       : (struct fg_text_style){.attributes = FG_BOLD});
    }
}

void fg_draw_tiles(struct fg_canvas *canvas, struct fg_viewport viewport,
                   const struct fg_explorer *explorer, bool shows_selection)
{
    const struct fg_layout *layout = &explorer->layout;
    for (size_t i = 0; i < layout->tiles.count; i++) {
        const struct fg_tile *tile = &layout->tiles.items[i];
        size_t row;
        if (!find_row(viewport, tile->frame->row, &row))
            continue;
        if (tile->kind == FG_TILE_CROWD || tile->kind == FG_TILE_TRACE)
            draw_narrow(canvas, row, tile);
        else
            draw_box(canvas, row, explorer, tile,
                     shows_selection && tile->frame == layout->selection);
    }
    if (shows_selection)
        draw_narrow_selection(canvas, viewport, layout);
}

static void add_tint(struct fg_legend *legend, struct fg_display display, enum tint tint)
{
    legend->entries[legend->count++] = (struct fg_legend_entry){
        filling_of(display, tint), style_of(display, tint, tint == GREW || tint == SHRANK ? 2 : 1),
        tints[tint].meaning};
}

struct fg_legend fg_legend_of(const struct fg_explorer *explorer, struct fg_display display)
{
    struct fg_legend legend = {0};
    const struct fg_call_index *index = &explorer->index;
    if (fg_shows_differential(explorer)) {
        for (enum tint tint = GREW; tint <= SHRANK; tint++)
            add_tint(&legend, display, tint);
    } else if (index->waits || index->is_waker || stateless_tint(explorer) == BLOCKED) {
        for (enum tint tint = RUNNING; tint <= BLOCKED; tint++)
            if (tint == stateless_tint(explorer) || (tint != RUNNING && index->waits))
                add_tint(&legend, display, tint);
        if (index->is_waker)
            add_tint(&legend, display, WAKER);
    }
    legend.colour_count = legend.count;
    if (explorer->layout.zoom->parent)
        add_tint(&legend, display, ANCESTOR);
    if (explorer->matches.name_count > 0)
        add_tint(&legend, display, MATCH);
    return legend;
}

void fg_legend_add_marks(struct fg_legend *legend, struct fg_display display,
                         struct fg_narrow_marks marks)
{
    if (marks.has_crowd)
        legend->entries[legend->count++] = narrow_look(display, FG_TILE_CROWD, false);
    if (marks.has_trace)
        legend->entries[legend->count++] = narrow_look(display, FG_TILE_TRACE, false);
    if (marks.has_match)
        legend->entries[legend->count++] = narrow_look(display, FG_TILE_CROWD, true);
}
